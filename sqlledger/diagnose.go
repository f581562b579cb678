package sqlledger

import (
	"context"
	"fmt"
	"slices"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// A check is a query for one value, and the values that are safe.
type check struct {
	name, query string
	safe        []string
	remedy      string
}

var checks = map[Dialect][]check{
	Postgres: {
		{"fsync", "SHOW fsync", []string{"on"},
			"set fsync = on; a power cut can lose commits"},
		{"full_page_writes", "SHOW full_page_writes", []string{"on"},
			"set full_page_writes = on, unless the storage never tears a page; a power cut can corrupt the ledger"},
		{"read-only", "SHOW transaction_read_only", []string{"off"},
			"connect to the primary, with default_transaction_read_only off"},
		{"table", "SELECT CASE relpersistence WHEN 'p' THEN 'logged' ELSE 'unlogged' END FROM pg_class WHERE oid = 'ordo_ledger'::regclass", []string{"logged"},
			"run ALTER TABLE ordo_ledger SET LOGGED; a crash empties an unlogged table"},
	},
	MySQL: {
		{"innodb_flush_log_at_trx_commit", "SELECT @@innodb_flush_log_at_trx_commit", []string{"1", "3"},
			"set innodb_flush_log_at_trx_commit = 1; a crash can lose the last second of commits"},
		{"sync_binlog", "SELECT IF(@@log_bin, @@sync_binlog, 'no binary log')", []string{"1", "no binary log"},
			"set sync_binlog = 1; recovery can undo commits that the binary log lost"},
		{"read_only", "SELECT @@read_only", []string{"0", "OFF"},
			"connect to the primary"},
		{"table", "SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'ordo_ledger'", []string{"InnoDB"},
			"run ALTER TABLE ordo_ledger ENGINE=InnoDB"},
	},
	SQLite: {
		{"journal_mode", "PRAGMA journal_mode", []string{"wal", "delete", "truncate", "persist"},
			"use a file, with journal_mode WAL; a crash can lose or corrupt the ledger"},
		{"query_only", "PRAGMA query_only", []string{"0"},
			"open the database for writing"},
	},
}

// Diagnose checks the stored format, and the settings on which durability depends.
func (l *Ledger) Diagnose(ctx context.Context) []ledger.Finding {
	const ownRow = " FROM ordo_schema WHERE component = '" + component + "'"
	common := []check{
		{"format", "SELECT version" + ownRow, []string{fmt.Sprint(sqlx.Format(l.dialect, migrations))},
			"the tables have changed since this process opened them; restart it with the latest Ordo"},
		{"identity", "SELECT id" + ownRow, []string{l.id},
			"this is not the ledger that the process opened; point it back at that database"},
	}
	return l.run(ctx, slices.Concat(common, checks[l.dialect]))
}

func (l *Ledger) run(ctx context.Context, checks []check) (findings []ledger.Finding) {
	for _, c := range checks {
		finding := ledger.Finding{Check: c.name, Detail: "missing"}
		values, err := sqlx.Query(ctx, l.db, func(value *string) []any { return []any{value} }, c.query)
		if err != nil {
			return append(findings, ledger.Finding{Check: c.name, Detail: err.Error(), Remedy: "check that the database is up, and that this account can read Ordo's tables", Fatal: true})
		}
		if len(values) > 0 {
			finding.Detail = values[0]
		}
		if !slices.Contains(c.safe, finding.Detail) {
			finding.Remedy, finding.Fatal = c.remedy, true
		}
		findings = append(findings, finding)
	}
	return findings
}
