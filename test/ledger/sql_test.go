package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

func exec(t *testing.T, pool *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := pool.ExecContext(t.Context(), statement)
		check(t, err)
	}
}

// withDSN returns the database, reached with more parameters.
func withDSN(db *testenv.Database, parameters string) *testenv.Database {
	changed, separator := *db, "?"
	if strings.Contains(db.DSN, "?") {
		separator = "&"
	}
	changed.DSN += separator + parameters
	return &changed
}

func TestInstancesStartTogether(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		ids := make([]string, 12)
		var instances errgroup.Group
		for i := range ids {
			pool := db.Open()
			check(t, pool.PingContext(t.Context()))
			defer pool.Close()
			instances.Go(func() error {
				l, err := sqlledger.Open(t.Context(), pool, dialects[db.Kind])
				if err != nil {
					return err
				}
				ids[i] = l.Info().ID
				if _, err = l.Swap(t.Context(), []ledger.Swap{{New: record("first", 1)}}); err == nil {
					_, err = gapless.Open(t.Context(), pool, dialects[db.Kind])
				}
				return err
			})
		}
		check(t, instances.Wait())
		if len(slices.Compact(ids)) != 1 {
			t.Errorf("the instances disagree on the ledger's id: %q", ids)
		}

		pool := db.Open()
		exec(t, pool, "UPDATE ordo_schema SET version = version + 1")
		_, ledgerErr := sqlledger.Open(t.Context(), pool, dialects[db.Kind])
		_, gaplessErr := gapless.Open(t.Context(), pool, dialects[db.Kind])
		if !errors.Is(ledgerErr, ordo.ErrConflict) || !errors.Is(gaplessErr, ordo.ErrConflict) {
			t.Errorf("a newer format gave %v and %v", ledgerErr, gaplessErr)
		}
	})
}

func TestRestrictedAccount(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		if db.Kind == "sqlite" {
			return // which has no accounts
		}
		name, dialect := fmt.Sprint("app", record("", 0).Version), dialects[db.Kind]
		limited, admin, account := *db, db, name
		tables := []string{"ordo_ledger", "ordo_gapless"}
		if db.Kind == "postgres" {
			limited.DSN = strings.Replace(db.DSN, "postgres@", name+"@", 1)
			exec(t, db.Open(), "CREATE USER "+name, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
		} else {
			limited.DSN, admin = strings.Replace(db.DSN, "root@", name+"@", 1), withDSN(db, "multiStatements=true")
			account, tables = name+"@'127.0.0.1'", append(tables, "ordo_gapless_gates")
			// Without some right in the database, it could not connect.
			exec(t, db.Open(), "CREATE USER "+account, "CREATE TABLE orders (id INT)", "GRANT SELECT ON orders TO "+account)
		}
		_, err := sqlledger.Open(t.Context(), limited.Open(), dialect)
		refused(t, err, "sqlledger.Schema")

		pool := admin.Open()
		exec(t, pool, sqlledger.Schema(dialect), gapless.Schema(dialect), sqlledger.Schema(dialect), gapless.Schema(dialect))
		exec(t, pool, "GRANT SELECT ON ordo_schema TO "+account)
		for _, table := range tables {
			exec(t, pool, "GRANT SELECT, INSERT, UPDATE, DELETE ON "+table+" TO "+account)
		}
		l := openSQL(t, &limited)
		testInfo(t, l)
		testSwap(t, l)
		testGaplessMoves(t, openApp(t, &limited, 2))
	})
}

func TestSessionSettings(t *testing.T) {
	t.Parallel()
	variants := map[string][]string{
		"postgres": {"default_transaction_isolation=serializable", "default_query_exec_mode=simple_protocol"},
		"mysql":    {"clientFoundRows=true&interpolateParams=true&charset=latin1&sql_mode='ANSI,NO_BACKSLASH_ESCAPES'"},
		"sqlite":   {"_pragma=busy_timeout(0)"},
	}
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		if db.Kind == "sqlite" {
			db.DSN, _, _ = strings.Cut(db.DSN, "?")
		}
		for _, parameters := range variants[db.Kind] {
			l := openSQL(t, withDSN(db, parameters))
			testSwap(t, l)
			testExactKeys(t, l)
			testOverlappingSwaps(t, l)
			exec(t, db.Open(), "DELETE FROM ordo_ledger")
		}
		if db.Kind == "mysql" {
			_, err := sqlledger.Open(t.Context(), withDSN(db, "autocommit=0").Open(), sqlledger.MySQL)
			refused(t, err, "autocommit=1")
		}
	})
}

// MySQL's reads inside a write lock nothing at this level, unless they ask to.
func TestMySQLReadCommitted(t *testing.T) {
	t.Parallel()
	pool := testenv.MySQL(t).Open()
	const connections = 8
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	var all []*sql.Conn
	for range connections {
		conn, err := pool.Conn(t.Context())
		check(t, err)
		_, err = conn.ExecContext(t.Context(), "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
		check(t, err)
		all = append(all, conn)
	}
	for _, conn := range all {
		conn.Close()
	}
	l, err := sqlledger.Open(t.Context(), pool, sqlledger.MySQL)
	check(t, err)
	testOverlappingSwaps(t, l)
}

func TestSQLiteSyncsWhateverTheDSN(t *testing.T) {
	t.Parallel()
	pool := withDSN(testenv.SQLite(t), "_pragma=synchronous(OFF)").Open()
	pool.SetMaxOpenConns(1)
	l, err := sqlledger.Open(t.Context(), pool, sqlledger.SQLite)
	check(t, err)
	create(t, l, record("synced", 1))
	var level int
	check(t, pool.QueryRowContext(t.Context(), "PRAGMA synchronous").Scan(&level))
	if level < 2 {
		t.Errorf("the write ran with synchronous = %d", level)
	}
}

func TestPostgresCrash(t *testing.T) {
	t.Parallel()
	db := testenv.StartPostgres(t)
	// An asynchronous commit would now stay in memory for ten seconds.
	exec(t, db.Open(), "ALTER SYSTEM SET synchronous_commit = off", "ALTER SYSTEM SET wal_writer_delay = '10s'", "SELECT pg_reload_conf()")
	l := openSQL(t, withDSN(db, "synchronous_commit=off"))
	testCrash(t, l, db.Kill, db.Start)

	exec(t, db.Open(), "ALTER TABLE ordo_ledger SET UNLOGGED", "ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()")
	testenv.Eventually(t, "two findings", func() bool { return slices.Equal(fatal(t, l), []string{"fsync", "table"}) })
}

func TestMySQLCrash(t *testing.T) {
	t.Parallel()
	db := testenv.StartMySQL(t)
	l := openSQL(t, db)
	testCrash(t, l, db.Kill, db.Start)

	exec(t, db.Open(), "SET GLOBAL innodb_flush_log_at_trx_commit = 2", "UPDATE ordo_schema SET id = 'another'")
	if failed := fatal(t, l); !slices.Equal(failed, []string{"identity", "innodb_flush_log_at_trx_commit"}) {
		t.Errorf("Diagnose failed %v", failed)
	}
}

func TestOpenRefusesBadInput(t *testing.T) {
	t.Parallel()
	_, noPool := sqlledger.Open(context.Background(), nil, sqlledger.SQLite)
	_, noDialect := gapless.Open(context.Background(), testenv.SQLite(t).Open(), "oracle")
	if !errors.Is(noPool, ordo.ErrInvalid) || !errors.Is(noDialect, ordo.ErrInvalid) {
		t.Errorf("got %v and %v", noPool, noDialect)
	}
}
