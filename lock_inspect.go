package ordo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/lock"
)

// A Holder is a process that holds a lock, or waits for it.
type Holder struct {
	Host        string
	PID         int
	Description string // of a [Grant]
	Since       time.Time
	Token       int64 // 0 while it waits
	Shared      bool  // a reader, or one of a semaphore's holders
	Broken      bool  // it keeps others out only until its trust has run out
	Behind      int   // how many more callers waited in that process, when it last reported
}

func (h Holder) String() string {
	process := fmt.Sprintf("process %d on %s", h.PID, h.Host)
	if h.Description != "" {
		return fmt.Sprintf("%q (through %s)", h.Description, process)
	}
	return process
}

// A BusyError says that the wait for a lock ran out. It matches [ErrBusy].
type BusyError struct {
	Name, Key string
	// Holder is one of those who hold the lock, or nil if there is none.
	Holder *Holder
	// Paused is what is left of the grace period, if Redis has just started or lost data.
	Paused time.Duration
}

func (e *BusyError) Error() string {
	text := (&lock.Busy{Name: e.Name, Key: e.Key}).Error()
	switch {
	case e.Holder != nil:
		return fmt.Sprintf("%s: held by %s since %s", text, e.Holder, e.Holder.Since.Format(time.RFC3339))
	case e.Paused > 0:
		return fmt.Sprintf("%s: Redis has just started or lost data, and grants nothing for another %v", text, e.Paused.Round(time.Millisecond))
	}
	return text
}

// Unwrap returns [ErrBusy].
func (*BusyError) Unwrap() error { return ErrBusy }

// RetryAfter suggests when to try again, in whole seconds.
func (e *BusyError) RetryAfter() time.Duration { return e.Paused.Truncate(time.Second) + time.Second }

func lockError(err error) error {
	if busy, is := errors.AsType[*lock.Busy](err); is {
		return &BusyError{busy.Name, busy.Key, (*Holder)(busy.Holder), busy.Paused}
	}
	return err
}

// A LockState is a lock that is in use.
type LockState struct {
	Name, Tenant, Key string
	Holders           []Holder
	Waiters           []Holder // in the order in which they will be served
}

// A LockFilter selects one page of locks. An empty Name or Tenant matches all.
type LockFilter struct {
	Name, Tenant string
	After        string // what the previous page returned as next
	Limit        int    // the default is 100, and the most is 1000
}

// Locks lists the locks that are held or waited for. next is empty on the last page.
func (c *Client) Locks(ctx context.Context, filter LockFilter) (locks []LockState, next string, err error) {
	limit := cmp.Or(filter.Limit, 100)
	if limit < 0 || limit > 1000 {
		return nil, "", errs.Invalid("a page has from 1 to 1000 locks, not %d", limit)
	}
	if err := c.locks.Check(); err != nil {
		return nil, "", err
	}
	states, err := c.locks.List(ctx, filter.Name, filter.Tenant, filter.After, limit+1)
	if err != nil {
		return nil, "", err
	}
	if len(states) > limit {
		states, next = states[:limit], states[limit-1].ID
	}
	for _, state := range states {
		parts := key.Split(state.ID)
		locks = append(locks, LockState{parts[0], parts[1], parts[2], holders(state.Holders), holders(state.Waiters)})
	}
	return locks, next, nil
}

func holders(internal []lock.Holder) (public []Holder) {
	for _, h := range internal {
		public = append(public, Holder(h))
	}
	return public
}

// Break takes the key from its holders, and reports whether it had any. They
// lose it at their next renewal. The next grant waits until they have stopped or
// their trust has run out, which takes at most 5 s.
func (l *Lock) Break(ctx context.Context, key string) (bool, error) {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return false, err
	}
	return l.client.locks.Break(ctx, l.rules.Name, tenant, key)
}

func (c *Client) newLockEngine() *lock.Engine {
	config := lock.Config{
		Namespace: c.config.Namespace, Redis: c.redis, Ledger: c.ledger,
		AcceptUnnoticedFailover: c.config.AcceptUnnoticedFailover, Logger: c.config.Logger,
	}
	if c.config.Observe != nil {
		config.Observer = lockObserver{c}
	}
	return lock.New(config)
}

type lockObserver struct{ *Client }

func (o lockObserver) Waited(name string, took time.Duration, err error) {
	o.observe(Event{Kind: EventLockWaited, Name: name, Duration: took, Err: lockError(err)})
}

func (o lockObserver) Held(name string, took time.Duration, lost error) {
	o.observe(Event{Kind: EventLockHeld, Name: name, Duration: took, Err: lost})
}

func (o lockObserver) RedisLost() { o.observe(Event{Kind: EventRedisLoss}) }
