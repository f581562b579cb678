package sqlledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// sqlite has no round trips to save, so it writes row by row in one transaction.
type sqlite struct{ db *sql.DB }

const (
	sqliteRead = `SELECT ` + columns + ` FROM ordo_ledger WHERE name IN (SELECT value FROM json_each(?))
		UNION ALL SELECT '', 0, 0, '', ?, 0`

	// These belong to a connection, and any write may get a new one. Drivers and
	// DSNs lower the first; without the second, macOS leaves writes in the disk's cache.
	sqliteDurable = `PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON`
)

// Each statement ends with the highest parameter, since drivers count them.
var sqliteWrites = [actions]string{
	create: `INSERT INTO ordo_ledger SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE ?7 = 0 ON CONFLICT DO NOTHING`,
	update: `UPDATE ordo_ledger SET version = ?2, number = ?3, data = ?4, updated = ?5, expires = ?6 WHERE name = ?1 AND version = ?7`,
	remove: `DELETE FROM ordo_ledger WHERE name = ?1 AND version = ?7`,
}

func (s sqlite) read(ctx context.Context, keys []string) ([]ledger.Record, error) {
	batch, _ := json.Marshal(keys) // strings always encode
	return sqlx.Query(ctx, s.db, fields, sqliteRead, string(batch), time.Now().UnixMilli())
}

func (s sqlite) swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error) {
	applied := make([]bool, len(swaps))
	err := sqlx.Retry(ctx, func() error {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := conn.ExecContext(ctx, sqliteDurable); err != nil {
			return err
		}
		return sqlx.InTx(ctx, conn, func(tx *sql.Tx) error { return writeEach(ctx, tx, swaps, applied) })
	})
	return applied, err
}

func writeEach(ctx context.Context, tx *sql.Tx, swaps []ledger.Swap, applied []bool) (err error) {
	var prepared [actions]*sql.Stmt // closed with tx
	for i, swap := range swaps {
		action, r := actionOf(swap), swap.New
		if prepared[action] == nil {
			if prepared[action], err = tx.PrepareContext(ctx, sqliteWrites[action]); err != nil {
				return err
			}
		}
		changed, err := sqlx.Changed(prepared[action].ExecContext(ctx, r.Key, r.Version, r.Number, r.Data, r.Updated, r.Expires, swap.Old))
		if err != nil {
			return err
		}
		applied[i] = changed == 1
		// Only the first statement can wait for the lock. Watching the context
		// costs a goroutine for each, and the transaction already ends with it.
		if i == 0 {
			ctx = context.WithoutCancel(ctx)
		}
	}
	return nil
}
