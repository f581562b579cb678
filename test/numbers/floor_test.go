package numbers_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestAFailedFloorIsAnErrorAndHoldsNobodyUp(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		broken := errors.New("no such table")
		failing := f.sequence(ordo.SequenceOptions{Floor: func(context.Context, []string) (int64, error) { return 0, broken }})
		refused(f, failure(failing.Next(f.Context())), broken, "line")
		func() {
			defer func() { equal(f, recover(), "boom") }()
			must(f.sequence(ordo.SequenceOptions{Floor: func(context.Context, []string) (int64, error) { panic("boom") }}).Next(f.Context()))
		}()
		equal(f, must(f.sequence(ordo.SequenceOptions{Floor: floorAt(201605131024011014)}).Next(f.Context())), 201605131024011015)
	})
}

func TestACallerWithoutTheFloorCannotStartACounter(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, scope := f.Context(), []string{"order"}
		earlier := f.sequence(ordo.SequenceOptions{Scope: scope})
		floored := f.sequence(ordo.SequenceOptions{Scope: scope, Floor: floorAt(41)})
		for _, floorless := range []*ordo.Sequence{earlier, f.sequence(ordo.SequenceOptions{Scope: scope})} {
			refused(f, failure(floorless.Next(ctx, "1")), ordo.ErrNeedsFloor)
		}
		equal(f, must(floored.Next(ctx, "1")), 42)
		f.flush()
		equal(f, must(earlier.Next(ctx, "1")), 43)

		given := earlier.With(ordo.Call{Floor: new(int64(7))})
		equal(f, must(given.Next(ctx, "2")), 8)
		equal(f, must(given.Next(ctx, "2")), 9)
		equal(f, must(earlier.With(ordo.Call{Floor: new(int64(11))}).Take(ctx, 5, "2")), ordo.Range{First: 12, Last: 16})
		equal(f, must(earlier.With(ordo.Call{Floor: new(int64(0))}).Next(ctx, "3")), 1)
	})
}

func TestAStalledFloorIsTakenOver(t *testing.T) {
	t.Parallel()
	f := cachedFleet(t)
	proxy := testenv.StartProxy(t, f.redis.Addr())
	stalled, resume := make(chan struct{}), make(chan struct{})
	a := must(f.client(through(proxy)).Sequence("line", ordo.SequenceOptions{Floor: func(context.Context, []string) (int64, error) {
		proxy.Blackhole(true) // so that it cannot renew its ticket
		close(stalled)
		<-resume
		return 0, nil
	}}))
	late := make(chan int64)
	go func() { late <- must(a.Next(t.Context())) }()
	<-stalled
	equal(t, must(f.sequence(ordo.SequenceOptions{Floor: floorAt(0)}).Take(t.Context(), 3)), ordo.Range{First: 1, Last: 3})
	proxy.Blackhole(false)
	close(resume)
	equal(t, <-late, 4)
}

func TestASlowFloorRunsOnce(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		var reads atomic.Int64
		options := ordo.SequenceOptions{Floor: func(context.Context, []string) (int64, error) {
			reads.Add(1)
			time.Sleep(4 * time.Second) // longer than a ticket lasts
			return 41, nil
		}}
		processes := []*ordo.Sequence{f.sequence(options), f.sequence(options)}
		dense(f, together(10, func(i int) []int64 { return []int64{must(processes[i%2].Next(f.Context()))} }), 42, 51)
		equal(f, reads.Load(), 1)
	})
}

func TestQueryFloor(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		f, ctx := cachedFleet(t), ordo.WithTenant(t.Context(), "acme")
		app := db.Open()
		app.SetMaxOpenConns(1)
		must(app.Exec("CREATE TABLE line (tenant varchar(20), parent varchar(20), id bigint)"))
		must(app.Exec("INSERT INTO line VALUES ('acme', 'a', 41), ('globex', 'a', 99)"))
		lines := f.sequence(ordo.SequenceOptions{PerTenant: true, Scope: []string{"order"},
			Floor: ordo.QueryFloor(app, db.Bind("SELECT max(id) FROM line WHERE tenant = ? AND parent = ?"), "@tenant", "order")})
		equal(t, must(lines.Next(ctx, "a")), 42)
		equal(t, must(lines.Next(ctx, "' OR ''='")), 1)

		// The transaction has the pool's one connection, and a row that nobody else can see.
		tx := must(app.Begin())
		must(tx.Exec("INSERT INTO line VALUES ('acme', 'b', 5)"))
		equal(t, must(lines.Next(ordo.WithTx(ctx, tx), "b")), 6)
		check(tx.Commit())

		equal(t, must(lines.Next(ctx, "c")), 1)
		must(app.Exec("INSERT INTO line VALUES ('acme', 'c', 1), ('acme', 'c', 2), ('acme', 'c', 24)"))
		check(lines.Resync(ctx, "c"))
		equal(t, must(lines.Next(ctx, "c")), 25)

		misbound := must(f.client().Sequence("misbound", ordo.SequenceOptions{Floor: ordo.QueryFloor(app, "SELECT 1", "@from")}))
		refused(t, failure(misbound.Next(ctx)), ordo.ErrInvalid, "@from")
	})
}

