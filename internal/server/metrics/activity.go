package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The recent past is kept in this many ticks of this length.
const (
	ticks      = 60
	tickLength = 2 * time.Second
)

var started = time.Now()

func tickNow() int64 { return int64(time.Since(started) / tickLength) }

type sequence struct {
	issued, skipped, refills prometheus.Counter

	mu       sync.Mutex
	ring     [ticks + 1]slot // by tick; one is still filling
	lastUsed float64
}

type slot struct {
	tick, count int64
	used        float64 // the highest
}

func (s *sequence) record(tick, count int64, used float64) {
	s.issued.Add(float64(count))
	s.mu.Lock()
	defer s.mu.Unlock()
	current := &s.ring[tick%int64(len(s.ring))]
	if current.tick != tick {
		*current = slot{tick: tick}
	}
	current.count += count
	current.used, s.lastUsed = max(current.used, used), used
}

// Activity is what this instance has lately issued from a sequence.
type Activity struct {
	// Rates are in numbers a second, for each two seconds of the last two minutes, oldest first.
	Rates []float64 `json:"rates"`
	// Used is the share of its range that the fullest counter in that time, or else the latest, has issued.
	Used float64 `json:"used"`
}

func (s *sequence) activity(now int64) *Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := &Activity{Rates: make([]float64, ticks), Used: s.lastUsed}
	for _, slot := range s.ring {
		age := now - slot.tick
		if age <= ticks {
			a.Used = max(a.Used, slot.used)
		}
		if 0 < age && age <= ticks {
			a.Rates[ticks-age] += float64(slot.count) / tickLength.Seconds()
		}
	}
	return a
}

// Activity returns nil for a sequence that has no metrics of its own.
func (m *Metrics) Activity(name string) *Activity {
	if s, ok := m.sequences.find(name); ok {
		return s.activity(tickNow())
	}
	return nil
}
