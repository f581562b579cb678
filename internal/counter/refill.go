package counter

import (
	"context"
	"errors"
	"time"

	"github.com/ordo/ordo/internal/errs"
)

// refill serves a caller that found the window short. Whoever gets the ticket
// fetches a window; the others ask again until it is there.
func (e *Engine) refill(ctx context.Context, rules *Rules, key string, n int64, floor Floor) (int64, error) {
	var known *int64 // the floor, once it has been read
	for pause, force := newBackoff(), false; ; {
		t, claim, err := e.claim(ctx, step{kind: claimStep, key: key, n: n, force: force})
		if force = false; err != nil {
			return 0, err
		}
		e.skipped(rules.Name, claim.skipped)
		if t != nil {
			r := reservation{rules: rules, need: n - claim.window.left, want: claim.window.nextSize(), prior: claim.window, floor: NoFloor}
			switch cold := !claim.window.exists(); {
			case cold && floor == nil:
				r.requires = plain
			case cold:
				if known == nil {
					if known, err = t.readFloor(ctx, floor); err != nil {
						return 0, err
					}
					// With the floor in hand, don't wait for a rival that is only starting on the same slow query.
					if force = !t.held(ctx); force {
						continue
					}
				}
				r.floor, r.sets = *known, floored
			}
			claim, err = detach(ctx, e, func(ctx context.Context) (outcome, error) { return e.fill(ctx, t, r, n) })
			if err != nil {
				return 0, err
			}
		}
		if claim.status == taken {
			return claim.window.last(), nil
		}
		if err := pause.wait(ctx); err != nil {
			return 0, err
		}
	}
}

// aheadGrid makes fetches start together, so that they share statements. It is far less than a low window lasts.
const aheadGrid = windowTime / 100

// fetchAhead extends a window that is running low, so that callers don't wait for the ledger.
func (e *Engine) fetchAhead(rules *Rules, key string) {
	e.spawn(func(ctx context.Context) {
		select {
		case <-time.After(aheadGrid - time.Duration(time.Now().UnixNano())%aheadGrid):
		case <-e.closing:
			return
		}
		t, claim, err := e.claim(ctx, step{kind: claimStep, key: key})
		if t != nil {
			_, err = e.fill(ctx, t, reservation{rules: rules, want: claim.window.nextSize(), prior: claim.window, floor: NoFloor}, 0)
		}
		if err != nil && !errors.Is(err, errs.ErrExhausted) {
			e.Logger.Debug("ordo: could not fetch ahead", "sequence", rules.Name, "error", err)
		}
	})
}

// fill reserves a window, installs it and takes n numbers from it. It uses up the ticket.
func (e *Engine) fill(ctx context.Context, t *ticket, r reservation, n int64) (outcome, error) {
	began := time.Now()
	grant, err := e.reserve(ctx, t.key, r)
	if err != nil {
		t.release(ctx)
		return outcome{}, err
	}
	size := grant.limit - grant.start
	e.Observer.Refilled(r.rules.Name, size, time.Since(began))
	installed, err := t.finish(ctx, step{kind: installStep, n: n, grant: grant})
	switch {
	case err != nil:
		return outcome{}, err
	case installed.status == gone:
		e.skipped(r.rules.Name, size)
	case grant.outrun:
		// The ticket was held throughout, so no rewind or hand-back explains the low ceiling.
		e.noticeRestore()
	}
	e.skipped(r.rules.Name, installed.skipped)
	return installed, nil
}
