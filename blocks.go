package ordo

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/ordo/ordo/internal/counter"
)

// A Bound is a sequence with its tenant and scope filled in.
type Bound struct {
	block    atomic.Pointer[counter.Block] // only where every call would find the same one
	sequence *Sequence
	tenant   string
	scope    []string
}

// Bind fixes the tenant and the scope. With [SequenceOptions.Block] and no
// period, the result's Next costs little more than an atomic add.
func (s *Sequence) Bind(ctx context.Context, scope ...string) (*Bound, error) {
	t, err := s.target(ctx, scope)
	if err != nil {
		return nil, err
	}
	b := &Bound{sequence: s, tenant: t.tenant, scope: slices.Clone(scope)}
	b.block.Store(&counter.Block{})
	return b, nil
}

// Next is [Sequence.Next].
func (b *Bound) Next(ctx context.Context) (int64, error) {
	if value, ok := b.block.Load().Next(); ok {
		return b.sequence.numbers.Align(value), nil
	}
	s := b.sequence
	if b.tenant != "" {
		ctx = WithTenant(ctx, b.tenant)
	}
	if s.options.Block == 0 || !s.timeless || s.call != nil || s.client.config.Observe != nil {
		return s.Next(ctx, b.scope...)
	}
	t, err := s.target(ctx, b.scope)
	if err != nil {
		return 0, err
	}
	value, block, err := s.takeFromBlock(ctx, &t, b.scope)
	if err != nil {
		return 0, s.explain(err, 1)
	}
	b.block.Store(block)
	return s.numbers.Align(value), nil
}

func (s *Sequence) takeFromBlock(ctx context.Context, t *target, scope []string) (int64, *counter.Block, error) {
	var floor counter.Floor
	if s.hasFloor() {
		floor = func(ctx context.Context) (int64, error) { return s.readFloor(ctx, t, scope) }
	}
	for {
		block, err := s.client.counters.Block(ctx, t.rules, t.key, s.options.Block, s.options.Step, floor)
		if err != nil {
			return 0, nil, err
		}
		if value, ok := block.Next(); ok {
			return value, block, nil
		}
	}
}
