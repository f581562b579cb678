//go:build unix

package cli_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/testenv"
)

// healthy checks that the doctor finds nothing to change, but for clocks, which a busy machine reads late.
func (u *user) healthy() {
	u.t.Helper()
	for _, finding := range u.objects("doctor") {
		if finding["status"] != "ok" && finding["check"] != "clock" {
			u.t.Errorf("%v", finding)
		}
	}
}

// finds returns the detail and remedy of a finding that the doctor must make.
func (u *user) finds(status, check string) string {
	u.t.Helper()
	r := u.run("doctor --json")
	for _, f := range decode(u.t, r.stdout) {
		if f["status"] == status && f["check"] == check && (r.status == 1) == (status == "fatal") {
			return fmt.Sprint(f["detail"], ": ", f["remedy"])
		}
	}
	u.t.Fatalf("no %s about %s: %+v", status, check, r)
	return ""
}

func TestDoctorOnRedis(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	u := newUser(t, fileLedger, "ORDO_REDIS="+server.URL())
	contains(t, u.finds("warning", "eviction"), "allkeys-lru", "noeviction")
	contains(t, u.ok("doctor"), "version", "standalone primary", "redis eviction: set maxmemory-policy")
	contains(t, server.Client().Info(t.Context(), "persistence").Val(), "rdb_changes_since_last_save:0\r")
	if left, _ := os.ReadDir(u.home); len(left) > 0 {
		t.Errorf("the doctor created %v", left)
	}

	replica := testenv.StartRedis(t)
	host, port, err := net.SplitHostPort(server.Addr())
	must(t, err)
	must(t, replica.Client().Do(t.Context(), "replicaof", host, port).Err())
	contains(t, u.with("ORDO_REDIS="+replica.URL()).finds("fatal", "topology"), "primary")
	replica.Kill()
	u.with("ORDO_REDIS="+replica.URL()).finds("fatal", "connection")
}

func TestDoctorOnALedgerThatACrashEmpties(t *testing.T) {
	t.Parallel()
	db := testenv.Postgres(t)
	u := newUser(t, "ORDO_LEDGER="+db.URL)
	u.ok("next n")
	_, err := db.Open().Exec("ALTER TABLE ordo_ledger SET UNLOGGED")
	must(t, err)
	contains(t, u.finds("fatal", "table"), "SET LOGGED")
}

func TestDoctorOnARestoredLedger(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	u := newUser(t, fileLedger, "ORDO_REDIS="+server.URL())
	file := filepath.Join(u.home, "ledger.db")
	u.prints("1", "next n")
	backup, err := os.ReadFile(file)
	must(t, err)
	u.prints("2", "next n")
	u.letIdleCountersLeave()
	must(t, os.WriteFile(file, backup, 0o600))

	contains(t, u.finds("fatal", "restore"), "ordo audit", "ordo rebind")
	u.prints("2", "advance n --to 2")
	contains(t, u.finds("fatal", "restore"), "noticed at")
	u.ok("rebind")
	u.healthy()
	u.prints("3", "next n")
}

// letIdleCountersLeave runs a client with a short idle time on the user's stores, until no counter of n is in Redis.
func (u *user) letIdleCountersLeave() {
	u.t.Helper()
	ctx := u.t.Context()
	rdb, err := connect.Redis(u.variable("ORDO_REDIS"))
	must(u.t, err)
	defer rdb.Close()
	ledger, err := embedded.Open(ctx, u.home)
	must(u.t, err)
	defer ledger.Close()
	client, err := ordo.Open(ctx, ordo.Config{Redis: rdb, Ledger: ledger, IdleTime: 50 * time.Millisecond})
	must(u.t, err)
	defer client.Close()
	testenv.Eventually(u.t, "the counter to leave Redis", func() bool { return u.objects("list n")[0]["in_redis"] == false })
}

func (u *user) variable(name string) (value string) {
	for _, variable := range u.env {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}
