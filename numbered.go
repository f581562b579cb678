package ordo

import (
	"context"
	"sync/atomic"

	"github.com/ordo/ordo/internal/definition"
)

// Numbered makes a function that computes max+1 safe to call from many
// processes. The result takes its numbers from the sequence, and calls next, as
// the counter's [Floor], only when the counter is cold. scope may be nil.
func Numbered[Req any](s *Sequence, scope func(Req) []string, next func(context.Context, Req) (int64, error)) func(context.Context, Req) (int64, error) {
	take := NumberedRange(s, scope, func(Req) int64 { return 1 }, next)
	return func(ctx context.Context, request Req) (int64, error) {
		numbers, err := take(ctx, request)
		return numbers.First, err
	}
}

// NumberedRange is [Numbered] for a request that needs count numbers.
func NumberedRange[Req any](s *Sequence, scope func(Req) []string, count func(Req) int64, next func(context.Context, Req) (int64, error)) func(context.Context, Req) (Range, error) {
	// Callers without the function must not start counters at 1. If the ledger
	// cannot be told so now, it is told before this function starts a counter.
	var recorded atomic.Bool
	record := func(ctx context.Context) (err error) {
		if !recorded.Load() {
			d := s.recorded
			d.NeedsFloor = true
			_, err = definition.Declare(ctx, s.client.ledger, d)
			recorded.Store(err == nil)
		}
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), declareTime)
	defer cancel()
	_ = record(ctx)

	return func(ctx context.Context, request Req) (Range, error) {
		view := *s
		view.floor = func(ctx context.Context, _ []string) (int64, error) {
			if err := record(ctx); err != nil {
				return 0, err
			}
			first, err := next(ctx, request)
			return max(first, NoFloor+1) - 1, err
		}
		var parts []string
		if scope != nil {
			parts = scope(request)
		}
		return view.Take(ctx, count(request), parts...)
	}
}
