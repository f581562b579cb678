// Package fence runs SQL transactions that only a lock's latest holder can commit.
//
// A lock alone cannot stop a holder that was frozen, or that reaches a second
// primary. So the business database has the last word: it keeps the highest
// token that each lock has used there. A transaction starts by raising that row
// to its own token, and keeps it locked until it ends. It therefore commits
// before any transaction with a higher token gets past the check, or not at all.
//
// The package imports no driver.
package fence

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"slices"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/lock"
	"github.com/ordo/ordo/internal/sqlx"
)

// A Dialect is a kind of SQL database. It is the same type as sqlledger.Dialect.
type Dialect = sqlx.Dialect

// The dialects.
const (
	Postgres = sqlx.Postgres
	MySQL    = sqlx.MySQL // and MariaDB
	SQLite   = sqlx.SQLite
)

const component = "fence"

//go:embed migrations
var migrations embed.FS

// A Fence guards one database. It is safe for concurrent use.
type Fence struct {
	db      *sql.DB
	dialect Dialect
}

// Open creates the fence's tables in the application's database, if they are
// missing. Call it at start-up, and not inside a transaction.
func Open(ctx context.Context, db *sql.DB, dialect Dialect) (*Fence, error) {
	if _, err := sqlx.Migrate(ctx, db, dialect, component, migrations); err != nil {
		return nil, err
	}
	return &Fence{db, dialect}, nil
}

// Schema returns the statements that [Open] would run, for teams that create their tables themselves.
func Schema(dialect Dialect) string { return sqlx.Schema(dialect, component, migrations) }

// Do takes the key, begins a transaction, checks the fence, runs body, commits,
// and only then releases the key. The body's context carries the transaction,
// as from [ordo.WithTx].
//
// If the lock is lost before the commit begins, Do rolls back and returns
// [ordo.ErrLost]. Once the commit has succeeded it returns nil, whatever became
// of the lock.
//
// A call inside another's body joins that transaction, and may name only keys
// that it has fenced. Any other is an [ordo.ErrInvalid]: see [Fence.DoAll].
func (f *Fence) Do(ctx context.Context, l *ordo.Lock, key string, body func(context.Context, *sql.Tx) error) error {
	return f.DoAll(ctx, l, []string{key}, body)
}

// DoAll is [Fence.Do] for several keys.
func (f *Fence) DoAll(ctx context.Context, l *ordo.Lock, keys []string, body func(context.Context, *sql.Tx) error) error {
	if !l.Exclusive() {
		return errs.Invalid("the fence orders exclusive holders only; use a lock that is neither shared nor a semaphore")
	}
	outer, nested := ctx.Value(txKey{f.db}).(*transaction)
	if nested {
		if err := outer.checkCovers(ctx, l, keys); err != nil {
			return err
		}
	}
	var done bool
	err := l.DoAll(ctx, keys, func(held context.Context) (err error) {
		if nested {
			err = body(held, outer.tx)
		} else {
			err = f.transact(ctx, held, body)
		}
		done = err == nil
		return err
	})
	if done {
		return nil
	}
	return err
}

type txKey struct{ db *sql.DB }

// A transaction is what a body's context carries under its txKey.
type transaction struct {
	tx     *sql.Tx
	fenced []lock.Token
}

// checkCovers refuses a key that the transaction did not begin with. It would be
// released before the commit, and the transaction's snapshot may predate its last holder.
func (t *transaction) checkCovers(ctx context.Context, l *ordo.Lock, keys []string) error {
	for _, key := range keys {
		resource, err := l.Resource(ctx, key)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(t.fenced, func(token lock.Token) bool { return token.Resource == resource }) {
			return errs.Invalid("the transaction in this context has not fenced %s, and cannot add it; name every key at the start, with DoAll", resource)
		}
	}
	return nil
}

func (f *Fence) transact(ctx, held context.Context, body func(context.Context, *sql.Tx) error) error {
	// The loss of the lock rolls the transaction back, but does not interrupt its commit.
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	disarm := context.AfterFunc(held, abort)
	defer disarm()

	tokens := lock.From(held).Tokens()
	tx, err := f.begin(ctx, tokens)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := body(ordo.WithTx(context.WithValue(held, txKey{f.db}, &transaction{tx, tokens}), tx), tx); err != nil {
		return err
	}
	if disarm(); held.Err() != nil {
		return context.Cause(held)
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("ordo: commit: %w", err)
	}
	return nil
}

// begin returns a transaction that has passed the check. Nothing else has run
// in it, so it can start again if the database undoes it in favour of another.
func (f *Fence) begin(ctx context.Context, tokens []lock.Token) (tx *sql.Tx, err error) {
	err = sqlx.Retry(ctx, func() error {
		if tx, err = f.db.BeginTx(ctx, nil); err != nil {
			return errs.Unavailable(string(f.dialect), err)
		}
		if err = f.check(ctx, tx, tokens); err != nil {
			_ = tx.Rollback()
		}
		return err
	})
	return tx, err
}
