// Package embedded opens a ledger that needs no server: a SQLite file, through
// a driver in pure Go. Any number of processes on one machine may share it.
// The file must be on a local disk, since SQLite's log relies on shared memory.
package embedded

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/sqlx"
	"github.com/ordo/ordo/sqlledger"
)

// A Ledger is an ordo.Ledger in a local file. Close it after the clients that use it.
type Ledger struct {
	*sqlledger.Ledger
	db *sql.DB
}

// DefaultDir returns Ordo's directory in the user's state directory, such as ~/.local/state/ordo.
func DefaultDir() string { return filepath.Join(xdg.StateHome, "ordo") }

// Open opens the file ledger.db in a data directory, as [OpenFile] does. An empty dir means [DefaultDir].
func Open(ctx context.Context, dir string) (*Ledger, error) {
	if dir == "" {
		dir = DefaultDir()
	}
	return OpenFile(ctx, filepath.Join(dir, "ledger.db"))
}

// OpenFile opens the ledger in a file. It creates the file if need be, and its
// directory with access for the user alone.
func OpenFile(ctx context.Context, path string) (*Ledger, error) {
	if path == "" {
		return nil, errs.Invalid("the path of the SQLite ledger is empty")
	}
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return nil, errs.Unavailable("data directory", err)
	}
	// As a URI, the path may hold ? and #. On Windows it needs a slash before the drive.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, errs.Unavailable("SQLite", err)
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)

	ledger, err := open(ctx, db)
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("%w (in %s)", err, path)
	}
	return &Ledger{ledger, db}, nil
}

func open(ctx context.Context, db *sql.DB) (*sqlledger.Ledger, error) {
	// In a race, the switch fails at once whatever the busy_timeout.
	err := sqlx.Retry(ctx, func() error {
		_, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		return err
	})
	if err != nil {
		return nil, errs.Unavailable("SQLite", err)
	}
	return sqlledger.Open(ctx, db, sqlledger.SQLite)
}

// Close closes the file.
func (l *Ledger) Close() error { return l.db.Close() }
