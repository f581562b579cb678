package lock

import (
	"context"
	"crypto/rand"
	"log/slog"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/ordo/ordo/internal/batch"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// Config is what an [Engine] works with. It needs Redis or a Ledger.
type Config struct {
	Namespace               string
	Redis                   *redisx.Conn
	Ledger                  *ledger.Store
	AcceptUnnoticedFailover bool
	Logger                  *slog.Logger
	Observer                Observer // nil for none
}

// An Observer hears what an [Engine] does.
type Observer interface {
	Waited(name string, took time.Duration, err error)
	Held(name string, took time.Duration, lost error)
	RedisLost()
}

// An Engine runs the locks of one namespace. It starts nothing until one is used.
type Engine struct {
	Config
	store   store
	process string // the first half of its ids
	who     string

	mu          sync.Mutex
	trips       batch.Sharded[request, answer]
	lines       map[lineKey]*line
	claims      map[id]*claim // all that may have an entry in the store
	clock       clock
	pausedUntil moment // the end of the last grace period that was reported
	deafen      context.CancelFunc
	listener    sync.WaitGroup
	drained     chan struct{} // made by Close, and closed when no claim is left
}

// New returns an engine, with no I/O.
func New(config Config) *Engine {
	e := &Engine{
		Config: config, process: rand.Text()[:processSize], who: describe(""),
		lines: map[lineKey]*line{}, claims: map[id]*claim{},
	}
	if e.Redis != nil {
		e.store = newRedisStore(e)
	} else {
		e.store = &ledgerStore{ledger: e.Ledger, wake: e.wake}
	}
	return e
}

// Check refuses stores on which a lock would not cover everyone who shares them.
func (e *Engine) Check() error {
	if e.Redis == nil && !e.Ledger.Info().Local {
		return errs.Invalid("locks need Redis when the ledger is %s; without Redis they work only on the embedded SQLite ledger, for the processes of one machine", e.Ledger.Info().Kind)
	}
	return nil
}

const (
	lanes     = 4
	tripLimit = 1024 // Lua cannot unpack many more fields at once
)

// run starts the engine if this is its first use. The caller has the mutex.
func (e *Engine) run() error {
	if e.closed() {
		return errs.ErrClosed
	}
	if e.trips == nil {
		e.trips = batch.NewSharded(e.store.shards(), lanes, tripLimit, e.send)
		e.clock.armed = never
		e.clock.timer = time.AfterFunc(never, func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.clock.ring()
		})
	}
	return nil
}

func (e *Engine) closed() bool { return e.drained != nil }

// listen subscribes to wake-up messages, the first time that anybody has to wait.
func (e *Engine) listen() {
	if e.deafen == nil {
		var ctx context.Context
		ctx, e.deafen = context.WithCancel(context.Background())
		e.listener.Go(func() { e.store.listen(ctx) })
	}
}

func (e *Engine) newID() (id id) {
	copy(id[:], e.process)
	le.PutUint64(id[processSize:], mathrand.Uint64())
	return id
}

func (e *Engine) tripsOf(lock string) *batch.Batcher[request, answer] {
	return e.trips[e.store.shardOf(lock)]
}

func (e *Engine) send(ctx context.Context, shard int, calls []call) {
	e.store.send(ctx, shard, calls)
	e.mu.Lock()
	defer e.mu.Unlock()
	now := now()
	for i := range calls {
		if c := &calls[i]; c.Request.claim != nil {
			c.Request.claim.hear(c, now)
		}
	}
}

func (e *Engine) wake(entry entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.claims[entry.id]; c != nil {
		c.hearCall(&entry, now())
	}
}

// notePause reports a grace period once, however many shards and callers meet it.
func (e *Engine) notePause(left time.Duration) {
	e.mu.Lock()
	now := now()
	known := now+left < e.pausedUntil
	if !known {
		e.pausedUntil = now + left + time.Second
	}
	e.mu.Unlock()
	if known {
		return
	}
	e.Logger.Warn("ordo: Redis has just started, lost data or changed its history; no lock is granted until any forgotten holder has stopped",
		"wait", left.Round(time.Millisecond))
	if e.Observer != nil {
		e.Observer.RedisLost()
	}
}

var errClosedWhileHeld = errs.New(errs.ErrLost, "the lock was given up: %w", errs.ErrClosed)

// Close ends every hold and wait, and gives their entries back: that of a hold
// when it is released, or its margin is over. Detached grants stay.
func (e *Engine) Close() {
	e.mu.Lock()
	e.drained = make(chan struct{})
	for _, c := range e.claims {
		c.line.failAll(errs.ErrClosed)
	}
	for _, c := range e.claims {
		c.lose(errClosedWhileHeld, now())
	}
	started, idle := e.trips != nil, len(e.claims) == 0
	e.mu.Unlock()
	if !started {
		return
	}
	if !idle {
		select {
		case <-e.drained:
		case <-time.After(margin(grace) + e.store.patience()):
		}
	}
	e.trips.Close()

	e.mu.Lock()
	for _, c := range e.claims {
		c.forget()
	}
	e.clock.timer.Stop()
	deafen := e.deafen
	e.mu.Unlock()
	if deafen != nil {
		deafen()
		e.listener.Wait()
	}
}
