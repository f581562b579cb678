package testenv

import (
	"database/sql"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // the "sqlite" driver
)

// Database is an empty SQL database, reached with every privilege.
type Database struct {
	Kind   string // "postgres", "mysql" or "sqlite"
	Driver string // for sql.Open
	DSN    string // for sql.Open
	URL    string // as --ledger takes it
	Addr   string // host:port; empty for SQLite

	t       testing.TB
	private *server // nil unless the test has the server to itself
}

// SQLite returns a database in a new file.
func SQLite(t testing.TB) *Database {
	t.Helper()
	path := filepath.Join(mustTempDir(t), "test.db")
	db := &Database{
		Kind:   "sqlite",
		Driver: "sqlite",
		DSN:    "file:" + path + "?_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)",
		URL:    "sqlite:" + path,
		t:      t,
	}
	// The switch to WAL ignores the busy timeout, so make it before any race.
	check(t, db.exec("PRAGMA journal_mode"))
	return db
}

// EachDatabase runs a parallel subtest on each of the three kinds.
func EachDatabase(t *testing.T, test func(t *testing.T, db *Database)) {
	t.Helper()
	for kind, create := range map[string]func(testing.TB) *Database{"postgres": Postgres, "mysql": MySQL, "sqlite": SQLite} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// Open returns a new pool, closed when the test ends.
func (d *Database) Open() *sql.DB {
	d.t.Helper()
	db, err := sql.Open(d.Driver, d.DSN)
	check(d.t, err)
	d.t.Cleanup(func() { db.Close() })
	return db
}

// Bind rewrites every ? in a query as this database's placeholder.
func (d *Database) Bind(query string) string {
	if d.Kind != "postgres" {
		return query
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// Kill crashes a server from [StartPostgres] or [StartMySQL].
func (d *Database) Kill() {
	d.t.Helper()
	d.ownServer().kill()
}

// Start starts a killed server on the same port and data, and waits for it to
// recover.
func (d *Database) Start() {
	d.t.Helper()
	check(d.t, d.ownServer().start())
}

func (d *Database) ownServer() *server {
	d.t.Helper()
	if d.private == nil {
		d.t.Fatal("testenv: only a database from StartPostgres or StartMySQL can be killed and started")
	}
	return d.private
}

// exec runs one statement on a connection of its own.
func (d *Database) exec(statement string) error {
	db, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func mustTempDir(t testing.TB) string {
	t.Helper()
	dir, err := tempDir(t)
	check(t, err)
	return dir
}
