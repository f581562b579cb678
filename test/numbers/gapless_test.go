package numbers_test

import (
	"context"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/testenv"
)

func TestGaplessNumbersSurviveRollbacks(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		f, ctx, app := embeddedFleet(t), t.Context(), db.Open()
		options := ordo.SerialOptions{Zone: time.UTC, Gapless: must(gapless.Open(ctx, app, dialects[db.Kind])), Floor: floorAt(100)}
		invoices := f.serial("INV{yyyy}-{seq:3}", options).With(on("2020-06-01T00:00:00Z"))
		inTx := func(commit bool, body func(context.Context)) {
			tx := must(app.Begin())
			defer tx.Rollback()
			if body(ordo.WithTx(ctx, tx)); commit {
				check(tx.Commit())
			}
		}

		dense(t, together(32, func(caller int) (kept []int64) {
			for round := range 3 {
				commit := (caller+round)%3 != 0
				inTx(commit, func(ctx context.Context) {
					if number := must(invoices.Parse(must(invoices.Next(ctx)))).Number; commit {
						kept = append(kept, number)
					}
				})
			}
			return kept
		}), 101, 164)

		equal(t, must(invoices.Last(ctx)), 164)
		check(invoices.Advance(ctx, 998))
		inTx(true, func(ctx context.Context) {
			refused(t, failure(invoices.Take(ctx, 2)), ordo.ErrExhausted, "999")
			equal(t, must(invoices.Next(ctx)), "INV2020-999")
		})

		// An advance must not hide the floor of a counter that does not exist yet.
		nextYear := invoices.With(ordo.Call{Period: "2021"})
		check(nextYear.Advance(ctx, 5))
		inTx(true, func(ctx context.Context) { equal(t, must(nextYear.Next(ctx)), "INV2021-101") })
		var periods string
		for counter, err := range invoices.Counters(ctx, ordo.CounterQuery{}) {
			check(err)
			periods += counter.Period + " "
		}
		equal(t, periods, "2020 2021 ")

		refused(t, failure(invoices.Next(ctx)), ordo.ErrInvalid, "WithTx")
		options.Gapless = nil
		refused(t, failure(f.client().Serial("order", "INV{yyyy}-{seq:3}", options)), ordo.ErrConflict, "gapless")
	})
}
