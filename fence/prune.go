package fence

import (
	"context"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/sqlx"
)

const prunePage = 500

// Prune deletes the rows of locks that have not been granted for the given age,
// and returns how many. It first raises the watermark, below which every token is
// refused from then on. So choose an age well above the longest hold, such as a week.
func (f *Fence) Prune(ctx context.Context, age time.Duration) (pruned int64, err error) {
	if age <= 0 {
		return 0, errs.Invalid("the age of the fence rows to prune is %v; it must be longer than the longest hold", age)
	}
	pruned, err = f.prune(ctx, time.Now().Add(-age).UnixMicro())
	return pruned, errs.Unavailable(string(f.dialect), err)
}

func (f *Fence) prune(ctx context.Context, before int64) (pruned int64, err error) {
	// Just above a token that was really issued, so that no wrong clock here can refuse the tokens to come.
	marks, err := sqlx.Query(ctx, f.db, column[int64], f.dialect.Bind("SELECT COALESCE(MAX(token), 0) + 1 FROM ordo_fence WHERE token < ?"), before)
	if err != nil {
		return 0, err
	}
	mark := marks[0]
	if _, err := f.exec(ctx, "UPDATE ordo_fence_watermark SET token = ? WHERE id = 1 AND token < ?", mark, mark); err != nil {
		return 0, err
	}
	// By key and in pages: one DELETE would lock every row that InnoDB looks at.
	for after := ""; ; {
		page, err := sqlx.Query(ctx, f.db, column[string],
			f.dialect.Bind("SELECT resource FROM ordo_fence WHERE resource > ? AND token < ? ORDER BY resource LIMIT ?"), after, mark, prunePage)
		if err != nil || len(page) == 0 {
			return pruned, err
		}
		args := []any{mark}
		for _, resource := range page {
			args, after = append(args, resource), resource
		}
		deleted, err := f.exec(ctx, "DELETE FROM ordo_fence WHERE token < ? AND resource IN (?"+strings.Repeat(", ?", len(page)-1)+")", args...)
		if pruned += deleted; err != nil {
			return pruned, err
		}
	}
}

func column[T any](value *T) []any { return []any{value} }

func (f *Fence) exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = sqlx.Retry(ctx, func() error {
		result, err := f.db.ExecContext(ctx, f.dialect.Bind(query), args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed, err
}
