package ordo

import (
	"context"
	"iter"
	"slices"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
)

// A gapless counter is a row in the application's database, and never reaches Redis.

func (s *Sequence) takeGapless(ctx context.Context, t *target, span int64, scope []string) (int64, error) {
	tx := txFrom(ctx)
	if tx == nil {
		return 0, errs.Invalid("sequence %q is gapless, so its numbers are taken inside the application's transaction; pass that with ordo.WithTx", s.name)
	}
	// The copies keep other sequences' calls off the heap.
	view, row, parts := *s, *t, slices.Clone(scope)
	value, fits, err := s.options.Gapless.Take(ctx, tx, s.client.prefix+t.key, span, t.rules.Max, func() (int64, error) {
		return view.gaplessStart(ctx, &row, parts)
	})
	if err == nil && !fits {
		err = errs.ErrExhausted
	}
	return value, err
}

// gaplessStart returns the value at which a new row starts.
func (s *Sequence) gaplessStart(ctx context.Context, t *target, scope []string) (int64, error) {
	if !s.hasFloor() {
		return t.rules.Base, s.checkFloorless(ctx)
	}
	floor, err := s.readFloor(ctx, t, scope)
	return max(floor, t.rules.Base), err
}

func (s *Sequence) gaplessValue(ctx context.Context, t *target) (int64, error) {
	value, exists, err := s.options.Gapless.Get(ctx, txFrom(ctx), s.client.prefix+t.key)
	if !exists {
		value = t.rules.Base
	}
	return value, err
}

func (s *Sequence) moveGapless(ctx context.Context, t *target, scope []string, m counter.Move) error {
	table, tx, key := s.options.Gapless, txFrom(ctx), s.client.prefix+t.key
	if m.Forget {
		return table.Delete(ctx, tx, key)
	}
	if !m.IsFloor {
		// Once the row exists the floor is not read again, so a move must not leave it too low.
		_, exists, err := table.Get(ctx, tx, key)
		if err == nil && (!exists || m.Rewind) {
			var start int64
			start, err = s.gaplessStart(ctx, t, scope)
			m.To = max(m.To, start)
		}
		if err != nil {
			return err
		}
	}
	return table.Set(ctx, tx, key, max(m.To, t.rules.Base), m.Rewind)
}

func (s *Sequence) gaplessStates(ctx context.Context, prefix, after string) iter.Seq2[counter.State, error] {
	return func(yield func(counter.State, error) bool) {
		for record, err := range ledger.Records(ledger.Pages(ctx, s.options.Gapless.Scan, s.client.prefix, prefix, after)) {
			if !yield(counter.State{Record: record}, err) {
				return
			}
		}
	}
}
