package testenv

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestRedisRestartsOnItsSnapshot(t *testing.T) {
	t.Parallel()
	r := StartRedis(t, "--requirepass", "secret")
	c, ctx := r.Client(), t.Context()
	check(t, c.Set(ctx, "n", "saved", 0).Err())
	check(t, c.Save(ctx).Err())
	check(t, c.Set(ctx, "n", "lost", 0).Err())
	r.Freeze()
	r.Thaw()
	r.Restart()
	if got, err := c.Get(ctx, "n").Result(); got != "saved" {
		t.Errorf("after a restart n = %q, %v; want the saved value", got, err)
	}
}

func TestDatabasesStartEmpty(t *testing.T) {
	t.Parallel()
	for range 2 {
		EachDatabase(t, func(t *testing.T, db *Database) { storeRow(t, db) })
	}
}

func storeRow(t *testing.T, db *Database) {
	t.Helper()
	check(t, db.exec("CREATE TABLE pairs (a INT, b INT)"))
	_, err := db.Open().Exec(db.Bind("INSERT INTO pairs VALUES (?, ?)"), 1, 2)
	check(t, err)
}

func TestDatabasesRecoverFromKill(t *testing.T) {
	t.Parallel()
	for kind, start := range map[string]func(testing.TB) *Database{"postgres": StartPostgres, "mysql": StartMySQL} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			db := start(t)
			storeRow(t, db)
			db.Kill()
			if db.exec("SELECT 1") == nil {
				t.Error("a killed server answered")
			}
			db.Start()
			var b int
			if err := db.Open().QueryRow("SELECT b FROM pairs").Scan(&b); b != 2 {
				t.Errorf("after recovery b = %d, %v; want 2", b, err)
			}
		})
	}
}
