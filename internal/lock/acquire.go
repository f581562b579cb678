package lock

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// Rules are what the calls on one declared lock have in common.
type Rules struct {
	Name       string
	Limit      int           // of holders at once
	Wait       time.Duration // not positive for none
	Lease      time.Duration // whole milliseconds
	MaxHold    time.Duration // 0 for no limit
	Retries    int
	RetryPause time.Duration
}

const (
	// MaxKeys is the most keys that one call can lock.
	MaxKeys = 100
	// DefaultWait is the wait of a lock that names none.
	DefaultWait = 3 * time.Second
)

func checkKeys(keys []string) error {
	if len(keys) == 0 || len(keys) > MaxKeys {
		return errs.Invalid("a call locks from 1 to %d keys, and this one names %d", MaxKeys, len(keys))
	}
	for _, k := range keys {
		if len(k) > key.MaxScope {
			return key.Check("lock's key", k, key.MaxScope)
		}
	}
	return nil
}

// Acquire takes all the keys or none.
func (e *Engine) Acquire(ctx context.Context, rules *Rules, tenant string, keys []string) (*Hold, error) {
	return e.acquire(ctx, rules, tenant, keys, nil)
}

func (e *Engine) acquire(ctx context.Context, rules *Rules, tenant string, keys []string, detached *detached) (h *Hold, err error) {
	if err := checkKeys(keys); err != nil {
		return nil, err
	}
	if e.Observer != nil {
		defer func(began moment) { e.Observer.Waited(rules.Name, now()-began, err) }(now())
	}
	for retries := rules.Retries; ; retries-- {
		h, err = e.attempt(ctx, rules, tenant, keys, detached)
		if err == nil || retries == 0 || refused(err) || !errors.Is(err, errs.ErrBusy) && !errors.Is(err, errs.ErrUnavailable) {
			return h, err
		}
		select {
		case <-time.After(rules.RetryPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// attempt spends one wait. A hold that is lost before it is complete is given back and asked for again.
func (e *Engine) attempt(ctx context.Context, rules *Rules, tenant string, keys []string, detached *detached) (*Hold, error) {
	for wait := min(max(rules.Wait, 0), never/2); ; {
		h := e.newHold(ctx, rules, tenant, keys)
		if h.waitLeft = wait; detached != nil {
			detached.holder, detached.first = e.newID(), never
			h.detached, h.outer = detached, nil
		}
		err := h.take(ctx)
		if err == nil && detached != nil {
			err = h.detach()
		}
		if err == nil {
			return h, nil
		}
		_, _ = h.release(now(), ctx.Err() == nil) // a caller that has left waits for nothing
		if wait = h.waitLeft; !errors.Is(err, errLateGrant) || wait == 0 {
			return nil, err
		}
	}
}

func (e *Engine) newHold(ctx context.Context, rules *Rules, tenant string, keys []string) *Hold {
	h := &Hold{engine: e, rules: rules, outer: From(ctx), lead: keys[0]}
	h.Context, h.cancel = context.WithCancelCause(ctx)
	h.seats = h.only[:0]
	for _, k := range keys {
		h.seats = append(h.seats, seat{hold: h, key: k, lock: key.Join(rules.Name, tenant, k)})
	}
	if len(keys) > 1 {
		// Everybody takes keys in one order, so no two callers wait for each other.
		slices.SortFunc(h.seats, func(a, b seat) int { return strings.Compare(a.lock, b.lock) })
		h.seats = slices.CompactFunc(h.seats, func(a, b seat) bool { return a.lock == b.lock })
	}
	return h
}

// take fills the seats one after another.
func (h *Hold) take(ctx context.Context) error {
	h.borrowBell()
	defer h.returnBell()
	for i := range h.seats {
		s := &h.seats[i]
		s.alarm.owner = s
		err := s.take(ctx)
		for errors.Is(err, errHostLeft) {
			err = s.take(ctx)
		}
		if err != nil {
			return err
		}
	}
	h.checkTrust(h.since)
	if h.rules.MaxHold > 0 {
		h.limitHold()
	}
	if h.Context.Err() == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errLateGrant
}

func (h *Hold) limitHold() {
	h.engine.mu.Lock()
	defer h.engine.mu.Unlock()
	for i := range h.seats {
		if s := &h.seats[i]; s.host == nil && !h.engine.closed() {
			h.engine.clock.set(&s.alarm, h.since+min(h.rules.MaxHold, never/2))
		}
	}
}

// take waits until the seat has a claim.
func (s *seat) take(ctx context.Context) error {
	h := s.hold
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.enter(); err != nil {
		return err
	}
	if cancelled := ctx.Done(); cancelled == nil {
		<-h.bell // a plain receive costs half as much as a select
	} else {
		select {
		case <-h.bell:
		case <-cancelled:
			s.abandon()
			return ctx.Err()
		}
	}
	if h.since = now(); s.deadline != 0 {
		h.waitLeft = min(max(s.deadline-h.since, 0), h.waitLeft)
	}
	return s.err
}

// enter puts the seat where it will be signalled.
func (s *seat) enter() error {
	h, e, now := s.hold, s.hold.engine, now()
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.run(); err != nil {
		return err
	}
	s.err, s.deadline = nil, 0
	if host := s.findHost(); host != nil {
		return s.visit(host, now)
	}
	key := lineKey{s.lock, h.rules.Limit, h.rules.Lease}
	l := e.lines[key]
	if l == nil || h.detached != nil {
		l = &line{lineKey: key, engine: e, detached: h.detached}
		if l.asking = l.onlyAsker[:0]; h.detached == nil {
			e.lines[key] = l
		}
	}
	l.join(s, now)
	return nil
}

// abandon ends the wait of a seat whose caller has left. If the lock came first, the release gives it back.
func (s *seat) abandon() {
	e := s.hold.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if l := s.line; l != nil {
		l.remove(s)
		l.balance(nil, now())
	} else {
		<-s.hold.bell
	}
}
