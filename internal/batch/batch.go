// Package batch lets callers that arrive together share a round trip.
//
// A trip leaves at once if none is under way, with whoever has joined it by then.
// Otherwise it overlaps the others if trips are slow, and follows them if they
// are quick, because one large trip costs much less than two small ones.
package batch

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo/internal/errs"
)

// A Call is one request in a batch. The send function fills in Result or Err.
type Call[Req, Res any] struct {
	Request Req
	Result  Res
	Err     error
}

// A Batcher groups requests into trips. Trips on different lanes may overtake
// each other, so order holds only between a result and a later request.
type Batcher[Req, Res any] struct {
	send   func(context.Context, []Call[Req, Res])
	limit  int
	cancel context.CancelFunc
	lanes  sync.WaitGroup
	spare  sync.Pool // of trips whose results have been read

	mu       sync.Mutex
	queued   sync.Cond
	queue    []*trip[Req, Res] // the trips that no lane has claimed
	open     *trip[Req, Res]   // the trip that a new request joins, if any
	lastSize int
	sending  int
	fastest  time.Duration // of the recent trips; the others may have waited for a CPU
	overtake *time.Timer   // frees a trip that follows one which has stalled
	closed   bool
}

type trip[Req, Res any] struct {
	calls     []Call[Req, Res]
	withdrawn []int // positions of the calls whose callers left before departure
	departed  bool
	waiters   int32
	unread    atomic.Int32 // waiters that leave subtract one, and the trip's end adds them all
	done      chan struct{}
}

const (
	quickTime = 150 * time.Microsecond
	stallTime = 2 * time.Millisecond
)

// New starts a Batcher with at most lanes trips under way, of at most limit calls each.
func New[Req, Res any](lanes, limit int, send func(context.Context, []Call[Req, Res])) *Batcher[Req, Res] {
	ctx, cancel := context.WithCancel(context.Background())
	b := &Batcher[Req, Res]{send: send, limit: limit, cancel: cancel}
	b.queued.L = &b.mu
	b.overtake = time.AfterFunc(stallTime, b.queued.Broadcast)
	for range lanes {
		b.lanes.Go(func() {
			for t := b.depart(); t != nil; t = b.depart() {
				b.travel(ctx, t)
			}
		})
	}
	return b
}

// Do sends the request and waits for its result, or for ctx to end. A request
// that is already on its way then still takes effect.
func (b *Batcher[Req, Res]) Do(ctx context.Context, request Req) (none Res, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	p := b.Submit(request)
	if p.trip != nil {
		defer b.leave(p.trip, -1)
	}
	return p.Wait(ctx)
}

// Pending is a submitted request.
type Pending[Req, Res any] struct {
	batcher  *Batcher[Req, Res]
	trip     *trip[Req, Res] // nil if the batcher was closed
	position int
}

// Submit queues the request and returns at once.
func (b *Batcher[Req, Res]) Submit(request Req) Pending[Req, Res] { return b.join(request, 1) }

// Post queues a request whose result only the send function needs.
func (b *Batcher[Req, Res]) Post(request Req) { b.join(request, 0) }

func (b *Batcher[Req, Res]) join(request Req, waiters int32) Pending[Req, Res] {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return Pending[Req, Res]{}
	}
	if b.open == nil || len(b.open.calls) == b.limit {
		if b.open, _ = b.spare.Get().(*trip[Req, Res]); b.open == nil {
			b.open = &trip[Req, Res]{calls: make([]Call[Req, Res], 0, b.lastSize)}
		}
		b.open.done = make(chan struct{})
		b.queue = append(b.queue, b.open)
		if b.sending > 0 && b.fastest < quickTime {
			b.overtake.Reset(stallTime)
		} else {
			b.queued.Signal()
		}
	}
	b.open.calls = append(b.open.calls, Call[Req, Res]{Request: request})
	b.open.waiters += waiters
	return Pending[Req, Res]{b, b.open, len(b.open.calls) - 1}
}

// Wait returns the result. If ctx ends first, the request is withdrawn unless it has left.
func (p Pending[Req, Res]) Wait(ctx context.Context) (none Res, err error) {
	if p.trip == nil {
		return none, errs.ErrClosed
	}
	if cancelled := ctx.Done(); cancelled == nil {
		<-p.trip.done // a plain receive costs half as much as a select
	} else {
		select {
		case <-p.trip.done:
		case <-cancelled:
			p.withdraw()
			return none, ctx.Err()
		}
	}
	call := &p.trip.calls[p.position]
	return call.Result, call.Err
}

func (p Pending[Req, Res]) withdraw() {
	p.batcher.mu.Lock()
	defer p.batcher.mu.Unlock()
	if !p.trip.departed {
		p.trip.withdrawn = append(p.trip.withdrawn, p.position)
	}
}

// depart waits for a trip and closes it to newcomers. It returns nil after Close.
func (b *Batcher[Req, Res]) depart() *trip[Req, Res] {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.queue) == 0 {
		if b.closed {
			return nil
		}
		b.queued.Wait()
	}
	t := b.queue[0]
	b.queue = slices.Delete(b.queue, 0, 1)
	if b.sending++; b.lastSize > 1 || b.sending > 1 {
		// The callers that the last trip woke are about to ask again. Let them run first.
		b.mu.Unlock()
		runtime.Gosched()
		b.mu.Lock()
	}
	if b.open == t {
		b.open = nil
	}
	t.departed = true
	b.lastSize = len(t.calls)
	return t
}

func (b *Batcher[Req, Res]) travel(ctx context.Context, t *trip[Req, Res]) {
	began := time.Now()
	if len(t.withdrawn) == 0 {
		b.send(ctx, t.calls)
	} else {
		b.sendRemaining(ctx, t)
	}
	b.mu.Lock()
	b.sending--
	b.fastest = min(time.Since(began), b.fastest+quickTime/16)
	b.mu.Unlock()
	close(t.done)
	b.leave(t, t.waiters)
}

// leave recycles a trip once it has ended and its last waiter has gone. Whoever
// holds a [Pending] may wait again, and so never leaves.
func (b *Batcher[Req, Res]) leave(t *trip[Req, Res], unread int32) {
	if t.unread.Add(unread) == 0 {
		clear(t.calls)
		*t = trip[Req, Res]{calls: t.calls[:0]}
		b.spare.Put(t)
	}
}

func (b *Batcher[Req, Res]) sendRemaining(ctx context.Context, t *trip[Req, Res]) {
	slices.Sort(t.withdrawn)
	var positions []int
	var calls []Call[Req, Res]
	for i, call := range t.calls {
		if _, gone := slices.BinarySearch(t.withdrawn, i); !gone {
			positions, calls = append(positions, i), append(calls, call)
		}
	}
	if len(calls) > 0 {
		b.send(ctx, calls)
	}
	for i, position := range positions {
		t.calls[position] = calls[i]
	}
}

// drainTime is how long Close lets queued trips run before it cancels them.
const drainTime = 2 * time.Second

// Close refuses new requests and returns when the queued ones have their results.
func (b *Batcher[Req, Res]) Close() {
	b.mu.Lock()
	b.closed = true
	b.overtake.Stop()
	b.queued.Broadcast()
	b.mu.Unlock()
	defer b.cancel()
	defer time.AfterFunc(drainTime, b.cancel).Stop()
	b.lanes.Wait()
}
