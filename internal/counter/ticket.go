package counter

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo/internal/errs"
)

const (
	// ticketTime is how long a dead process's ticket holds up a counter.
	ticketTime = 3 * time.Second
	renewEvery = ticketTime / 3
	// After this many renewals a live process lets its ticket lapse too. Its floor
	// query may be waiting for a connection that one of the other callers holds.
	maxRenewals = 10
	// maxWait ends a wait for other processes' tickets when the context has no deadline.
	maxWait = time.Minute
)

// A ticket is the right to change one counter's window. It must end in finish or release.
type ticket struct {
	engine  *Engine
	key     string
	id      int64
	seal    int64
	claimed time.Time
	stop    func()
}

// claim runs a step that may take the counter's ticket, and returns the ticket if it did.
func (e *Engine) claim(ctx context.Context, s step) (*ticket, outcome, error) {
	t := &ticket{engine: e, key: s.key, id: rand.Int64() | 1, claimed: time.Now(), stop: func() {}}
	s.ticket = t.id
	pending := e.windows.submit(s)
	result, err := pending.Wait(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		// The step may be on the wire. Don't leave the others to wait out its ticket.
		e.spawn(func(ctx context.Context) {
			if late, _ := pending.Wait(ctx); late.status == claimed {
				t.seal = late.seal
				t.release(ctx)
			}
		})
	case err == nil && result.status == claimed:
		t.seal = result.seal
		t.stop = keepAlive(func() { _, _ = t.run(e.life, step{kind: renewStep}) })
		return t, result, nil
	case err == nil && result.status == unbound:
		// The shard was lost, or now belongs to another ledger or mode. Find out which.
		if _, err = detach(ctx, e, e.bindAgain); err == nil && e.direct.Load() {
			err = errDirect
		}
	}
	return nil, result, err
}

func (t *ticket) run(ctx context.Context, s step) (outcome, error) {
	s.key, s.ticket, s.seal = t.key, t.id, t.seal
	return t.engine.windows.do(ctx, s)
}

// finish runs the step that uses the ticket up.
func (t *ticket) finish(ctx context.Context, s step) (outcome, error) {
	defer t.stop()
	return t.run(ctx, s)
}

// release gives the ticket up. If that fails, it lapses.
func (t *ticket) release(ctx context.Context) { _, _ = t.finish(ctx, step{kind: releaseStep}) }

// readFloor gives the ticket up if the floor fails or panics.
func (t *ticket) readFloor(ctx context.Context, floor Floor) (known *int64, _ error) {
	defer func() {
		if known == nil {
			t.stop()
			t.engine.spawn(t.release)
		}
	}()
	value, err := floor(ctx)
	if err != nil {
		return nil, err
	}
	return &value, nil
}

// held makes sure, after a stall, that the ticket has not been taken over: a
// window reserved without it could not be installed, and would leave a gap.
func (t *ticket) held(ctx context.Context) bool {
	if time.Since(t.claimed) < renewEvery {
		return true
	}
	renewed, _ := t.run(ctx, step{kind: renewStep})
	if renewed.status != claimed {
		t.stop()
	}
	return renewed.status == claimed
}

// keepAlive calls renew now and then, until stop is called.
func keepAlive(renew func()) (stop func()) {
	var stopped atomic.Bool
	var tick func(left int) *time.Timer
	tick = func(left int) *time.Timer {
		return time.AfterFunc(renewEvery, func() {
			if left > 0 && !stopped.Load() {
				tick(left - 1)
				renew()
			}
		})
	}
	first := tick(maxRenewals)
	return func() { stopped.Store(true); first.Stop() }
}

// A backoff paces a caller that waits for another's ticket.
type backoff struct {
	pause time.Duration
	began time.Time
}

func newBackoff() *backoff { return &backoff{250 * time.Microsecond, time.Now()} }

func (b *backoff) wait(ctx context.Context) error {
	if _, bounded := ctx.Deadline(); !bounded && time.Since(b.began) > maxWait {
		return errs.New(errs.ErrUnavailable, "other callers have been starting this counter for %s; check the ledger and the floor query", maxWait)
	}
	b.pause = min(b.pause*3/2, 50*time.Millisecond)
	select {
	case <-time.After(b.pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
