package ordo

import (
	"context"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/errs"
)

// Last returns the latest number issued, without taking one or reading the floor. For a new
// counter that is one less than the start, and after a loss in Redis the highest that may have been issued.
func (s *Sequence) Last(ctx context.Context, scope ...string) (int64, error) {
	t, err := s.target(ctx, scope)
	if err != nil {
		return 0, err
	}
	value, err := s.value(ctx, &t)
	if err != nil {
		return 0, err
	}
	return s.lastAt(value), nil
}

// Advance makes the next number value+1, unless higher ones may have been issued. It never moves back.
func (s *Sequence) Advance(ctx context.Context, value int64, scope ...string) error {
	if err := s.checkValue("value", value); err != nil {
		return err
	}
	return s.findAndMove(ctx, scope, counter.Move{To: value})
}

// Resync advances the counter to its floor, as is needed after rows were imported behind it.
func (s *Sequence) Resync(ctx context.Context, scope ...string) error {
	t, err := s.target(ctx, scope)
	if err != nil {
		return err
	}
	if !s.hasFloor() {
		return errs.Invalid("sequence %q has no floor here to resynchronise with; define one, or give it with the call", s.name)
	}
	return s.moveToFloor(ctx, &t, scope, counter.Move{To: NoFloor})
}

// RewindAllowingRepeats makes the next number value+1, even if that has been issued. Start and Floor still apply.
func (s *Sequence) RewindAllowingRepeats(ctx context.Context, value int64, scope ...string) error {
	if err := s.checkValue("value", value); err != nil {
		return err
	}
	t, err := s.target(ctx, scope)
	if err != nil {
		return err
	}
	rewind := counter.Move{To: value, Rewind: true}
	if !s.hasFloor() {
		return s.move(ctx, &t, scope, rewind)
	}
	// Only a counter in Redis would read its floor again by itself.
	if err := s.moveToFloor(ctx, &t, scope, rewind); err != nil {
		return err
	}
	// The rewind may have waited for a transaction that raised the floor.
	return s.moveToFloor(ctx, &t, scope, counter.Move{To: value})
}

// ForgetAllowingRepeats removes the counter, which then starts again as a new one.
func (s *Sequence) ForgetAllowingRepeats(ctx context.Context, scope ...string) error {
	return s.findAndMove(ctx, scope, counter.Move{Forget: true})
}

func (s *Sequence) findAndMove(ctx context.Context, scope []string, m counter.Move) error {
	t, err := s.target(ctx, scope)
	if err != nil {
		return err
	}
	return s.move(ctx, &t, scope, m)
}

// moveToFloor makes the move, to the floor if that is higher. It needs hasFloor.
func (s *Sequence) moveToFloor(ctx context.Context, t *target, scope []string, m counter.Move) error {
	floor, err := s.readFloor(ctx, t, scope)
	if err != nil {
		return err
	}
	if given := s.givenFloor(); given != nil {
		if err := s.checkValue("floor", *given); err != nil {
			return err
		}
		floor = max(floor, *given)
	}
	m.To, m.IsFloor = max(m.To, floor), true
	return s.move(ctx, t, scope, m)
}

func (s *Sequence) move(ctx context.Context, t *target, scope []string, m counter.Move) error {
	if s.options.Gapless != nil {
		return s.moveGapless(ctx, t, scope, m)
	}
	return s.client.counters.Move(ctx, t.rules, t.key, m)
}

func (s *Sequence) value(ctx context.Context, t *target) (int64, error) {
	if s.options.Gapless != nil {
		return s.gaplessValue(ctx, t)
	}
	return s.client.counters.Last(ctx, t.rules, t.key)
}

func (d *declaration) lastAt(value int64) int64 {
	if value <= d.rules.Base {
		return d.rules.Base
	}
	return max(d.numbers.Align(value), d.rules.Base)
}

func (d *declaration) checkValue(what string, value int64) error {
	return d.numbers.Check(d.name, what, value)
}
