package transfer_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestAuditOfPlainNumbers(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		ctx, s, pool := ordo.WithTenant(t.Context(), "acme"), newSite(t, nil), db.Open()
		must(pool.Exec(`CREATE TABLE items (tenant VARCHAR(9), shop VARCHAR(9), sold DATE, n DECIMAL(9,2))`))
		must(pool.Exec(`INSERT INTO items VALUES ('acme', 'a', '2020-03-01', 200), ('acme', 'A', '2020-03-01', 1), ('acme', 'a', '2020-03-31', 2),
			('acme', 'a', '2020-02-29', 1), ('acme', 'a', '2020-03-02', 2), ('acme', 'a', '2020-03-02', NULL)`))
		// West of Greenwich, a date read as midnight UTC would fall in the month before.
		items := must(s.Sequence("item", ordo.SequenceOptions{PerTenant: true, Scope: []string{"shop"}, Reset: ordo.Monthly, Zone: time.FixedZone("", -5*3600)}))
		february, march := items.With(ordo.Call{Period: "2020-02"}), items.With(ordo.Call{Period: "2020-03"})
		must(february.Take(ctx, 3, "a"))
		must(march.Take(ctx, 2, "a"))
		audit := func(query string, flags ...string) result {
			return s.run("", append([]string{"audit", "item", "--database", db.URL, "--query", query}, flags...)...)
		}

		const query = `SELECT tenant, shop, sold, n FROM items`
		equal(t, audit(query).want(2, "6 rows of 3 counters"), `lag: tenant "acme", scope ["A"], period 2020-03 is at 0, and the table at 1
gap: tenant "acme", scope ["a"], period 2020-03 lacks 1
repeat: tenant "acme", scope ["a"], period 2020-03 has 2 in 2 rows
gap: tenant "acme", scope ["a"], period 2020-03 lacks 3 to 199
lag: tenant "acme", scope ["a"], period 2020-03 is at 2, and the table at 200
`)
		audit(query, "--advance").want(2, "2 counters advanced")
		equal(t, must(march.Next(ctx, "a")), 201)
		equal(t, audit(`SELECT shop, sold, n FROM items WHERE n <> 2`, "--tenant", "acme", "--allow-gaps").want(0), "")
		audit(`SELECT n FROM items`).want(1, "needs 4: the tenant, shop, the date or period, the number")
		audit(`DELETE FROM items`).want(1)
		audit(query).want(2, "6 rows")
	})
}

func TestAuditOfGaplessInvoices(t *testing.T) {
	t.Parallel()
	db, s := testenv.SQLite(t), newSite(t, nil)
	s.configure(fmt.Sprintf("databases:\n  shop: %q\nsequences:\n  invoice: {pattern: 'INV-{yyyy}-{seq:3}', gapless: shop}\n", db.URL))
	must(db.Open().Exec(`CREATE TABLE invoices (number TEXT);
		INSERT INTO invoices VALUES ('INV-2020-001'), ('INV-2021-002'), ('draft'), ('INV-2021-001')`))
	s.run("sequence,period,last\ninvoice,2020,3\ninvoice,2021,1\n", "import", "-").want(0, "2 counters advanced")
	audit := func(where string, flags ...string) result {
		return s.run("", append([]string{"audit", "invoice", "--database", "shop", "--query", "SELECT number FROM invoices " + where}, flags...)...)
	}

	audit("").want(2, "0 repeats, 1 gaps, 1 lagging, 1 unreadable")
	equal(t, audit("WHERE number <> 'draft'", "--json").want(2),
		`{"kind":"gap","tenant":"","scope":[],"period":"2020","first":"2","last":"3","count":"2"}
{"kind":"lag","tenant":"","scope":[],"period":"2021","counter":"1","table":"2"}
`)
	audit("WHERE number LIKE 'INV-2021%'", "--advance").want(0, "1 counters advanced")
	equal(t, audit("WHERE number LIKE 'INV-2021%'").want(0), "")
	s.run("", "export").want(0, "2 counters exported")
}

func TestAuditKnowsStepsAndFloors(t *testing.T) {
	t.Parallel()
	db, s := testenv.SQLite(t), newSite(t, nil)
	must(db.Open().Exec(`CREATE TABLE t (shop, n); INSERT INTO t VALUES ('a', 1), ('a', 2), ('a', 3), ('a', 9), ('a', 10), ('cold', 1)`))
	odd := must(s.Sequence("odd", ordo.SequenceOptions{
		Scope: []string{"shop"}, Step: 2, Offset: 1, Floor: func(context.Context, []string) (int64, error) { return 0, nil },
	}))
	must(odd.Take(t.Context(), 5, "a"))
	found := s.run("", "audit", "odd", "--database", db.URL, "--query", "SELECT * FROM t").want(2, "1 counters have not been used yet")
	equal(t, found, "gap: scope [\"a\"] lacks 5 to 7\n")
}
