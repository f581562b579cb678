// Package ledger_test runs the ledgers and the gapless table on real servers.
package ledger_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var dialects = map[string]sqlledger.Dialect{"postgres": sqlledger.Postgres, "mysql": sqlledger.MySQL, "sqlite": sqlledger.SQLite}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused fails unless err has a message that holds text.
func refused(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error about %q", err, text)
	}
}

func openSQL(t testing.TB, db *testenv.Database) ledger.Ledger {
	t.Helper()
	l, err := sqlledger.Open(t.Context(), db.Open(), dialects[db.Kind])
	check(t, err)
	return l
}

// record returns a record with a new version.
func record(key string, number int64) ledger.Record {
	return ledger.Record{Key: key, Version: rand.Int64() | 1, Number: number}
}

// create stores new records.
func create(t testing.TB, l ledger.Ledger, records ...ledger.Record) {
	t.Helper()
	swaps := make([]ledger.Swap, len(records))
	for i, r := range records {
		swaps[i].New = r
	}
	applied, err := l.Swap(t.Context(), swaps)
	check(t, err)
	for i, r := range records {
		if !applied[i] {
			t.Fatalf("%q was not created", r.Key)
		}
	}
}

// expect fails unless the ledger holds exactly these records under their keys.
func expect(t testing.TB, l ledger.Ledger, want ...ledger.Record) {
	t.Helper()
	got, _, err := l.Read(t.Context(), keysOf(want))
	check(t, err)
	if len(got) != len(want) {
		t.Fatalf("read %d records, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("read %+.80v, want %+.80v", got[i], want[i])
		}
	}
}

func keysOf(records []ledger.Record) []string {
	keys := make([]string, len(records))
	for i, r := range records {
		keys[i] = r.Key
	}
	return keys
}

// fatal returns the names of the checks that failed.
func fatal(t testing.TB, l ledger.Ledger) (names []string) {
	for _, finding := range l.Diagnose(t.Context()) {
		if finding.Fatal {
			t.Logf("%+v", finding)
			names = append(names, finding.Check)
		}
	}
	return names
}
