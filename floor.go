package ordo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/definition"
	"github.com/ordo/ordo/internal/errs"
)

// A Floor reports the highest number that the application already uses for a
// scope, or 0 or [NoFloor] if there is none. When a counter is cold, one caller
// in the fleet runs it, on its own goroutine and with its own context, in which
// [Tenant] and [PeriodOf] describe the counter. [QueryFloor] makes one from SQL.
type Floor func(ctx context.Context, scope []string) (int64, error)

// A TextFloor is a [Floor] that reports the highest printed number that starts
// with prefix, or "" if there is none. [QueryTextFloor] makes one from SQL.
type TextFloor func(ctx context.Context, scope []string, prefix string) (string, error)

// NoFloor is the floor of a table with no rows, whatever the sequence's start.
const NoFloor = counter.NoFloor

// A Period is the span that one counter serves, from Start to just before End.
// It is zero for a counter that never restarts.
type Period struct {
	Label      string // such as 2020-02-28, 2020-W09, 2020-02 or FY2020-Q1
	Start, End time.Time
}

// PeriodOf returns, inside a [Floor], the counter's period.
func PeriodOf(ctx context.Context) Period { return floorCallOf(ctx).period }

// A floorCall describes the counter whose floor is being read.
type floorCall struct {
	names  []string
	period Period
	prefix string
}

type floorKey struct{}

func floorCallOf(ctx context.Context) floorCall {
	call, _ := ctx.Value(floorKey{}).(floorCall)
	return call
}

func (s *Sequence) givenFloor() *int64 {
	if s.call == nil {
		return nil
	}
	return s.call.Floor
}

func (s *Sequence) hasOwnFloor() bool {
	return s.floor != nil || s.options.Floor != nil || s.options.TextFloor != nil
}

func (s *Sequence) hasFloor() bool { return s.hasOwnFloor() || s.givenFloor() != nil }

// readFloor needs hasFloor.
func (s *Sequence) readFloor(ctx context.Context, t *target, callersScope []string) (floor int64, err error) {
	scope := slices.Clone(callersScope) // so that the caller's stays off the heap
	call := floorCall{names: s.options.Scope, period: Period(t.stamp.Period), prefix: t.stamp.PeriodPrefix(scope)}
	ctx = context.WithValue(ctx, floorKey{}, call)
	if s.options.PerTenant {
		ctx = WithTenant(ctx, t.tenant)
	}
	switch {
	case s.floor != nil:
		floor, err = s.floor(ctx, scope)
	case s.options.Floor != nil:
		floor, err = s.options.Floor(ctx, scope)
	case s.options.TextFloor != nil:
		floor, err = s.readTextFloor(ctx, call, scope)
	default:
		floor = *s.givenFloor()
	}
	if err != nil {
		return 0, fmt.Errorf("ordo: reading the floor of sequence %q: %w", s.name, err)
	}
	return floor, nil
}

func (s *Sequence) readTextFloor(ctx context.Context, call floorCall, scope []string) (int64, error) {
	text, err := s.options.TextFloor(ctx, scope, call.prefix)
	if err != nil || text == "" {
		return NoFloor, err
	}
	near := call.period.Start
	if near.IsZero() {
		near = time.Now()
	}
	parsed, err := s.pattern.ParseIn(text, scope, near)
	switch {
	case err != nil:
		return 0, err
	case parsed.Period.Label == call.period.Label:
		return parsed.Number, nil
	case text < call.prefix:
		return NoFloor, nil // the table's highest number sorts below all of this period's
	}
	return 0, fmt.Errorf("%q is of period %s, which says nothing of %s; look only at the numbers that start with %q",
		text, parsed.Period.Label, call.period.Label, call.prefix)
}

// liftTo advances the counter if it is below the floor that a call gave.
func (s *Sequence) liftTo(ctx context.Context, t *target, scope []string, floor int64) error {
	if err := s.checkValue("floor", floor); err != nil {
		return err
	}
	if last, err := s.value(ctx, t); err != nil || last >= floor {
		return err
	}
	return s.move(ctx, t, scope, counter.Move{To: floor, IsFloor: !s.hasOwnFloor()})
}

// checkFloorless reads the definition again, since another process may have added a floor.
func (d *declaration) checkFloorless(ctx context.Context) (err error) {
	recorded := d.recorded
	if !recorded.NeedsFloor {
		if recorded, err = definition.Get(ctx, d.client.ledger, d.name); err != nil && !errors.Is(err, ErrUnknown) {
			return err
		}
	}
	if recorded.NeedsFloor {
		return errs.New(ErrNeedsFloor, "sequence %q continues from a table, and this counter has not been started from it; "+
			"define the floor in this process too, or give the highest number in use with the call", d.name)
	}
	return nil
}
