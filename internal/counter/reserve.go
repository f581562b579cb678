package counter

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
)

// A grant is the numbers in (start, limit], committed to the ledger.
type grant struct {
	start, limit, version int64
	outrun                bool // the ledger was behind the window that Redis knew
}

var errNotFloored = errors.New("ordo: the counter has not been lifted to its floor")

func (e *Engine) reserve(ctx context.Context, key string, r reservation) (grant, error) {
	change, err := e.Ledger.Update(ctx, recordKey(key), r.apply)
	switch {
	case err != nil:
		return grant{}, err
	case change.Made():
		return grant{r.start(change.Before), change.After.Number, change.After.Version, r.prior.outruns(change.Before)}, nil
	case r.rules.overdue(change.Now):
		return grant{}, overdueError(r.rules, change.Now)
	case origin(change.Before.Data).covers(r.requires):
		return grant{}, errs.ErrExhausted
	case r.requires == floored:
		return grant{}, errNotFloored
	}
	// Another process may have given the sequence a floor since this one declared it.
	if err := r.rules.CheckFloorless(ctx); err != nil {
		return grant{}, err
	}
	r.requires, r.sets = unchecked, plain
	return e.reserve(ctx, key, r)
}

func overdueError(rules *Rules, now time.Time) error {
	return errs.Invalid("the expiry %s has passed: the ledger's time is %s", rules.Deadline(now).Format(time.RFC3339), now.Format(time.RFC3339))
}

// takeFromLedger reserves exactly n numbers, with no window.
func (e *Engine) takeFromLedger(ctx context.Context, rules *Rules, key string, n int64, floor Floor) (int64, error) {
	r := reservation{rules: rules, need: n, floor: NoFloor, requires: plain}
	if floor != nil {
		r.requires = floored
	}
	for pause := newBackoff(); ; {
		grant, err := e.reserve(ctx, key, r)
		if !errors.Is(err, errNotFloored) {
			return grant.limit, err
		}
		claim, err := e.Ledger.Update(ctx, recordKey(key), rules.claimFloor)
		switch {
		case err != nil:
			return 0, err
		case claim.Made():
			return e.startInLedger(ctx, key, r, floor)
		}
		if err := pause.wait(ctx); err != nil {
			return 0, err
		}
	}
}

// startInLedger reads the floor while the record holds this caller's ticket, and reserves above it.
func (e *Engine) startInLedger(ctx context.Context, key string, r reservation, floor Floor) (last int64, err error) {
	rules, started := r.rules, false
	stop := keepAlive(func() { _, _ = e.Ledger.Update(e.life, recordKey(key), renewFloor) })
	defer func() {
		stop()
		if !started {
			e.spawn(func(ctx context.Context) { _, _ = e.Ledger.Update(ctx, recordKey(key), rules.releaseFloor) })
		}
	}()
	if r.floor, err = floor(ctx); err != nil {
		return 0, err
	}
	r.requires, r.sets = unchecked, floored
	grant, err := e.reserve(ctx, key, r)
	started = err == nil
	return grant.limit, err
}

func (r *Rules) claimFloor(record *ledger.Record, now time.Time) ledger.Verdict {
	if origin(record.Data) == floored || hasLiveTicket(*record, now) {
		return ledger.Keep
	}
	record.Number, record.Data = window{}.ceiling(*record, r.Base), ticketUntil(now.Add(ticketTime))
	return ledger.Write
}

func renewFloor(record *ledger.Record, now time.Time) ledger.Verdict {
	if !hasLiveTicket(*record, now) {
		return ledger.Keep
	}
	record.Data = ticketUntil(now.Add(ticketTime))
	return ledger.Write
}

func (r *Rules) releaseFloor(record *ledger.Record, _ time.Time) ledger.Verdict {
	switch {
	case !strings.HasPrefix(record.Data, floorTicket):
		return ledger.Keep
	case record.Number == r.Base:
		return ledger.Delete
	}
	record.Data = string(unchecked)
	return ledger.Write
}
