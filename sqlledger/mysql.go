package sqlledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/sqlx"
)

// mysql has no RETURNING to say which rows a statement changed, and a
// transaction would leave its locks with a frozen client. So each statement
// applies all of its swaps or none, and after none, the stale ones are left out.
//
// A batch is JSON in a hexadecimal literal. That needs no escaping in any SQL
// mode, and spares the round trip in which the driver prepares a query with arguments.
type mysql struct{ db *sql.DB }

const (
	mysqlKeys = `JSON_TABLE(CONVERT(X'%[1]x' USING utf8mb4), '$[*]' COLUMNS (name VARBINARY(2600) PATH '$')) AS s`

	mysqlSwaps = `JSON_TABLE(CONVERT(X'%[1]x' USING utf8mb4), '$[*]' COLUMNS (
		name VARBINARY(2600) PATH '$[0]', old BIGINT PATH '$[1]', version BIGINT PATH '$[2]', number BIGINT PATH '$[3]',
		data MEDIUMTEXT CHARACTER SET utf8mb4 PATH '$[4]', updated BIGINT PATH '$[5]', expires BIGINT PATH '$[6]')) AS s`

	// mysqlJoin visits, and so locks, rows in the order of the batch.
	mysqlJoin = ` STRAIGHT_JOIN ordo_ledger AS l FORCE INDEX (PRIMARY) ON l.name = s.name`

	// mysqlGuarded locks the rows and counts the unchanged ones before any is written.
	// MySQL refuses FOR UPDATE directly on a JSON_TABLE.
	mysqlGuarded = `(SELECT COUNT(*) AS unchanged FROM (SELECT name, old FROM ` + mysqlSwaps + `) AS s` + mysqlJoin + ` AND l.version = s.old FOR UPDATE) AS guard
		STRAIGHT_JOIN ` + mysqlSwaps + mysqlJoin + ` AND guard.unchanged = %[2]d`

	mysqlRead = `SELECT l.name, l.version, l.number, l.data, l.updated, l.expires FROM ` + mysqlKeys + mysqlJoin + `
		UNION ALL SELECT '', 0, 0, '', TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000, 0`

	duplicateKey = "1062"
)

var mysqlWrites = [actions]string{
	create: `INSERT INTO ordo_ledger SELECT ` + columns + ` FROM ` + mysqlSwaps,
	update: `UPDATE ` + mysqlGuarded + `
		SET l.version = s.version, l.number = s.number, l.data = s.data, l.updated = s.updated, l.expires = s.expires`,
	remove: `DELETE l FROM ` + mysqlGuarded,
}

func (m mysql) read(ctx context.Context, keys []string) ([]ledger.Record, error) {
	batch, _ := json.Marshal(keys) // strings always encode
	return sqlx.Query(ctx, m.db, fields, fmt.Sprintf(mysqlRead, batch))
}

func (m mysql) swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error) {
	var groups [actions][]int
	for i, swap := range swaps {
		groups[actionOf(swap)] = append(groups[actionOf(swap)], i)
	}
	applied := make([]bool, len(swaps))
	for action, group := range groups {
		for len(group) > 0 {
			done, err := m.writeAll(ctx, mysqlWrites[action], swaps, group)
			if err != nil {
				return nil, err
			}
			if done || len(group) == 1 {
				for _, i := range group {
					applied[i] = done
				}
				break
			}
			if group, err = m.withoutStale(ctx, swaps, group); err != nil {
				return nil, err
			}
		}
	}
	return applied, nil
}

// writeAll applies every swap at the group's positions, or none and reports false.
func (m mysql) writeAll(ctx context.Context, statement string, swaps []ledger.Swap, group []int) (bool, error) {
	rows := make([][7]any, len(group))
	for i, position := range group {
		r := swaps[position].New
		rows[i] = [...]any{r.Key, swaps[position].Old, r.Version, r.Number, r.Data, r.Updated, r.Expires}
	}
	batch, _ := json.Marshal(rows) // strings and integers always encode
	statement = fmt.Sprintf(statement, batch, len(group))

	var changed int64
	err := sqlx.Retry(ctx, func() (err error) {
		changed, err = sqlx.Changed(m.db.ExecContext(ctx, statement))
		return err
	})
	switch {
	case sqlx.IsMySQL(err, duplicateKey):
		return false, nil
	case err == nil && changed != 0 && changed != int64(len(group)):
		return false, fmt.Errorf("a write changed %d of its %d rows; is ordo_ledger an InnoDB table?", changed, len(group))
	}
	return changed != 0, err
}

// withoutStale returns the positions in the group whose swaps could still apply.
func (m mysql) withoutStale(ctx context.Context, swaps []ledger.Swap, group []int) ([]int, error) {
	keys := make([]string, len(group))
	for i, position := range group {
		keys[i] = swaps[position].New.Key
	}
	records, err := m.read(ctx, keys)
	if err != nil {
		return nil, err
	}
	versions := make(map[string]int64, len(records))
	for _, record := range records {
		versions[record.Key] = record.Version
	}
	var fresh []int
	for i, position := range group {
		if versions[keys[i]] == swaps[position].Old {
			fresh = append(fresh, position)
		}
	}
	return fresh, nil
}
