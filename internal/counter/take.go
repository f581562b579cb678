package counter

import (
	"context"
	"errors"
	"time"

	"github.com/ordo/ordo/internal/errs"
)

// Take issues the next n numbers of the counter with this key, and returns the last of them. floor may be nil.
func (e *Engine) Take(ctx context.Context, rules *Rules, key string, n int64, floor Floor) (last int64, err error) {
	switch {
	case e.inLedger(rules):
		return e.takeFromLedger(ctx, rules, key, n, floor)
	case rules.Fallback:
		last, err = e.takeOrFallBack(ctx, rules, key, n, floor)
	default:
		last, err = e.takeFromRedis(ctx, ctx, rules, key, n, floor)
	}
	switch {
	case errors.Is(err, errDirect):
		return e.takeFromLedger(ctx, rules, key, n, floor)
	case err == nil && last > rules.Max:
		return 0, errs.ErrExhausted // a caller with a higher maximum filled the window
	}
	return last, err
}

func (e *Engine) inLedger(rules *Rules) bool { return rules.Expiring || e.direct.Load() }

// errDirect sends a call that started on Redis to the ledger instead.
var errDirect = errors.New("ordo: the counter is served from the ledger")

// takeFromRedis waits for the first answer from Redis only as long as firstTrip lasts.
func (e *Engine) takeFromRedis(ctx, firstTrip context.Context, rules *Rules, key string, n int64, floor Floor) (int64, error) {
	taken, err := e.windows.take(firstTrip, key, n)
	if err != nil {
		return 0, err
	}
	if !taken.ok {
		return e.refill(ctx, rules, key, n, floor)
	}
	if taken.low {
		e.fetchAhead(rules, key)
	}
	return taken.last, nil
}

// fallbackTime is how long a sequence with a fallback waits for Redis, and then leaves it alone.
const fallbackTime = time.Second

func (e *Engine) takeOrFallBack(ctx context.Context, rules *Rules, key string, n int64, floor Floor) (int64, error) {
	if time.Now().UnixNano() < e.downUntil.Load() {
		return 0, errDirect
	}
	patience := fallbackTime
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	firstTrip, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	last, err := e.takeFromRedis(ctx, firstTrip, rules, key, n, floor)
	_, refused := errors.AsType[redisError](err)
	if silent := err == context.DeadlineExceeded && ctx.Err() == nil; !refused && !silent { //nolint:errorlint // a wrapped deadline is the floor's or the ledger's
		return last, err
	}
	if refused || patience == fallbackTime { // one caller's hurry says nothing of Redis
		e.downUntil.Store(time.Now().Add(fallbackTime).UnixNano())
	}
	return 0, errDirect
}
