package sqlx

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ordo/ordo/internal/errs"
)

// registry describes ordo_schema, which has a row for each component: the
// format of its tables, and an id drawn when they were created.
var registry = map[Dialect]struct{ suffix, create, enrol string }{
	Postgres: {
		"postgres",
		"CREATE TABLE IF NOT EXISTS ordo_schema (component text PRIMARY KEY, version integer NOT NULL, id text NOT NULL)",
		"INSERT INTO ordo_schema VALUES ('%s', 0, left(md5(random()::text || clock_timestamp()::text), 16)) ON CONFLICT DO NOTHING",
	},
	MySQL: {
		"mysql",
		"CREATE TABLE IF NOT EXISTS ordo_schema (component VARBINARY(64) PRIMARY KEY, version INT NOT NULL, id VARBINARY(16) NOT NULL) ENGINE=InnoDB",
		"INSERT INTO ordo_schema VALUES ('%s', 0, LEFT(SHA2(CONCAT(UUID(), RAND()), 256), 16)) ON DUPLICATE KEY UPDATE version = version",
	},
	SQLite: {
		"sqlite",
		"CREATE TABLE IF NOT EXISTS ordo_schema (component TEXT PRIMARY KEY, version INTEGER NOT NULL, id TEXT NOT NULL)",
		"INSERT OR IGNORE INTO ordo_schema VALUES ('%s', 0, lower(hex(randomblob(8))))",
	},
}

// steps returns the text of each migration, oldest first.
func steps(dialect Dialect, migrations fs.FS) []string {
	var texts []string
	for {
		text, err := fs.ReadFile(migrations, fmt.Sprintf("migrations/%d.%s.sql", len(texts)+1, registry[dialect].suffix))
		if err != nil {
			return texts
		}
		texts = append(texts, strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
}

// script returns the statements that bring a component from a format to the latest.
func script(dialect Dialect, component string, steps []string, from int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s;\n%s;\n", registry[dialect].create, fmt.Sprintf(registry[dialect].enrol, component))
	for version := from + 1; version <= len(steps); version++ {
		fmt.Fprintf(&b, "\n%s\nUPDATE ordo_schema SET version = %d WHERE component = '%s' AND version < %[2]d;\n", steps[version-1], version, component)
	}
	return b.String()
}

// Schema returns the statements that [Migrate] would run on an empty database,
// or "" for an unknown dialect. They also upgrade an older format.
func Schema(dialect Dialect, component string, migrations fs.FS) string {
	if dialect.Check() != nil {
		return ""
	}
	return script(dialect, component, steps(dialect, migrations), 0)
}

// Migrate creates or upgrades the tables of a component, which is named after
// its package, and returns their id. If they are up to date, that is one query.
//
// migrations holds migrations/1.postgres.sql, 1.mysql.sql, 1.sqlite.sql, then 2
// and so on. A statement ends with ";\n". It must be safe to repeat: instances
// may start together, and MySQL cannot undo half a migration.
func Migrate(ctx context.Context, db *sql.DB, dialect Dialect, component string, migrations fs.FS) (id string, err error) {
	if err := dialect.Check(); err != nil {
		return "", err
	}
	if db == nil {
		return "", errs.Invalid("%s needs a *sql.DB, and got nil", component)
	}
	// Connecting first tells a server that is down from a table that is missing.
	var conn *sql.Conn
	if err := Retry(ctx, func() (err error) { conn, err = db.Conn(ctx); return err }); err != nil {
		return "", errs.Unavailable(string(dialect), err)
	}
	defer conn.Close()

	known := steps(dialect, migrations)
	found, err := inspect(ctx, conn, dialect, component)
	if err != nil || found.version < len(known) {
		if err = apply(ctx, conn, dialect, script(dialect, component, known, found.version)); err == nil {
			found, err = inspect(ctx, conn, dialect, component)
		}
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return "", errs.Unavailable(string(dialect), errors.Join(ctx.Err(), err))
	case err != nil:
		return "", errs.New(errs.ErrUnavailable, "the tables of %s are missing, out of date or unreadable, and creating them failed: %w; "+
			"if this account may not create tables, have an administrator run the statements from %[1]s.Schema and grant access to the tables", component, err)
	case found.version > len(known):
		return "", errs.New(errs.ErrConflict, "the tables of %s have format %d, and this version of Ordo knows formats up to %d; upgrade Ordo", component, found.version, len(known))
	case !found.autocommit:
		return "", errs.Invalid("%s needs connections with autocommit on; add autocommit=1 to the DSN", component)
	}
	return found.id, nil
}

// Find returns the id of a component's tables, or "" if they have not been created. It changes nothing.
func Find(ctx context.Context, db *sql.DB, dialect Dialect, component string) (id string, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return "", errs.Unavailable(string(dialect), err)
	}
	defer conn.Close()
	found, err := inspect(ctx, conn, dialect, component)
	if errors.Is(err, sql.ErrNoRows) || err != nil && missingTable(err) {
		return "", nil
	}
	return found.id, errs.Unavailable(string(dialect), err)
}

func missingTable(err error) bool {
	coded, isPostgres := errors.AsType[stateError](err)
	return isPostgres && coded.SQLState() == "42P01" || IsMySQL(err, "1146") || strings.Contains(err.Error(), "no such table")
}

type state struct {
	version    int
	id         string
	autocommit bool
}

func inspect(ctx context.Context, conn *sql.Conn, dialect Dialect, component string) (found state, err error) {
	autocommit := "1"
	if dialect == MySQL {
		autocommit = "@@autocommit"
	}
	query := fmt.Sprintf("SELECT version, id, %s FROM ordo_schema WHERE component = '%s'", autocommit, component)
	err = Retry(ctx, func() error {
		return conn.QueryRowContext(ctx, query).Scan(&found.version, &found.id, &found.autocommit)
	})
	return found, err
}

// apply holds no lock between round trips, so an instance that freezes stops no other.
func apply(ctx context.Context, conn *sql.Conn, dialect Dialect, script string) error {
	statements := strings.Split(strings.TrimSuffix(script, ";\n"), ";\n")
	switch dialect {
	case Postgres:
		// One message is one transaction. IF NOT EXISTS alone fails in a race; the number spells "ordo".
		statements = []string{"SELECT pg_advisory_xact_lock(1869767791);\n" + script}
	case MySQL:
		statements = append(statements, "COMMIT") // in case autocommit is off
	}
	for _, statement := range statements {
		if err := Retry(ctx, func() error { _, err := conn.ExecContext(ctx, statement); return err }); err != nil {
			return err
		}
	}
	return nil
}

// Format returns the number of the latest migration.
func Format(dialect Dialect, migrations fs.FS) int { return len(steps(dialect, migrations)) }
