package batch

import (
	"context"
	"sync"
)

// Sharded is a [Batcher] for each shard, so that a server which hangs delays only the calls that it owns.
type Sharded[Req, Res any] []*Batcher[Req, Res]

// NewSharded starts the batchers. A trip concerns one shard.
func NewSharded[Req, Res any](shards, lanes, limit int, send func(ctx context.Context, shard int, calls []Call[Req, Res])) Sharded[Req, Res] {
	batchers := make(Sharded[Req, Res], shards)
	for shard := range batchers {
		batchers[shard] = New(lanes, limit, func(ctx context.Context, calls []Call[Req, Res]) { send(ctx, shard, calls) })
	}
	return batchers
}

// Close closes the batchers side by side.
func (s Sharded[Req, Res]) Close() {
	var closing sync.WaitGroup
	for _, b := range s {
		closing.Go(b.Close)
	}
	closing.Wait()
}
