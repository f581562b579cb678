// Package gapless keeps counters in the application's own PostgreSQL, MySQL,
// MariaDB or SQLite database, so that a rollback gives a number back. It imports no driver.
//
// A counter is a row, locked from the moment a transaction takes a number until
// that transaction ends. It is as durable as the documents that it numbers. The
// transaction is the caller's, so nothing here retries it or borrows a second
// connection, and after an error the caller must roll back.
package gapless

import (
	"context"
	"database/sql"
	"embed"
	"errors"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// A Dialect is a kind of SQL database. It is the same type as in package sqlledger.
type Dialect = sqlx.Dialect

// The dialects.
const (
	Postgres = sqlx.Postgres
	MySQL    = sqlx.MySQL // and MariaDB
	SQLite   = sqlx.SQLite
)

const component = "gapless"

//go:embed migrations
var migrations embed.FS

// A Table holds gapless counters. Its methods are for Ordo to call.
type Table struct {
	db      *sql.DB
	dialect Dialect
	engine  engine
}

// An engine is what differs between databases.
type engine interface {
	// add is the short cut: one statement that raises a counter which is between 0 and most.
	// It may decline for any reason.
	add(ctx context.Context, tx ledger.Tx, key string, n, most int64) (last int64, done bool, err error)
	// hold locks the counter's row, which it creates empty if need be.
	hold(ctx context.Context, tx ledger.Tx, key string) (number, error)
	// replace changes a held counter, and affects no row unless it is still old.
	replace(ctx context.Context, tx ledger.Tx, key string, old, next number) (sql.Result, error)
}

// A number is a counter's value, or NULL if the counter does not exist.
type number = sql.NullInt64

// Open returns the table in the application's database, which it creates or
// upgrades if need be. Call it at start-up, outside any transaction.
func Open(ctx context.Context, db *sql.DB, dialect Dialect) (*Table, error) {
	if _, err := sqlx.Migrate(ctx, db, dialect, component, migrations); err != nil {
		return nil, err
	}
	t := &Table{db: db, dialect: dialect, engine: newReturning(dialect)}
	if dialect == MySQL {
		t.engine = newInnoDB()
	}
	return t, nil
}

// Schema returns the statements that create or upgrade the table, for an
// administrator to run where the application's account may not. They are safe to repeat.
func Schema(dialect Dialect) string { return sqlx.Schema(dialect, component, migrations) }

// Take raises a counter by n and returns its new value, unless that would pass limit.
func (t *Table) Take(ctx context.Context, tx ledger.Tx, key string, n, limit int64, floor func() (int64, error)) (last int64, fits bool, err error) {
	if n < 1 {
		return 0, false, errs.Invalid("cannot take %d numbers; the least is 1", n)
	}
	err = t.within(ctx, tx, key, func(tx ledger.Tx) (err error) {
		if last, fits, err = t.engine.add(ctx, tx, key, n, max(limit, 0)-n); fits || err != nil {
			return t.unavailable(err)
		}
		return t.edit(ctx, tx, key, func(old number) (_ number, err error) {
			from := old.Int64
			if !old.Valid {
				if from, err = floor(); err != nil {
					return old, err
				}
			}
			// Unsigned, the distance to the limit cannot overflow.
			if fits = from < limit && uint64(limit-from) >= uint64(n); !fits {
				return old, nil
			}
			last = from + n
			return number{Int64: last, Valid: true}, nil
		})
	})
	if err != nil || !fits {
		return 0, false, err
	}
	return last, true, nil
}

// Set creates a counter or moves it to value. Unless rewind is set, it never lowers it.
func (t *Table) Set(ctx context.Context, tx ledger.Tx, key string, value int64, rewind bool) error {
	return t.within(ctx, tx, key, func(tx ledger.Tx) error {
		return t.edit(ctx, tx, key, func(old number) (number, error) {
			if old.Valid && old.Int64 > value && !rewind {
				return old, nil
			}
			return number{Int64: value, Valid: true}, nil
		})
	})
}

// Delete forgets a counter. Its row stays, empty, since other processes rely on finding it.
func (t *Table) Delete(ctx context.Context, tx ledger.Tx, key string) error {
	return t.within(ctx, tx, key, func(tx ledger.Tx) error {
		return t.edit(ctx, tx, key, func(number) (number, error) { return number{}, nil })
	})
}

// Get reads a counter, without holding it.
func (t *Table) Get(ctx context.Context, tx ledger.Tx, key string) (value int64, exists bool, err error) {
	if tx == nil {
		tx = t.db
	}
	var found number
	err = tx.QueryRowContext(ctx, t.dialect.Bind("SELECT number FROM ordo_gapless WHERE name = ?"), key).Scan(&found)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, false, nil
	}
	return found.Int64, found.Valid, t.unavailable(err)
}

// Scan returns the first counters whose keys start with prefix and sort above after.
func (t *Table) Scan(ctx context.Context, prefix, after string, limit int) ([]ledger.Record, error) {
	from, to := ledger.KeyRange(prefix, after)
	query := t.dialect.Bind("SELECT name, number FROM ordo_gapless WHERE name >= ? AND name < ? AND number IS NOT NULL ORDER BY name LIMIT ?")
	records, err := sqlx.Query(ctx, t.db, func(r *ledger.Record) []any { return []any{&r.Key, &r.Number} }, query, from, to, limit)
	return records, t.unavailable(err)
}

// within runs body in the caller's transaction or, if that is nil, in a new one.
func (t *Table) within(ctx context.Context, tx ledger.Tx, name string, body func(ledger.Tx) error) error {
	// Outside strict mode, MySQL would cut a long key short and merge two counters.
	if err := key.Check("key of a gapless counter", name, key.MaxEncoded); err != nil {
		return err
	}
	switch tx.(type) {
	case nil:
		return t.unavailable(sqlx.Retry(ctx, func() error {
			return sqlx.InTx(ctx, t.db, func(tx *sql.Tx) error { return body(tx) })
		}))
	case sqlx.Beginner:
		return errs.Invalid("a gapless counter needs a transaction, and got a %T; pass the result of its BeginTx", tx)
	}
	return body(tx)
}

// edit holds a counter, and stores what change makes of it.
func (t *Table) edit(ctx context.Context, tx ledger.Tx, key string, change func(old number) (number, error)) error {
	old, err := t.engine.hold(ctx, tx, key)
	if err != nil {
		return t.unavailable(err)
	}
	next, err := change(old)
	if err != nil || next == old {
		return err
	}
	changed, err := sqlx.Changed(t.engine.replace(ctx, tx, key, old, next))
	if err == nil && changed == 0 {
		return errs.Invalid("a gapless counter changed while it was held; take it inside an open transaction")
	}
	return t.unavailable(err)
}

func (t *Table) unavailable(err error) error { return errs.Unavailable(string(t.dialect), err) }