func TestQueryTextFloor(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		f, ctx, app := embeddedFleet(t), t.Context(), db.Open()
		must(app.Exec("CREATE TABLE invoice (serial varchar(40))"))
		must(app.Exec(db.Bind("INSERT INTO invoice VALUES (?), (?)"), `A\_%201705-00143`, `A\_%201706-00007`))
		declare := func(name, query string, params ...string) *ordo.Serial {
			return must(f.client().Serial(name, `A\_%{yyyyMM}-{seq:5}`, ordo.SerialOptions{Zone: time.UTC, TextFloor: ordo.QueryTextFloor(app, db.Bind(query), params...)}))
		}
		may, july := on("2017-05-20T00:00:00Z"), on("2017-07-01T00:00:00Z")

		invoices := declare("narrow", "SELECT max(serial) FROM invoice WHERE serial LIKE ?", "@like")
		equal(t, must(invoices.With(may).Next(ctx)), `A\_%201705-00144`)
		equal(t, must(invoices.With(july).Next(ctx)), `A\_%201707-00001`)

		// The whole table's maximum is enough for a later month, and says nothing of an earlier one.
		invoices = declare("wide", "SELECT max(serial) FROM invoice")
		equal(t, must(invoices.With(july).Next(ctx)), `A\_%201707-00001`)
		if text, err := invoices.With(may).Next(ctx); err == nil {
			t.Fatalf("got %s", text)
		}
	})
}

func TestLikeCoversADateAfterTheNumber(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		app := db.Open()
		must(app.Exec("CREATE TABLE invoice (serial varchar(40))"))
		must(app.Exec("INSERT INTO invoice VALUES ('INV-0900/2019'), ('INV-0007/2020')"))
		invoices := embeddedFleet(t).serial("INV-{seq:4}/{yyyy}", ordo.SerialOptions{
			Zone: time.UTC, TextFloor: ordo.QueryTextFloor(app, db.Bind("SELECT max(serial) FROM invoice WHERE serial LIKE ?"), "@like"),
		})
		equal(t, must(invoices.With(ordo.Call{Period: "2020"}).Next(t.Context())), "INV-0008/2020")
		equal(t, must(invoices.With(ordo.Call{Period: "2021"}).Next(t.Context())), "INV-0001/2021")
	})
}

func TestAFloorSeesItsPeriod(t *testing.T) {
	t.Parallel()
	var seen ordo.Period
	lines := embeddedFleet(t).sequence(ordo.SequenceOptions{Reset: ordo.Weekly, Zone: time.UTC, Floor: func(ctx context.Context, _ []string) (int64, error) {
		seen = ordo.PeriodOf(ctx)
		return ordo.NoFloor, nil
	}})
	equal(t, must(lines.With(on("2021-01-03T12:00:00Z")).Next(t.Context())), 1)
	equal(t, seen.Label+" "+seen.Start.Format(time.DateOnly)+" "+seen.End.Format(time.DateOnly), "2020-W53 2020-12-28 2021-01-04")
}

func TestNumbered(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		type request struct {
			order string
			lines int64
		}
		var calls atomic.Int64
		maxPlusOne := func(_ context.Context, r request) (int64, error) {
			calls.Add(1)
			return map[string]int64{"a": 41}[r.order] + 1, nil
		}
		options, scope := ordo.SequenceOptions{Scope: []string{"order"}}, func(r request) []string { return []string{r.order} }
		next := ordo.Numbered(f.sequence(options), scope, maxPlusOne)
		take := ordo.NumberedRange(f.sequence(options), scope, func(r request) int64 { return r.lines }, maxPlusOne)
		refused(f, failure(f.sequence(options).Next(f.Context(), "a")), ordo.ErrNeedsFloor)

		dense(f, together(20, func(i int) []int64 {
			if i%2 == 0 {
				return []int64{must(next(f.Context(), request{order: "a"}))}
			}
			return slices.Collect(must(take(f.Context(), request{"a", 3})).All())
		}), 42, 81)
		equal(f, must(next(f.Context(), request{order: "b"})), 1)
		equal(f, calls.Load(), 2)
	})
}
