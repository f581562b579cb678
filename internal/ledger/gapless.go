package ledger

import (
	"context"
	"database/sql"
)

// Tx is a SQL transaction of the application's.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Gapless keeps counters in the application's own database, where they commit
// and roll back with its transactions. Keys are as in [Record]. Where tx is nil,
// a method works in a transaction of its own.
type Gapless interface {
	// Take raises the counter by n inside tx, holds it until tx ends, and returns
	// its new value. A counter that does not exist starts from what floor returns.
	// If the new value would pass limit, Take changes nothing and reports false.
	Take(ctx context.Context, tx Tx, key string, n, limit int64, floor func() (int64, error)) (last int64, fits bool, err error)
	// Set creates the counter or moves it to value. Unless rewind is set, it never lowers it.
	Set(ctx context.Context, tx Tx, key string, value int64, rewind bool) error
	// Delete removes the counter.
	Delete(ctx context.Context, tx Tx, key string) error
	// Get reads the counter, without holding it.
	Get(ctx context.Context, tx Tx, key string) (value int64, exists bool, err error)
	// Scan is as in [Ledger], and fills in Key and Number.
	Scan(ctx context.Context, prefix, after string, limit int) ([]Record, error)
}
