package metrics

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Without a config file, callers choose the names. Those after the first maxNames share one label.
const (
	maxNames  = 200
	otherName = "(other)"
)

// names holds the metrics of each name.
type names[T any] struct {
	create func(label string) T

	mu    sync.RWMutex
	known map[string]T
}

// find returns the metrics that name has to itself.
func (n *names[T]) find(name string) (T, bool) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	metrics, ok := n.known[name]
	return metrics, ok
}

func (n *names[T]) get(name string) T {
	if metrics, ok := n.find(name); ok {
		return metrics
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, ok := n.known[name]; !ok && (len(n.known) >= maxNames || !utf8.ValidString(name)) {
		name = otherName
	}
	metrics, ok := n.known[name]
	if !ok {
		if name = strings.Clone(name); n.known == nil {
			n.known = map[string]T{}
		}
		metrics = n.create(name)
		n.known[name] = metrics
	}
	return metrics
}
