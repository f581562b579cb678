package ordo

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/pattern"
)

// A Sequence is a family of counters: one for each tenant, scope and period.
// Its methods take a value for each of the parts that [SequenceOptions.Scope] names.
type Sequence struct {
	*declaration
	call  *Call // nil but in a view made by With
	floor Floor // replaces the declared one, in a view made by a wrapper
}

// Sequence declares a sequence. It fails with [ErrConflict] if the ledger records the name differently.
func (c *Client) Sequence(name string, options SequenceOptions) (*Sequence, error) {
	return c.declare(name, "", options)
}

// Next issues the counter's next number.
func (s *Sequence) Next(ctx context.Context, scope ...string) (int64, error) {
	last, _, err := s.issue(ctx, 1, scope)
	return last, err
}

// Take issues the counter's next n numbers, all or none. It costs the same for any n.
func (s *Sequence) Take(ctx context.Context, n int64, scope ...string) (Range, error) {
	last, _, err := s.issue(ctx, n, scope)
	if err != nil {
		return Range{}, err
	}
	return s.rangeTo(last, n), nil
}

// issue is behind every call that takes numbers. It returns the last of them, and the stamp that prints them.
func (s *Sequence) issue(ctx context.Context, n int64, scope []string) (last int64, stamp *pattern.Stamp, err error) {
	if observe := s.client.config.Observe; observe != nil {
		defer func(began time.Time) {
			observe(Event{Kind: EventIssued, Name: s.name, Count: n, Duration: time.Since(began), Used: s.used(last), Err: err})
		}(time.Now())
	}
	if n < 1 || n > maxSpan || n*s.options.Step > maxSpan {
		return 0, nil, errs.Invalid("the count is %d; use 1 to %d", n, maxSpan/s.options.Step)
	}
	t, err := s.target(ctx, scope)
	if err != nil {
		return 0, nil, err
	}
	if s.call != nil && s.call.IdempotencyKey != "" {
		return s.takeOnce(ctx, &t, n, scope)
	}
	last, err = s.take(ctx, &t, n, scope)
	return last, t.stamp, err
}

func (s *Sequence) take(ctx context.Context, t *target, n int64, scope []string) (last int64, err error) {
	if floor := s.givenFloor(); floor != nil {
		return s.takeAbove(ctx, t, n, scope, *floor)
	}
	return s.takeNext(ctx, t, n, scope)
}

// takeNext takes n numbers from wherever the counter lives.
func (s *Sequence) takeNext(ctx context.Context, t *target, n int64, scope []string) (value int64, err error) {
	switch {
	case s.options.Gapless != nil:
		value, err = s.takeGapless(ctx, t, n*s.options.Step, scope)
	case s.options.Block > 0 && n == 1 && s.givenFloor() == nil:
		value, _, err = s.takeFromBlock(ctx, t, scope)
	case s.hasFloor():
		value, err = s.client.counters.Take(ctx, t.rules, t.key, n*s.options.Step, func(ctx context.Context) (int64, error) { return s.readFloor(ctx, t, scope) })
	default:
		value, err = s.client.counters.Take(ctx, t.rules, t.key, n*s.options.Step, nil)
	}
	if err != nil {
		return 0, s.explain(err, n)
	}
	return s.numbers.Align(value), nil
}

// explain names the limit that the engine's bare ErrExhausted is about.
func (d *declaration) explain(err error, n int64) error {
	if !errors.Is(err, errs.ErrExhausted) {
		return err
	}
	limit, remedy := "its maximum", "raise the maximum"
	if d.numbers.Max == d.pattern.Max() && d.pattern.String() != pattern.Plain {
		limit, remedy = "the widest that "+d.pattern.String()+" prints", "use a greater width, or let it widen"
	}
	return errs.New(ErrExhausted, "sequence %q cannot give %d more without passing %d, %s, and gave none; %s", d.name, n, d.numbers.Max, limit, remedy)
}

// used is the share of a counter's range that lies at or below last.
func (d *declaration) used(last int64) float64 {
	base := float64(d.rules.Base)
	return min(max((float64(last)-base)/max(float64(d.numbers.Max)-base, 1), 0), 1)
}

// A Range is the numbers from First to Last, both included, at the sequence's step.
type Range struct {
	First, Last int64
	gap         int64 // the step less one, so that a literal Range has a step of 1
}

func (d *declaration) rangeTo(last, n int64) Range {
	return Range{First: last - (n-1)*d.options.Step, Last: last, gap: d.options.Step - 1}
}

// Len returns how many numbers there are.
func (r Range) Len() int64 { return (r.Last-r.First)/(r.gap+1) + 1 }

// All yields the numbers in order.
func (r Range) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := range r.Len() {
			if !yield(r.First + i*(r.gap+1)) {
				return
			}
		}
	}
}
