package ordo

import (
	"context"
	"time"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/redisx"
)

// Status is the health of a client's stores.
type Status struct {
	// RedisErr and LedgerErr are nil if the store answered, or the client has none.
	RedisErr, LedgerErr error
	// Cached reports whether numbers come through Redis, and not straight from the ledger.
	Cached bool
	// Restored is when the ledger was last seen to be behind what it had confirmed.
	// [Config.Rebind] clears it.
	Restored time.Time
}

// Status asks both stores, and returns when they have answered or ctx has ended.
func (c *Client) Status(ctx context.Context) (status Status) {
	pong := make(chan error, 1)
	if c.redis == nil {
		pong <- nil
	} else {
		// By default go-redis ignores the context's deadline.
		go func(ctx context.Context) { pong <- c.redis.Client.Ping(ctx).Err() }(ctx)
	}
	if c.counters != nil {
		var namespace counter.Namespace
		namespace, status.LedgerErr = c.counters.Namespace(ctx)
		status.Cached, status.Restored = namespace.Mode == counter.Cached, namespace.Restored
	}
	if len(pong) > 0 {
		ctx = context.WithoutCancel(ctx) // a silent ledger has used up the time, and Redis has answered
	}
	select {
	case err := <-pong:
		status.RedisErr = redisx.Error(err)
	case <-ctx.Done():
		status.RedisErr = redisx.Error(ctx.Err())
	}
	return status
}
