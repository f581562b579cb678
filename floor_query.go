package ordo

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/ordo/ordo/internal/errs"
)

// QueryFloor makes a [Floor] from a query for one number, where NULL or no row
// means that there is none yet. It runs in the transaction given to [WithTx], or else on db.
//
// params say what is bound to the query's placeholders, in order. Without them, the scope's parts are.
//
//	a scope part's name   its value
//	@tenant               the tenant
//	@period               the period's label
//	@from, @to            the period's start, and the next one's
//	@like                 a LIKE pattern that the period's printed numbers match
func QueryFloor(db Querier, query string, params ...string) Floor {
	return func(ctx context.Context, scope []string) (int64, error) {
		return queryOne(ctx, db, query, params, scope, int64(NoFloor))
	}
}

// QueryTextFloor is [QueryFloor] for a query that returns the highest printed number.
// If the numbers differ in width, order them by length first, since "9" sorts above "10".
func QueryTextFloor(db Querier, query string, params ...string) TextFloor {
	return func(ctx context.Context, scope []string, _ string) (string, error) {
		return queryOne(ctx, db, query, params, scope, "")
	}
}

func queryOne[T any](ctx context.Context, db Querier, query string, params, scope []string, none T) (T, error) {
	args, err := floorArgs(ctx, params, scope)
	if err != nil {
		return none, err
	}
	var value sql.Null[T]
	err = cmp.Or(txFrom(ctx), db).QueryRowContext(ctx, query, args...).Scan(&value)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return none, nil
	case err != nil || !value.Valid:
		return none, err
	}
	return value.V, nil
}

func floorArgs(ctx context.Context, params, scope []string) (args []any, _ error) {
	if len(params) == 0 {
		for _, part := range scope {
			args = append(args, part)
		}
	}
	call := floorCallOf(ctx)
	for _, param := range params {
		periodic := call.period.Label != ""
		switch part := slices.Index(call.names, param); {
		case part >= 0:
			args = append(args, scope[part])
		case param == "@tenant" && Tenant(ctx) != "":
			args = append(args, Tenant(ctx))
		case param == "@period" && periodic:
			args = append(args, call.period.Label)
		case param == "@from" && periodic:
			args = append(args, call.period.Start)
		case param == "@to" && periodic:
			args = append(args, call.period.End)
		case param == "@like":
			args = append(args, call.stamp.PeriodLike(scope))
		default:
			return nil, errs.Invalid("this counter has no %q to bind; use a scope part %q, @like, @tenant if it has one, or @period, @from or @to if it restarts", param, call.names)
		}
	}
	return args, nil
}
