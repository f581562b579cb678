package counter

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/ordo/ordo/internal/errs"
)

// A Block is numbers that one process has taken and hands out from memory.
type Block struct {
	used              atomic.Int64
	start, size, step int64
}

// Next returns the end of the block's next step, or false if it is used up.
func (b *Block) Next() (int64, bool) {
	i := b.used.Add(1)
	return b.start + i*b.step, i <= b.size
}

func (b *Block) usedUp() bool { return b.used.Load() >= b.size }

// A blockSlot is one counter's blocks in this process.
type blockSlot struct {
	current atomic.Pointer[Block]
	dropped atomic.Bool
	turn    chan struct{} // held while current is replaced; guards ahead
	ahead   chan *Block   // gives the block that is being fetched, or nil if that failed

	// What the last check for idleness saw.
	seen     *Block
	seenUsed int64
}

// Block returns a block of the counter that had numbers left a moment ago. A new one has size steps.
func (e *Engine) Block(ctx context.Context, rules *Rules, key string, size, step int64, floor Floor) (*Block, error) {
	found, ok := e.blocks.Load(key)
	if !ok {
		fresh := &blockSlot{turn: make(chan struct{}, 1)}
		fresh.current.Store(&Block{})
		found, _ = e.blocks.LoadOrStore(key, fresh)
	}
	slot, _ := found.(*blockSlot)
	if block := slot.current.Load(); !block.usedUp() {
		return block, nil
	}
	select {
	case slot.turn <- struct{}{}:
		defer func() { <-slot.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	previous := slot.current.Load()
	if !previous.usedUp() {
		return previous, nil
	}

	var block *Block
	if slot.ahead != nil {
		select {
		case block = <-slot.ahead:
			slot.ahead = nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if block == nil {
		var err error
		if block, err = e.takeBlock(ctx, rules, key, size, step, floor); err != nil {
			return nil, err
		}
	}
	slot.current.Store(block)
	if slot.dropped.Load() {
		block.used.Store(block.size) // it may be from before a move
	} else if previous.size > 0 { // a counter that never finishes its first block is not worth a second
		slot.ahead = e.fetchBlock(rules, key, size, step, floor != nil)
	}
	return block, nil
}

// takeBlock settles for a smaller block near the maximum.
func (e *Engine) takeBlock(ctx context.Context, rules *Rules, key string, size, step int64, floor Floor) (*Block, error) {
	for {
		last, err := e.Take(ctx, rules, key, size*step, floor)
		if err == nil {
			return &Block{start: last - size*step, size: size, step: step}, nil
		}
		if size /= 2; size == 0 || !errors.Is(err, errs.ErrExhausted) {
			return nil, err
		}
	}
}

func (e *Engine) fetchBlock(rules *Rules, key string, size, step int64, hasFloor bool) chan *Block {
	var floor Floor
	if hasFloor {
		// The floor needs a caller's context, so a cold counter is left to the next caller.
		floor = func(context.Context) (int64, error) { return 0, errNotFloored }
	}
	ahead := make(chan *Block, 1)
	if !e.spawn(func(ctx context.Context) {
		block, _ := e.takeBlock(ctx, rules, key, size, step, floor)
		ahead <- block
	}) {
		return nil
	}
	return ahead
}

// dropBlocks throws away what this process holds of the counter.
func (e *Engine) dropBlocks(key string) {
	if found, ok := e.blocks.LoadAndDelete(key); ok {
		slot, _ := found.(*blockSlot)
		slot.dropped.Store(true)
		block := slot.current.Load()
		block.used.Store(block.size)
	}
}

// dropIdleBlocks drops the blocks that gave no number since its last call.
func (e *Engine) dropIdleBlocks() {
	for found, value := range e.blocks.Range {
		key, _ := found.(string)
		slot, _ := value.(*blockSlot)
		block := slot.current.Load()
		if used := block.used.Load(); block != slot.seen || used != slot.seenUsed {
			slot.seen, slot.seenUsed = block, used
		} else {
			e.dropBlocks(key)
		}
	}
}
