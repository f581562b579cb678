package lock

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// A Holder is an entry as people see it. Package ordo documents the fields.
type Holder struct {
	Host        string
	PID         int
	Description string
	Since       time.Time
	Token       int64
	Shared      bool
	Broken      bool
	Behind      int
}

// MaxDescription leaves room in an entry for the host and the process.
const MaxDescription = 160

var self = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return strconv.Itoa(os.Getpid()) + " " + key.Join(host)[:min(len(key.Join(host)), 80)]
})

// describe returns who an entry belongs to: the process, the host and the description, with spaces between.
func describe(description string) string { return self() + " " + description }

func (e *entry) holder() Holder {
	pid, rest, _ := strings.Cut(strings.Clone(e.who), " ")
	host, description, _ := strings.Cut(rest, " ")
	h := Holder{
		Host: key.Split(host)[0], Description: description, Since: time.UnixMicro(e.since),
		Token: e.token + int64(e.passed), Shared: e.limit > 1, Broken: e.state == broken, Behind: int(e.behind),
	}
	h.PID, _ = strconv.Atoi(pid)
	return h
}

func (c *claim) holder() *Holder {
	e := entry{terms: c.terms(0), since: time.Now().Add(c.since - now()).UnixMicro(), token: c.token}
	return new(e.holder())
}

// Busy is the error for a wait that ran out. Package ordo words it.
type Busy struct {
	Name, Key string
	Holder    *Holder // nil if nobody is known to hold the lock
	Paused    time.Duration
}

func (b *Busy) Error() string { return "ordo: " + title(b.Name, b.Key) + " is busy" }
func (b *Busy) Unwrap() error { return errs.ErrBusy }

func title(name, key string) string {
	if key == "" {
		return fmt.Sprintf("lock %q", name)
	}
	return fmt.Sprintf("lock %q, key %q,", name, key)
}

// A State is a lock that is in use.
type State struct {
	ID               string // its name, tenant and key, joined
	Holders, Waiters []Holder
}

// List returns, in order, the first limit locks in use whose ids sort above after.
// A name or tenant that is not empty must match.
func (e *Engine) List(ctx context.Context, name, tenant, after string, limit int) ([]State, error) {
	prefix := ""
	if name != "" {
		prefix = key.Join(name, "")
	}
	var page []State
	err := e.store.scan(ctx, prefix, func(lock string, entries []entry) {
		if len(entries) == 0 || lock <= after || tenant != "" && key.Split(lock)[1] != tenant {
			return
		}
		i, seen := slices.BinarySearchFunc(page, lock, func(s State, lock string) int { return strings.Compare(s.ID, lock) })
		if !seen && i < limit {
			page = slices.Insert(page[:min(len(page), limit-1)], i, stateOf(lock, entries))
		}
	})
	return page, err
}

func stateOf(lock string, entries []entry) State {
	s := State{ID: lock}
	for _, e := range entries {
		if e.holds() {
			s.Holders = append(s.Holders, e.holder())
		} else {
			s.Waiters = append(s.Waiters, e.holder())
		}
	}
	return s
}

// Break takes a lock from its holders, and reports whether it had any.
func (e *Engine) Break(ctx context.Context, name, tenant, key string) (bool, error) {
	entries, err := e.tell(ctx, verbBreak, name, tenant, []string{key}, hex.EncodeToString(make([]byte, len(id{}))))
	return err == nil && entries[0].state == broken, err
}
