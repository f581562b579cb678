// Package sqlx holds what Ordo's SQL stores share: the dialects, versioned
// tables and retries. It imports no driver.
package sqlx

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/ordo/ordo/internal/errs"
)

// A Dialect is a kind of SQL database.
type Dialect string

// The dialects.
const (
	Postgres Dialect = "PostgreSQL"
	MySQL    Dialect = "MySQL" // and MariaDB
	SQLite   Dialect = "SQLite"
)

// Check refuses a dialect that is none of the three.
func (d Dialect) Check() error {
	if d != Postgres && d != MySQL && d != SQLite {
		return errs.Invalid("unknown SQL dialect %q; use sqlledger.Postgres, sqlledger.MySQL or sqlledger.SQLite", string(d))
	}
	return nil
}

// Bind rewrites every ? in a query as the dialect's placeholder.
func (d Dialect) Bind(query string) string {
	if d != Postgres {
		return query
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// Query collects the rows of a query. fields says where the columns of one row go.
// It reads to the end, since a statement can return a row and then fail to commit.
func Query[Row any](ctx context.Context, db *sql.DB, fields func(*Row) []any, query string, args ...any) ([]Row, error) {
	var all []Row
	err := Retry(ctx, func() error {
		all = all[:0]
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		var row Row
		targets := fields(&row)
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			all = append(all, row)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// A Beginner is a [sql.DB] or a [sql.Conn].
type Beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

// InTx runs body in a transaction, and commits unless it fails.
func InTx(ctx context.Context, db Beginner, body func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := body(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Changed returns the number of rows that a statement affected.
func Changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
