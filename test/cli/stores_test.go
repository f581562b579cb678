//go:build unix

package cli_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/testenv"
)

// works runs a number, a lock and the doctor on the user's stores.
func (u *user) works() {
	u.t.Helper()
	u.prints("1\n2", "next line {7} -n 2")
	u.prints("3", "next line {7}")
	u.prints("ran", "lock fund 77 78 -- echo ran")
	u.healthy()
}

const fileLedger = "ORDO_LEDGER=sqlite:ledger.db"

func TestRedisURLs(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"sentinel": func(t *testing.T) string { return testenv.StartSentinel(t).URL() + "/3" },
		"tls": func(t *testing.T) string {
			server := testenv.StartRedisTLS(t)
			newUser(t, fileLedger).refused("certificate", "next n --redis rediss://"+server.Addr())
			return "rediss://" + server.Addr() + "?ca=" + url.QueryEscape(server.CAFile())
		},
		"password and database": func(t *testing.T) string {
			server := testenv.StartRedis(t, "--requirepass", "p@ss/w#rd")
			return "redis://:p@ss%2Fw#rd@" + server.Addr() + "/5"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newUser(t, fileLedger, "ORDO_REDIS="+start(t)).works()
		})
	}
}

func TestLedgerURLs(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		u := newUser(t, "ORDO_LEDGER="+db.URL)
		contains(t, u.ok("doctor"), "not created yet")
		if _, err := db.Open().Exec("SELECT 1 FROM ordo_schema"); err == nil {
			t.Error("the doctor created tables")
		}
		for _, part := range []string{"ledger", "fence", "gapless"} {
			scripts := []string{u.ok("schema", part, db.Kind)}
			if db.Kind == "mysql" { // its driver takes one statement at a time
				scripts = strings.SplitAfter(scripts[0], ";\n")
			}
			for _, script := range scripts {
				_, err := db.Open().Exec(script)
				must(t, err)
			}
		}
		contains(t, u.ok("doctor"), "identity", "not used yet")

		u.prints("1", "next n")
		alias := strings.NewReplacer("postgres://", "postgresql://", "mysql://", "mariadb://", "sqlite:", "sqlite://").Replace(db.URL)
		u.prints("2", "next n --ledger", alias)
		u.healthy()
		if db.Kind != "sqlite" {
			u.refused("locks need Redis", "lock fund -- true")
		}
	})
}

func TestLedgerInRedis(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--appendonly", "yes")
	u := newUser(t, "ORDO_REDIS="+server.URL(), "ORDO_LEDGER="+server.URL())
	u.refused("appendfsync", "ledger create")
	must(t, server.Client().ConfigSet(t.Context(), "appendfsync", "always").Err())
	u.refused("ordo ledger create", "next n")
	u.prints(u.ok("ledger create"), "ledger create")
	u.works()
	must(t, server.Client().FlushAll(t.Context()).Err())
	u.refused("flushed", "next line {7}")
	contains(t, u.finds("fatal", "connection"), "flushed")
}

func TestStoresMustBelongTogether(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ORDO_REDIS="+testenv.StartRedis(t).URL())
	_, suggested, _ := strings.Cut(u.refused("--ledger sqlite:", "next n").stderr, "--ledger sqlite:")
	if left, _ := os.ReadDir(u.home); len(left) > 0 {
		t.Errorf("the refusal created %v", left)
	}
	first, second := u.with("ORDO_LEDGER=sqlite:"+strings.TrimSpace(suggested)), u.with(fileLedger)
	second.healthy() // which must not bind the namespace
	first.prints("1", "next n")
	contains(t, second.finds("fatal", "stores"), "two ledgers")
	second.refused("ordo rebind", "next n")
	second.prints("1", "next n --namespace other")

	alone := first.with("ORDO_REDIS=")
	alone.refused("runs on Redis", "next n")
	alone.ok("rebind")
	alone.prints("2", "next n")
	first.refused("runs without Redis", "next n")
	first.ok("rebind")
	first.prints("3", "next n")
}

func TestNoPasswordIsShown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := testenv.StartRedis(t, "--requirepass", "another")
	silent := testenv.StartProxy(t, server.Addr())
	silent.Blackhole(true)
	for _, flags := range []string{
		fmt.Sprintf("--ledger sqlite:l.db --redis redis://u:SECRET@%s", server.Addr()),
		fmt.Sprintf("--ledger sqlite:l.db --redis redis://u:SECRET@%s", silent.Addr()),
		fmt.Sprintf("--ledger sqlite:l.db --redis redis://u:1/SECRET@%s", server.Addr()),
		fmt.Sprintf("--ledger sqlite:l.db --redis u:SECRET@%s", server.Addr()),
		fmt.Sprintf("--ledger postgres://nobody:SECRET@%s/d", testenv.Postgres(t).Addr),
		fmt.Sprintf("--ledger postgres://u:SECRET@%s/d", silent.Addr()),
		fmt.Sprintf("--ledger postgres://u:SECRET%%@%s/d", silent.Addr()),
		fmt.Sprintf("--ledger mysql://u:SECRET@%s/d", silent.Addr()),
		fmt.Sprintf("--ledger oracle://u:SECRET@%s/d", silent.Addr()),
	} {
		for _, command := range []string{"next n", "doctor"} {
			if r := u.run(command + " --timeout 200ms " + flags); r.status != 1 || strings.Contains(r.stdout+r.stderr, "SECRET") {
				t.Errorf("%s %s: %+v", command, flags, r)
			}
		}
	}
}
