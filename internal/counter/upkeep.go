package counter

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

func (e *Engine) beatTime() time.Duration {
	return max(min(e.IdleTime/4, time.Minute), 10*time.Millisecond)
}

func (e *Engine) beatDue(namespace ledger.Record, now time.Time) bool {
	return namespace.Exists() && now.Sub(time.UnixMilli(namespace.Updated)) >= e.beatTime()
}

// upkeep runs until Close. It starts at once if a beat is due, so that a
// namespace that only sees short-lived commands is looked after too.
func (e *Engine) upkeep(ctx context.Context, due bool) {
	ticker := time.NewTicker(e.beatTime())
	defer ticker.Stop()
	blocksChecked := time.Now()
	for {
		var err error
		if due {
			due, err = false, e.beat(ctx)
		} else {
			select {
			case <-e.closing:
				return
			case <-e.restored:
				// Handing every window back lifts its record to what it has issued.
				err = e.sweep(ctx, true)
			case now := <-ticker.C:
				if now.Sub(blocksChecked) >= e.IdleTime {
					blocksChecked = now
					e.dropIdleBlocks()
				}
				due, err = e.bind(ctx, false)
			}
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, errDirect) {
			e.Logger.Warn("ordo: upkeep of the counters failed, and will be tried again", "error", err)
		}
	}
}

// beat lets one process of the fleet tidy up.
func (e *Engine) beat(ctx context.Context) error {
	change, err := e.Ledger.Update(ctx, namespaceKey, func(record *ledger.Record, now time.Time) ledger.Verdict {
		if !e.beatDue(*record, now) {
			return ledger.Keep
		}
		record.Number++
		return ledger.Write
	})
	if !change.Made() {
		return err
	}
	if _, err := e.bind(ctx, false); err != nil {
		return err
	}
	return errors.Join(e.sweep(ctx, false), e.Ledger.Purge(ctx))
}

// sweep hands back the idle counters, or all of them.
func (e *Engine) sweep(ctx context.Context, all bool) error {
	if e.direct.Load() {
		return nil
	}
	idleSince := time.Now().Add(-e.IdleTime)
	var handBacks errgroup.Group
	handBacks.SetLimit(256)
	for _, shard := range e.windows.shards {
		fields := e.Redis.Client.HScan(ctx, shard, 0, "*[^#]", 1000).Iterator()
		for key, text := range pairs(fields.Vals(ctx)) {
			if strings.HasPrefix(key, "#") || len(text) != headSize {
				continue
			}
			value := reader(text)
			if touched := value.head().touched; all || touched.Before(idleSince) {
				handBacks.Go(func() error { return e.handBack(ctx, key, touched, all) })
			}
		}
		if err := errors.Join(redisx.Error(fields.Err()), handBacks.Wait()); err != nil {
			return err
		}
	}
	return nil
}

// pairs groups the alternating names and values that HSCAN yields.
func pairs(items iter.Seq[string]) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		name, isValue := "", false
		for item := range items {
			if isValue && !yield(name, item) {
				return
			}
			name, isValue = item, !isValue
		}
	}
}
