package numbers_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
)

// checkMovesBack needs a sequence with a floor of 100.
func checkMovesBack(t *testing.T, lines *ordo.Sequence, next func() int64) {
	t.Helper()
	check(lines.Advance(t.Context(), 500))
	equal(t, next(), 501)
	check(lines.RewindAllowingRepeats(t.Context(), 200))
	equal(t, next(), 201)
	check(lines.RewindAllowingRepeats(t.Context(), 7))
	equal(t, next(), 101)
	check(lines.ForgetAllowingRepeats(t.Context()))
	equal(t, next(), 101)
}

func TestAMoveBackStopsAtTheFloor(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		lines := f.sequence(ordo.SequenceOptions{Floor: floorAt(100)})
		checkMovesBack(f.T, lines, func() int64 { return must(lines.Next(f.Context())) })
	})
}

func TestAGaplessMoveBackStopsAtTheFloor(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		f, ctx, app := embeddedFleet(t), t.Context(), db.Open()
		table := must(gapless.Open(ctx, app, dialects[db.Kind]))
		lines := f.sequence(ordo.SequenceOptions{Gapless: table, Floor: floorAt(100)})
		next := func(lines *ordo.Sequence) int64 {
			tx := must(app.Begin())
			defer tx.Rollback()
			n := must(lines.Next(ordo.WithTx(ctx, tx)))
			check(tx.Commit())
			return n
		}
		checkMovesBack(t, lines, func() int64 { return next(lines) })

		floorless := f.sequence(ordo.SequenceOptions{Gapless: table})
		refused(t, floorless.RewindAllowingRepeats(ctx, 7), ordo.ErrNeedsFloor)
		equal(t, next(floorless.With(ordo.Call{Floor: new(int64(50))})), 102)
		equal(t, next(floorless.With(ordo.Call{Floor: new(int64(150))})), 151)
	})
}

// An overtakenLedger runs a function, once, between a read and its reply.
type overtakenLedger struct {
	ordo.Ledger
	overtake atomic.Pointer[func()]
}

func (l *overtakenLedger) Read(ctx context.Context, keys []string) ([]ledger.Record, time.Time, error) {
	records, now, err := l.Ledger.Read(ctx, keys)
	if overtake := l.overtake.Swap(nil); overtake != nil {
		(*overtake)()
	}
	return records, now, err
}

func TestAGivenFloorHoldsAgainstARewind(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, operator, slow := f.Context(), f.sequence(ordo.SequenceOptions{}), &overtakenLedger{Ledger: f.ledger}
		check(operator.Advance(ctx, 500))
		lines := must(f.client(func(c *ordo.Config) { c.Ledger = slow }).Sequence("line", ordo.SequenceOptions{}))
		slow.overtake.Store(new(func() { check(operator.RewindAllowingRepeats(ctx, 98)) }))
		above(f, must(lines.With(ordo.Call{Floor: new(int64(100))}).Take(ctx, 5)).First, 100)
	})
}
