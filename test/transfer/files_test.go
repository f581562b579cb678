package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/testenv"
)

func TestAnExportMovesEverySequence(t *testing.T) {
	t.Parallel()
	ctx, old := t.Context(), newSite(t, nil)
	tenant := ordo.WithTenant(ctx, "=Zürich\xff")
	scopes := []string{"7", "007", "a", "A", "a ", "", "2.02E+13", "\x00\r\n\";"}
	lineOptions := ordo.SequenceOptions{PerTenant: true, Scope: []string{"order"}, Step: 2, Offset: 1}
	for i, scope := range scopes {
		must(must(old.Sequence("line", lineOptions)).Take(tenant, int64(i+1), scope))
	}
	march := ordo.Call{Date: time.Date(2023, time.March, 31, 12, 0, 0, 0, time.UTC)}
	fiscal := ordo.SerialOptions{Zone: time.FixedZone("", 8*3600), FiscalStart: time.April, DayStart: 4 * time.Hour}
	check(must(old.Serial("bill", "{fy}/{seq:4}", fiscal)).With(march).Advance(ctx, 812))
	must(must(old.Sequence("zero", ordo.SequenceOptions{Start: ordo.StartAtZero})).Next(ctx))
	must(old.Sequence("unused", ordo.SequenceOptions{Start: 1000}))
	must(must(old.Sequence("ticket", ordo.SequenceOptions{Expiring: true})).With(ordo.Call{ExpiresIn: time.Hour}).Next(ctx))
	floored := ordo.SequenceOptions{Scope: []string{"a"}, Floor: func(context.Context, []string) (int64, error) { return 201605131024010999, nil }}
	must(must(old.Sequence("floored", floored)).Next(ctx, "x"))
	must(old.Sequence("invoice", ordo.SequenceOptions{Gapless: must(gapless.Open(ctx, testenv.SQLite(t).Open(), gapless.SQLite))}))

	for _, format := range []string{"--json=false", "--json"} {
		file, fresh := old.run("", "export", format).want(0, "12 counters", `"invoice" is gapless`), newSite(t, nil)
		fresh.run(file, "import", "-", "--dry-run").want(0, "12 counters would be advanced", "7 sequences would be defined")
		if _, err := fresh.Definition(ctx, "line"); !errors.Is(err, ordo.ErrUnknown) {
			t.Errorf("the dry run defined a sequence: %v", err)
		}
		fresh.run(file, "import", "-").want(0, "12 counters advanced")
		fresh.run(file, "import", "-").want(0, "0 counters advanced, 12 already as far, 0 sequences")
		equal(t, fresh.run("", "export", format).want(0), file)

		for i, scope := range scopes {
			equal(t, must(must(fresh.Sequence("line", lineOptions)).Next(tenant, scope)), int64(2*i+3))
		}
		equal(t, fresh.run("", "next", "bill", "--at", "2023-03-31").want(0), "22-23/0813\n")
		equal(t, fresh.run("", "next", "zero").want(0), "1\n")
		equal(t, fresh.run("", "next", "unused").want(0), "1000\n")
		equal(t, must(must(fresh.Sequence("floored", floored)).Next(ctx, "x")), 201605131024011001)
	}
}

func TestAnExportCoversTheOpenWindow(t *testing.T) {
	t.Parallel()
	ctx, old, fresh := t.Context(), newSite(t, testenv.StartRedis(t)), newSite(t, nil)
	busy := must(old.Sequence("busy", ordo.SequenceOptions{}))
	var counter ordo.Counter
	testenv.Eventually(t, "a window is open", func() bool {
		must(busy.Next(ctx))
		for c, err := range busy.Counters(ctx, ordo.CounterQuery{}) {
			counter = must(c, err)
		}
		return counter.Ceiling > counter.Last+4
	})
	file := old.run("", "export").want(0)
	issuedLater := must(busy.Take(ctx, 4)).Last

	fresh.run(file, "import", "-").want(0)
	if next := must(must(fresh.Sequence("busy", ordo.SequenceOptions{})).Next(ctx)); next <= issuedLater {
		t.Errorf("the new ledger gave %d, and the old one had given %d", next, issuedLater)
	}
}

