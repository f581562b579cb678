package numbers_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
)

// A recorder keeps a copy of each script call, as a network that delivers one late would.
type recorder struct {
	mu    sync.Mutex
	calls [][]any
}

func (*recorder) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*recorder) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (r *recorder) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		args := slices.Clone(cmd.Args())
		for i, arg := range args {
			if text, is := arg.(*string); is {
				args[i] = *text
			}
		}
		r.mu.Lock()
		if strings.HasPrefix(cmd.Name(), "eval") {
			r.calls = append(r.calls, args)
		}
		r.mu.Unlock()
		return next(ctx, cmd)
	}
}

func TestAWholeRefillThatArrivesAgainRepeatsNothing(t *testing.T) {
	t.Parallel()
	f, ctx, wire := cachedFleet(t), t.Context(), &recorder{}
	lines := must(f.client(func(c *ordo.Config) { c.Redis.AddHook(wire) }).Sequence("line", ordo.SequenceOptions{}))
	must(lines.Take(ctx, 2))
	wire.calls = nil
	last := must(lines.Next(ctx)) // a take, a claim and an install of six numbers
	refill := wire.calls
	for range 5 {
		last = must(lines.Next(ctx))
	}
	for _, call := range refill {
		check(f.redis.Client().Do(ctx, call...).Err())
	}
	above(t, must(lines.Next(ctx)), last)
}
