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
	"github.com/ordo/ordo/internal/pattern"
)

// A Floor reports the highest number that the application already uses for a
// scope, or [NoFloor] if there is none; 0 does as well unless the sequence starts
// below 1. When a counter is cold, one caller in the fleet runs it, on its own
// goroutine and with its own context, in which [Tenant] and [PeriodOf] describe
// the counter. [QueryFloor] makes one from SQL.
type Floor func(ctx context.Context, scope []string) (int64, error)

// A TextFloor is a [Floor] that reports the highest printed number of the counter's period,
// or "" if there is none. All of them start with prefix. [QueryTextFloor] makes one from SQL.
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
	stamp  *pattern.Stamp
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
	call := floorCall{names: s.options.Scope, period: Period(t.stamp.Period), stamp: t.stamp}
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
	prefix := call.stamp.PeriodPrefix(scope)
	text, err := s.options.TextFloor(ctx, scope, prefix)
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
	case text < prefix:
		return NoFloor, nil // the table's highest number sorts below all of this period's
	}
	return 0, fmt.Errorf("%q is of period %s, which says nothing of %s; look only at the numbers that are LIKE %q",
		text, parsed.Period.Label, call.period.Label, call.stamp.PeriodLike(scope))
}

// takeAbove takes n numbers above the floor that a call gave.
func (s *Sequence) takeAbove(ctx context.Context, t *target, n int64, scope []string, floor int64) (int64, error) {
	if err := s.checkValue("floor", floor); err != nil {
		return 0, err
	}
	// A gapless counter is always moved, since that holds its row until the take.
	behind := true
	if s.options.Gapless == nil {
		last, err := s.value(ctx, t)
		if err != nil {
			return 0, err
		}
		behind = last < floor
	}
	for range floorAttempts {
		if behind {
			if err := s.move(ctx, t, scope, counter.Move{To: floor, IsFloor: !s.hasOwnFloor()}); err != nil {
				return 0, err
			}
		}
		last, err := s.takeNext(ctx, t, n, scope)
		if err != nil || s.rangeTo(last, n).First > floor {
			return last, err
		}
		// A rewind, an expiry or the return of an idle window came before the take.
		behind = true
	}
	return 0, errs.New(ErrUnavailable, "a counter of sequence %q keeps falling below the floor of %d, because it is rewound or expires at once; try again", s.name, floor)
}

const floorAttempts = 10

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
