package lock

import (
	"context"
	"sync"
	"time"

	"github.com/ordo/ordo/internal/key"
)

// A Hold is one call's hold on its keys, and the context of its body.
type Hold struct {
	context.Context
	cancel   context.CancelCauseFunc
	engine   *Engine
	rules    *Rules
	outer    *Hold // the hold in whose context it was asked for
	detached *detached
	seats    []seat // in the order of their locks
	only     [1]seat
	lead     string // the first key that the caller named
	since    moment

	// Under the engine's mutex.
	bell     chan struct{} // says that a seat's wait, or the draining, is over
	waitLeft time.Duration
	loss     error
	released bool
	draining bool
	leaving  int // how many of its releases the store has yet to confirm
}

// A seat is one key of a hold. It waits in a line, and then has a claim.
type seat struct {
	hold      *Hold
	key, lock string
	alarm     alarm // for the end of its wait, then for MaxHold, then for the end of the draining

	line       *line
	prev, next *seat
	deadline   moment
	err        error

	claim *claim
	token int64

	// A call that re-enters the lock is the guest of the seat that it found in its
	// context. A seat has one guest at a time, and the others wait in its lobby.
	host, guest *seat
	lobby       *line
}

func (s *seat) String() string { return title(s.hold.rules.Name, s.key) }

func (s *seat) ring(now moment) {
	switch {
	case s.line != nil:
		s.review(now)
	case s.hold.draining:
		s.hold.stopDraining()
	case s.claim != nil && s.claim.seat == s:
		s.claim.lose(errMaxHold, now)
	}
}

type holdKey struct{}

// From returns the innermost hold of a context, or nil.
func From(ctx context.Context) *Hold {
	h, _ := ctx.Value(holdKey{}).(*Hold)
	return h
}

// Value lets [From] find the hold.
func (h *Hold) Value(key any) any {
	if _, is := key.(holdKey); is {
		return h
	}
	return h.Context.Value(key)
}

// Err reads the clock, since a process that was frozen may get here before its timer does.
func (h *Hold) Err() error {
	h.checkTrust(now())
	return h.Context.Err()
}

func (h *Hold) checkTrust(now moment) {
	for i := range h.seats {
		if c := h.seats[i].claim; c != nil && now >= moment(c.trust.Load()) {
			h.engine.mu.Lock()
			c.trusted(now)
			h.engine.mu.Unlock()
		}
	}
}

func (h *Hold) lose(cause error) {
	if h.loss == nil && !h.released {
		h.loss = cause
		h.cancel(cause)
	}
}

// Loss returns why the hold was lost, or nil.
func (h *Hold) Loss() error {
	h.checkTrust(now())
	h.engine.mu.Lock()
	defer h.engine.mu.Unlock()
	return h.loss
}

func (h *Hold) patient() bool { return h.rules.Wait > 0 }

// A hold needs a bell only while its caller waits.
var bells = sync.Pool{New: func() any { return make(chan struct{}, 1) }}

func (h *Hold) borrowBell() { h.bell = bells.Get().(chan struct{}) }
func (h *Hold) signal()     { h.bell <- struct{}{} }

func (h *Hold) returnBell() {
	bells.Put(h.bell)
	h.bell = nil
}

// Release ends the context and then frees the keys. It returns why the hold was lost, if it was.
func (h *Hold) Release() error {
	now := now()
	first, loss := h.release(now, true)
	if o := h.engine.Observer; first && o != nil {
		o.Held(h.rules.Name, now-h.since, loss)
	}
	return loss
}

// drainTime is how long a caller waits to hear that its entries are gone. The releases go on without it.
const drainTime = time.Second

func (h *Hold) release(now moment, drain bool) (first bool, loss error) {
	h.checkTrust(now)
	h.cancel(nil)
	e := h.engine
	e.mu.Lock()
	if first, loss = !h.released, h.loss; !first {
		e.mu.Unlock()
		return false, loss
	}
	h.released = true
	for i := range h.seats {
		h.seats[i].leave(h, now)
	}
	draining := drain && h.leaving > 0
	if h.draining = draining; draining {
		h.borrowBell()
		e.clock.set(&h.seats[0].alarm, now+drainTime)
	}
	e.mu.Unlock()
	if draining {
		<-h.bell
		h.returnBell()
	}
	return true, loss
}

func (h *Hold) stopDraining() {
	if h.draining {
		h.draining = false
		h.engine.clock.clear(&h.seats[0].alarm)
		h.signal()
	}
}

// A Token is the fencing token of one key.
type Token struct {
	Key      string
	Resource string // names the lock among those of every namespace
	Value    int64
}

// Tokens returns the token of each key, in the order of their resources.
func (h *Hold) Tokens() []Token {
	tokens := make([]Token, len(h.seats))
	for i := range h.seats {
		s := &h.seats[i]
		tokens[i] = Token{s.key, h.engine.resource(s.lock), s.token}
	}
	return tokens
}

// Resource returns the [Token].Resource of a key.
func (e *Engine) Resource(name, tenant, k string) string {
	return e.resource(key.Join(name, tenant, k))
}

func (e *Engine) resource(lock string) string { return key.Join(e.Namespace) + "/" + lock }

// Token returns the token of the first key that the caller named.
func (h *Hold) Token() int64 {
	for i := range h.seats {
		if h.seats[i].key == h.lead {
			return h.seats[i].token
		}
	}
	return 0
}

// Exclusive reports whether the hold keeps every other out.
func (h *Hold) Exclusive() bool { return h.rules.Limit == 1 }

// Outer returns the nearest hold around this one that has not been released, or nil.
func (h *Hold) Outer() *Hold {
	outer := h.outer
	for outer != nil && outer.isReleased() {
		outer = outer.outer
	}
	return outer
}

func (h *Hold) isReleased() bool {
	h.engine.mu.Lock()
	defer h.engine.mu.Unlock()
	return h.released
}

// Margin is the least time between the loss of the hold and a rival's entry.
func (h *Hold) Margin() time.Duration {
	least := never
	for i := range h.seats {
		least = min(least, margin(h.seats[i].claim.line.lease))
	}
	return least
}
