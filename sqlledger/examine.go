package sqlledger

import (
	"context"
	"database/sql"
	"slices"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// Examine is [Open] and [Ledger.Diagnose] for a tool that must change nothing.
// Where the tables are missing it returns no ledger, and checks the server alone.
func Examine(ctx context.Context, db *sql.DB, dialect Dialect) (*Ledger, []ledger.Finding, error) {
	id, err := sqlx.Find(ctx, db, dialect, component)
	if err != nil {
		return nil, nil, err
	}
	l := newLedger(db, dialect, id)
	if id == "" {
		return nil, l.run(ctx, slices.DeleteFunc(slices.Clone(checks[dialect]), func(c check) bool { return c.name == "table" })), nil
	}
	return l, l.Diagnose(ctx), nil
}
