package fence

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/lock"
)

// Check fences a transaction of the application's own, against every exclusive
// lock that ctx holds. Make it the transaction's first statement, roll back if
// it fails, and commit before the lock is released. It returns [ordo.ErrLost] if
// a later holder has been there.
//
// With GORM, tx is tx.Statement.ConnPool. For pgx without database/sql, see [CheckPgx].
func (f *Fence) Check(ctx context.Context, tx ordo.Querier) error {
	switch tx.(type) {
	case nil, *sql.DB:
		return errs.Invalid("the fence must be checked inside a transaction, which keeps its row locked; got %T", tx)
	}
	tokens, err := heldTokens(ctx)
	if err != nil {
		return err
	}
	return f.check(ctx, tx, tokens)
}

// A PgxTx is a pgx.Tx.
type PgxTx[Tag interface{ RowsAffected() int64 }] interface {
	Exec(ctx context.Context, sql string, args ...any) (Tag, error)
	Commit(ctx context.Context) error
}

// CheckPgx is [Fence.Check] for a pgx.Tx. [Open] or [Schema] must have made the tables.
func CheckPgx[Tag interface{ RowsAffected() int64 }](ctx context.Context, tx PgxTx[Tag]) error {
	tokens, err := heldTokens(ctx)
	if err != nil {
		return err
	}
	exec := func(query string, args ...any) (int64, error) {
		tag, err := tx.Exec(ctx, query, args...)
		return tag.RowsAffected(), err
	}
	return checkEach(Postgres, tokens, func(t lock.Token) (bool, error) { return raise(exec, Postgres, t) })
}

// heldTokens returns the tokens in one order, so that two transactions cannot deadlock on their rows.
func heldTokens(ctx context.Context) (tokens []lock.Token, err error) {
	for hold := lock.From(ctx); hold != nil; hold = hold.Outer() {
		if !hold.Exclusive() {
			continue
		}
		if err := hold.Loss(); err != nil {
			return nil, err
		}
		tokens = append(tokens, hold.Tokens()...)
	}
	if len(tokens) == 0 {
		return nil, errs.Invalid("the fence needs an exclusive lock, and this context holds none; pass the context that the lock gave to its body")
	}
	slices.SortFunc(tokens, func(a, b lock.Token) int { return strings.Compare(a.Resource, b.Resource) })
	return slices.Compact(tokens), nil
}

func (f *Fence) check(ctx context.Context, tx ordo.Querier, tokens []lock.Token) error {
	exec := func(query string, args ...any) (int64, error) {
		result, err := tx.ExecContext(ctx, query, args...)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	}
	return checkEach(f.dialect, tokens, func(t lock.Token) (passed bool, err error) {
		if f.dialect != MySQL {
			return raise(exec, f.dialect, t)
		}
		if changed, err := exec(mysqlRaise, t.Resource, t.Value, t.Value); err != nil || changed == 2 {
			return true, err
		}
		err = tx.QueryRowContext(ctx, mysqlConfirm, t.Value, t.Value, t.Resource).Scan(&passed)
		return passed, err
	})
}

func checkEach(dialect Dialect, tokens []lock.Token, check func(lock.Token) (bool, error)) error {
	for _, t := range tokens {
		if passed, err := check(t); err != nil {
			return errs.Unavailable(string(dialect), err)
		} else if !passed {
			return errs.New(errs.ErrLost, "the fence refused token %d for %s: a later holder has been there, or the token is below the watermark", t.Value, t.Resource)
		}
	}
	return nil
}

// A lock that has a row needs one statement. One that has none may have been
// pruned, so it must clear the watermark, and that read takes a lock: a snapshot
// could be from before the pruning.

const (
	update       = "UPDATE ordo_fence SET token = $2 WHERE resource = $1 AND token <= $2"
	insertSelect = "INSERT INTO ordo_fence (resource, token) SELECT $1, $2 FROM ordo_fence_watermark WHERE token <= $2"
	onConflict   = " ON CONFLICT (resource) DO UPDATE SET token = $2 WHERE ordo_fence.token <= $2"
)

var statements = map[Dialect][2]string{
	Postgres: {update, insertSelect + " FOR SHARE" + onConflict},
	SQLite:   {numbered(update), numbered(insertSelect + onConflict)},
}

// numbered rewrites $1 as ?1, since SQLite would number the former by first appearance.
func numbered(query string) string { return strings.ReplaceAll(query, "$", "?") }

func raise(exec func(string, ...any) (int64, error), dialect Dialect, t lock.Token) (bool, error) {
	for _, statement := range statements[dialect] {
		if changed, err := exec(statement, t.Resource, t.Value); err != nil || changed == 1 {
			return true, err
		}
	}
	return false, nil
}

// On InnoDB an UPDATE that finds no row locks the gap, and two such would deadlock
// on their inserts. The upsert reports 2 only if it raised a row that was there.
const (
	mysqlRaise   = "INSERT INTO ordo_fence (resource, token) VALUES (?, ?) ON DUPLICATE KEY UPDATE token = GREATEST(token, ?)"
	mysqlConfirm = "SELECT f.token = ? AND w.token <= ? FROM ordo_fence f, ordo_fence_watermark w WHERE f.resource = ? AND w.id = 1 LOCK IN SHARE MODE"
)
