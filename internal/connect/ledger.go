package connect

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
	"github.com/ordo/ordo/redisledger"
	"github.com/ordo/ordo/sqlledger"
)

// ledgerPool is enough, since callers that arrive together share a statement.
const ledgerPool = 4

// A ClosableLedger is a ledger that owns its connections.
type ClosableLedger interface {
	ledger.Ledger
	io.Closer
}

type owning struct {
	ledger.Ledger
	io.Closer
}

// IsRedis reports whether a URL has one of the schemes that [Redis] takes.
func IsRedis(rawURL string) bool { return slices.Contains(redisSchemes, Scheme(rawURL)) }

// Ledger opens the ledger at a URL that [Database] or [Redis] takes, on connections of its own.
func Ledger(ctx context.Context, rawURL string) (ClosableLedger, error) {
	switch dialect := Dialect(Scheme(rawURL)); {
	case dialect == sqlx.SQLite:
		path, err := SQLitePath(rawURL)
		if err != nil {
			return nil, err
		}
		file, err := embedded.OpenFile(ctx, path)
		if err != nil {
			return nil, err
		}
		return file, nil
	case dialect != "":
		return sqlLedger(ctx, rawURL)
	case IsRedis(rawURL):
		return redisLedger(ctx, rawURL)
	}
	return nil, errLedgerScheme
}

var errLedgerScheme = errs.Invalid("the ledger's URL must start with postgres://, mysql://, mariadb://, sqlite: or redis://")

// ExistingLedger opens and diagnoses a ledger, and creates nothing. It returns
// no ledger where [Ledger] would create one.
func ExistingLedger(ctx context.Context, rawURL string) (ClosableLedger, []ledger.Finding, error) {
	if IsRedis(rawURL) {
		opened, err := redisLedger(ctx, rawURL)
		if err != nil {
			return nil, nil, err
		}
		return opened, opened.Diagnose(ctx), nil
	}
	if Dialect(Scheme(rawURL)) == "" {
		return nil, nil, errLedgerScheme
	}
	db, dialect, err := Database(rawURL)
	if dialect == sqlx.SQLite && errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	opened, findings, err := sqlledger.Examine(ctx, db, dialect)
	if opened == nil {
		db.Close()
		return nil, findings, err
	}
	return owning{opened, db}, findings, nil
}

func redisLedger(ctx context.Context, rawURL string) (ClosableLedger, error) {
	client, err := Redis(rawURL)
	if err != nil {
		return nil, err
	}
	opened, err := redisledger.Open(ctx, client)
	if err != nil {
		client.Close()
		return nil, err
	}
	return owning{opened, client}, nil
}

func sqlLedger(ctx context.Context, rawURL string) (ClosableLedger, error) {
	db, dialect, err := Database(rawURL)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(ledgerPool)
	db.SetMaxIdleConns(ledgerPool)
	db.SetConnMaxIdleTime(5 * time.Minute) // before a firewall drops it unannounced
	opened, err := sqlledger.Open(ctx, db, dialect)
	if err != nil {
		db.Close()
		return nil, err
	}
	return owning{opened, db}, nil
}
