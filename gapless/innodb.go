package gapless

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"reflect"
	"sync"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// innoDB is the engine of MySQL and MariaDB.
//
// There, two transactions deadlock if both lock the gap where a row is missing
// and then insert it. They get that lock by updating the missing row, or by
// waiting for a creator that rolls back. So until this process knows that a row
// is committed, a transaction first locks the counter's gate, a row that always
// exists, and then has the counter to itself. Looking first with a plain SELECT
// would cost a round trip, and freeze the caller's snapshot before it waits.
//
// Keys are hexadecimal literals, which spares the round trip that prepares a statement.
type innoDB struct {
	seed maphash.Seed
	mu   sync.Mutex
	rows map[uint64]sighting // by hash of the key
}

// A sighting is what this process knows of a row.
type sighting struct {
	committed bool
	creator   ledger.Tx // until then, the transaction that last found it empty
}

const (
	gates        = 4096 // as in migrations/1.mysql.sql
	maxSightings = 100_000
)

func newInnoDB() *innoDB { return &innoDB{seed: maphash.MakeSeed(), rows: map[uint64]sighting{}} }

func (e *innoDB) add(ctx context.Context, tx ledger.Tx, key string, n, most int64) (last int64, done bool, err error) {
	if !e.committed(key) {
		return 0, false, nil
	}
	result, err := tx.ExecContext(ctx, fmt.Sprintf(
		"UPDATE ordo_gapless SET number = LAST_INSERT_ID(number + %d) WHERE name = X'%x' AND number BETWEEN 0 AND %d", n, key, most))
	if changed, err := sqlx.Changed(result, err); changed == 0 || err != nil {
		return 0, false, err
	}
	last, err = result.LastInsertId()
	return last, err == nil, err
}

func (e *innoDB) hold(ctx context.Context, tx ledger.Tx, key string) (held number, err error) {
	if !e.committed(key) {
		gate := crc32.ChecksumIEEE([]byte(key)) % gates
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO ordo_gapless_gates VALUES (%d) ON DUPLICATE KEY UPDATE gate = gate", gate)); err != nil {
			return held, err
		}
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO ordo_gapless VALUES (X'%x', NULL) ON DUPLICATE KEY UPDATE number = number", key)); err != nil {
		return held, err
	}
	if err := tx.QueryRowContext(ctx, fmt.Sprintf("SELECT number FROM ordo_gapless WHERE name = X'%x' FOR UPDATE", key)).Scan(&held); err != nil {
		return held, err
	}
	e.saw(tx, key, held)
	return held, nil
}

func (*innoDB) replace(ctx context.Context, tx ledger.Tx, key string, old, next number) (sql.Result, error) {
	return tx.ExecContext(ctx, fmt.Sprintf("UPDATE ordo_gapless SET number = ? WHERE name = X'%x' AND number <=> ?", key), next, old)
}

func (e *innoDB) committed(key string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.rows[maphash.String(e.seed, key)].committed
}

// saw notes what a transaction found in a row that it holds. A number that it
// cannot have written itself is committed. No number depends on these notes.
func (e *innoDB) saw(tx ledger.Tx, key string, held number) {
	e.mu.Lock()
	defer e.mu.Unlock()
	hash := maphash.String(e.seed, key)
	row, known := e.rows[hash]
	if !known && len(e.rows) == maxSightings {
		for other := range e.rows { // any one
			delete(e.rows, other)
			break
		}
	}
	switch {
	case row.committed:
	case !held.Valid:
		e.rows[hash] = sighting{creator: tx}
	case row.creator == nil || reflect.ValueOf(tx).Comparable() && row.creator != tx:
		e.rows[hash] = sighting{committed: true}
	}
}
