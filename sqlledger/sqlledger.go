// Package sqlledger keeps Ordo's ledger in PostgreSQL, MySQL, MariaDB or SQLite.
// It imports no driver.
//
// The ledger is authoritative: numbers are unique as long as the database keeps
// what it committed. A write is reported only after its commit, and an error
// means that the outcome is unknown. On a server, every write is one statement
// that commits by itself, so a client that freezes or dies holds no lock. On
// SQLite, a process frozen inside a write stops other writers until it resumes or ends.
package sqlledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// A Dialect is a kind of SQL database.
type Dialect = sqlx.Dialect

// The dialects.
const (
	Postgres = sqlx.Postgres
	MySQL    = sqlx.MySQL // and MariaDB
	SQLite   = sqlx.SQLite
)

const (
	component = "sqlledger"
	purgePage = 1000
	// writeBytes keeps a write, once quoted, within MySQL's max_allowed_packet.
	writeBytes = 1 << 20
)

//go:embed migrations
var migrations embed.FS

// A Ledger is an ordo.Ledger in a SQL database. Its methods are for Ordo to call.
type Ledger struct {
	db      *sql.DB
	dialect Dialect
	engine  engine
	id      string
}

// An engine is what differs between databases.
type engine interface {
	// read returns the records that exist, in any order, and one of version 0 whose Updated is the time.
	read(ctx context.Context, keys []string) ([]ledger.Record, error)
	// swap is [ledger.Ledger.Swap] for swaps in key order.
	swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error)
}

// Open returns the ledger in a database, and creates or upgrades its tables if need be.
//
// Give it a small pool of its own, which the caller closes. On the application's
// pool, transactions that wait for a number could hold every connection, and
// leave none to reserve it with.
func Open(ctx context.Context, db *sql.DB, dialect Dialect) (*Ledger, error) {
	id, err := sqlx.Migrate(ctx, db, dialect, component, migrations)
	if err != nil {
		return nil, err
	}
	return newLedger(db, dialect, id), nil
}

func newLedger(db *sql.DB, dialect Dialect, id string) *Ledger {
	engines := map[Dialect]engine{Postgres: postgres{db}, MySQL: mysql{db}, SQLite: sqlite{db}}
	return &Ledger{db: db, dialect: dialect, engine: engines[dialect], id: id}
}

// Schema returns the statements that create or upgrade the ledger, for an
// administrator to run where Ordo's account may not. They are safe to repeat.
func Schema(dialect Dialect) string { return sqlx.Schema(dialect, component, migrations) }

// Info describes the ledger.
func (l *Ledger) Info() ledger.Info {
	return ledger.Info{ID: l.id, Kind: string(l.dialect), Local: l.dialect == SQLite}
}

// Read returns the record of each key, and the database's time.
func (l *Ledger) Read(ctx context.Context, keys []string) ([]ledger.Record, time.Time, error) {
	rows, err := l.engine.read(ctx, keys)
	if err != nil {
		return nil, time.Time{}, err
	}
	var now time.Time
	stored := make(map[string]ledger.Record, len(rows))
	for _, row := range rows {
		if row.Exists() {
			stored[row.Key] = row
		} else {
			now = time.UnixMilli(row.Updated)
		}
	}
	if now.IsZero() {
		return nil, now, errors.New("the database cut a result short; remove its limit on rows, such as sql_select_limit")
	}
	records := make([]ledger.Record, len(keys))
	for i, key := range keys {
		records[i] = stored[key]
		records[i].Key = key
	}
	return records, now, nil
}

// Swap applies the swaps whose records are unchanged, and reports which those were.
func (l *Ledger) Swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error) {
	order := make([]int, len(swaps))
	for i, swap := range swaps {
		// Outside strict mode, MySQL would cut the key short and merge two records.
		if len(swap.New.Key) > key.MaxEncoded {
			return nil, errs.Invalid("a ledger key is %d bytes long; the limit is %d", len(swap.New.Key), key.MaxEncoded)
		}
		order[i] = i
	}
	// Writers that lock rows in the same order do not deadlock.
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(swaps[a].New.Key, swaps[b].New.Key) })

	applied := make([]bool, len(swaps))
	for len(order) > 0 {
		var part []ledger.Swap
		for size := 0; len(part) < len(order) && size < writeBytes; {
			swap := swaps[order[len(part)]]
			part, size = append(part, swap), size+len(swap.New.Key)+len(swap.New.Data)
		}
		results, err := l.engine.swap(ctx, part)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			applied[order[i]] = result
		}
		order = order[len(part):]
	}
	return applied, nil
}

// Scan returns the first records whose keys start with prefix and sort above after.
func (l *Ledger) Scan(ctx context.Context, prefix, after string, limit int) ([]ledger.Record, error) {
	from, to := ledger.KeyRange(prefix, after)
	query := l.dialect.Bind("SELECT " + columns + " FROM ordo_ledger WHERE name >= ? AND name < ? ORDER BY name LIMIT ?")
	return sqlx.Query(ctx, l.db, fields, query, from, to, limit)
}

// Purge deletes the records that have expired, a page at a time.
func (l *Ledger) Purge(ctx context.Context) error {
	_, now, err := l.Read(ctx, []string{})
	if err != nil {
		return err
	}
	query := l.dialect.Bind(fmt.Sprint("SELECT name, version FROM ordo_ledger WHERE expires <> 0 AND expires <= ? ORDER BY expires LIMIT ", purgePage))
	for {
		deletes, err := sqlx.Query(ctx, l.db, func(s *ledger.Swap) []any { return []any{&s.New.Key, &s.Old} }, query, now.UnixMilli())
		if err != nil {
			return err
		}
		if _, err := l.Swap(ctx, deletes); err != nil || len(deletes) < purgePage {
			return err
		}
	}
}

const columns = "name, version, number, data, updated, expires"

func fields(r *ledger.Record) []any {
	return []any{&r.Key, &r.Version, &r.Number, &r.Data, &r.Updated, &r.Expires}
}

// An action is what a swap does to its row.
type action int

const (
	create action = iota
	update
	remove
	actions // their number
)

func actionOf(swap ledger.Swap) action {
	switch {
	case swap.Old == 0:
		return create
	case !swap.New.Exists():
		return remove
	}
	return update
}
