package sqlledger

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// postgres calls the functions in migrations/1.postgres.sql.
type postgres struct{ db *sql.DB }

func (p postgres) read(ctx context.Context, keys []string) ([]ledger.Record, error) {
	var names array
	for _, key := range keys {
		names.addText(key)
	}
	return sqlx.Query(ctx, p.db, fields, "SELECT "+columns+" FROM ordo_read($1)", names.literal())
}

func (p postgres) swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error) {
	var names, olds, versions, numbers, datas, updateds, expiries array
	for _, s := range swaps {
		names.addText(s.New.Key)
		olds.addInt(s.Old)
		versions.addInt(s.New.Version)
		numbers.addInt(s.New.Number)
		datas.addText(s.New.Data)
		updateds.addInt(s.New.Updated)
		expiries.addInt(s.New.Expires)
	}
	// The answer is one short value, so the commit never waits for the client to read.
	rows, err := sqlx.Query(ctx, p.db, func(digits *string) []any { return []any{digits} }, "SELECT ordo_swap($1, $2, $3, $4, $5, $6, $7)",
		names.literal(), olds.literal(), versions.literal(), numbers.literal(), datas.literal(), updateds.literal(), expiries.literal())
	if err != nil {
		return nil, err
	}
	applied := make([]bool, len(swaps))
	for i, digit := range rows[0] {
		applied[i] = digit == '1'
	}
	return applied, nil
}

// An array is PostgreSQL's text form of one, which any driver can send as a
// string. Each element follows a comma until literal is called.
type array []byte

func (a *array) addInt(n int64) { *a = strconv.AppendInt(append(*a, ','), n, 10) }

func (a *array) addText(text string) {
	b := append(*a, ',', '"')
	for i := range len(text) {
		if text[i] == '"' || text[i] == '\\' {
			b = append(b, '\\')
		}
		b = append(b, text[i])
	}
	*a = append(b, '"')
}

func (a *array) literal() string { return "{" + string((*a)[min(1, len(*a)):]) + "}" }
