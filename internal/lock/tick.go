package lock

import (
	"context"
	"errors"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
)

const (
	tickPrefix = "tick/" // of the records whose number is the last tick that began, in Unix milliseconds
	// A tick far ahead, from a wrong clock, would silence the job until then.
	furthestTick = 24 * time.Hour
)

// AcquireTick takes the lock and records the tick. It returns no hold and no
// error if this tick, or a later one, has been recorded before.
func (e *Engine) AcquireTick(ctx context.Context, rules *Rules, tenant, k string, tick time.Time) (*Hold, error) {
	switch {
	case e.Ledger == nil:
		return nil, errs.Invalid("ticks are recorded in the ledger, so that Redis cannot forget them; set Config.Ledger")
	case tick.UnixMilli() <= 0 || tick.Nanosecond()%int(time.Millisecond) != 0:
		return nil, errs.Invalid("the tick %v is not a time that every host would agree on; pass the scheduled time, such as time.Now().Round(time.Minute)", tick)
	}
	if err := checkKeys([]string{k}); err != nil {
		return nil, err
	}
	record := tickPrefix + key.Join(rules.Name, tenant, k)
	if due, err := e.tickDue(ctx, record, tick, ledger.Keep); !due {
		return nil, err
	}
	h, err := e.Acquire(ctx, rules, tenant, []string{k})
	if errors.Is(err, errs.ErrBusy) {
		if due, err := e.tickDue(ctx, record, tick, ledger.Keep); !due {
			return nil, err // the holder is running this very tick
		}
	}
	if err != nil {
		return nil, err
	}
	if due, err := e.tickDue(ctx, record, tick, ledger.Write); !due {
		_ = h.Release()
		return nil, err
	}
	return h, nil
}

// tickDue reports whether the tick is later than the recorded one. If so, it gives the verdict on recording it.
func (e *Engine) tickDue(ctx context.Context, key string, tick time.Time, verdict ledger.Verdict) (bool, error) {
	change, err := e.Ledger.Update(ctx, key, func(record *ledger.Record, now time.Time) ledger.Verdict {
		if record.Number >= tick.UnixMilli() || tick.Sub(now) > furthestTick {
			return ledger.Keep
		}
		record.Number = tick.UnixMilli()
		return verdict
	})
	if err == nil && tick.Sub(change.Now) > furthestTick {
		err = errs.Invalid("the tick %v is more than a day ahead of the ledger's clock; check this host's clock", tick)
	}
	return err == nil && change.Before.Number < tick.UnixMilli(), err
}