func TestAnImportOnlyMovesForward(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newSite(t, testenv.StartRedis(t))
	orders := must(s.Serial("order", "{yyyyMM}-{seq:3}", ordo.SerialOptions{}))
	february, march := orders.With(ordo.Call{Period: "2020-02"}), orders.With(ordo.Call{Period: "2020-03"})
	must(february.Take(ctx, 50))
	must(march.Next(ctx))
	tickets := must(s.Sequence("ticket", ordo.SequenceOptions{Expiring: true, Scope: []string{"desk"}}))
	deadline := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	must(tickets.With(ordo.Call{ExpiresAt: deadline}).Next(ctx, "a"))

	s.run("sequence;period;last;scope;expires\norder;Feb-20;10\norder;2020-03;7\norder;3/1/2020;20\norder;202003;9\n"+
		"ticket;;5;a;"+time.Now().Add(time.Hour).Format(time.RFC3339)+"\nticket;;5;b;2020-01-01\n", "import", "-").want(0, "2 counters advanced, 4 already")
	equal(t, must(february.Next(ctx)), "202002-051")
	equal(t, must(march.Next(ctx)), "202003-021")
	for c, err := range tickets.Counters(ctx, ordo.CounterQuery{}) {
		if err != nil || c.Last != 5 || !c.Expires.Equal(deadline) {
			t.Errorf("got %+v, %v; want 5, with its own deadline", c, err)
		}
	}
}

func TestAnImportStopsAtABadLine(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newSite(t, nil)
	lines := must(s.Sequence("line", ordo.SequenceOptions{Scope: []string{"order"}, Max: 999}))
	const file = `sequence,scope1,last,tenant,period,definition
line,z,5
line,,6
line,a,7
line,b,2.02E+13
line,b,20200228000001
line,b,1,acme
line,b,1,,2020-02
lien,b,1
line,,,,,"{""reset"":""day""}"
`
	s.run(file, "import", "-", "--dry-run").want(1, "line 3: sequence \"line\" takes 1 scope part [order]", "line 5: last \"2.02E+13\" was rounded",
		"line 6: the number 20200228000001 is above 999", "line 7: sequence \"line\" is not kept per tenant", "line 8: period",
		"line 9: there is no sequence \"lien\"", "line 10: sequence \"line\" has", "7 refused")
	equal(t, must(lines.Last(ctx, "z")), 0)

	s.run(file, "import", "-").want(1, "above line 3 were applied, and none from there on")
	equal(t, must(lines.Last(ctx, "z")), 5)
	equal(t, must(lines.Last(ctx, "a")), 0)
}

func TestAnImportOfSeveralBatches(t *testing.T) {
	t.Parallel()
	const rows = 33_000
	var file strings.Builder
	file.WriteString("sequence,scope1,last\n")
	for i := range rows {
		fmt.Fprintf(&file, "line,%d,%d\n", i%5000, i+1)
	}
	s := newSite(t, nil)
	s.run(file.String()+"line,,1\nline,2999,99999\n", "import", "-", "--create", "--tenant", "acme").want(1, "1 sequences defined", "line 33002: sequence")
	s.run("", "export", "--tenant", "acme").want(0, "5000 counters")
	equal(t, s.run("", "next", "line", "2999", "--tenant", "acme").want(0), "33001\n")
	equal(t, s.run("", "next", "line", "3000", "--tenant", "acme").want(0), "28002\n")
}

func TestAnImportKeepsTheNeedForAFloor(t *testing.T) {
	t.Parallel()
	const file = `{"sequence":"line","definition":{"version":1,"scope":["order"],"needsFloor":true}}`
	plain, configured := newSite(t, nil), newSite(t, nil)
	configured.configure("sequences:\n  line: {scope: [order]}\n")
	for _, s := range []*site{plain, configured} {
		s.run(file, "import", "-").want(0)
		s.run("", "next", "line", "1042").want(1, "floor")
	}
}
