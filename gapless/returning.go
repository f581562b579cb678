package gapless

import (
	"context"
	"database/sql"
	"errors"

	"github.com/ordo/ordo/internal/ledger"
)

// returning is the engine of PostgreSQL and SQLite. There a missing row takes
// no lock, and those who wait for a creator that rolls back simply take its place.
type returning struct{ addSQL, holdSQL, replaceSQL string }

func newReturning(dialect Dialect) returning {
	equals := "IS NOT DISTINCT FROM"
	if dialect == SQLite {
		equals = "IS"
	}
	return returning{
		addSQL:     dialect.Bind("UPDATE ordo_gapless SET number = number + ? WHERE name = ? AND number BETWEEN 0 AND ? RETURNING number"),
		holdSQL:    dialect.Bind("INSERT INTO ordo_gapless VALUES (?, NULL) ON CONFLICT (name) DO UPDATE SET number = ordo_gapless.number RETURNING number"),
		replaceSQL: dialect.Bind("UPDATE ordo_gapless SET number = ? WHERE name = ? AND number " + equals + " ?"),
	}
}

func (r returning) add(ctx context.Context, tx ledger.Tx, key string, n, most int64) (last int64, done bool, err error) {
	err = tx.QueryRowContext(ctx, r.addSQL, n, key, most).Scan(&last)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, false, nil
	}
	return last, err == nil, err
}

func (r returning) hold(ctx context.Context, tx ledger.Tx, key string) (held number, err error) {
	err = tx.QueryRowContext(ctx, r.holdSQL, key).Scan(&held)
	return held, err
}

func (r returning) replace(ctx context.Context, tx ledger.Tx, key string, old, next number) (sql.Result, error) {
	return tx.ExecContext(ctx, r.replaceSQL, next, key, old)
}
