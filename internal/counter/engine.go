package counter

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// Config is what an [Engine] works with. Only Redis may be left out.
type Config struct {
	Ledger   *ledger.Store
	Redis    *redisx.Conn
	IdleTime time.Duration
	Rebind   bool
	Logger   *slog.Logger
	Observer Observer
}

// An Observer hears what an [Engine] does.
type Observer interface {
	Refilled(name string, count int64, took time.Duration)
	Skipped(name string, count int64)
	RedisLost()
	LedgerRestored()
}

// Rules are what the counters of one sequence have in common.
type Rules struct {
	Name     string
	Base     int64 // a new counter's first number is Base+1
	Max      int64
	Fallback bool // serve from the ledger while Redis is down
	// Expiring counters live in the ledger alone, which is where their deadline must be kept.
	Expiring bool
	// Deadline, if set, gives the counter's new deadline from the ledger's time.
	Deadline func(now time.Time) time.Time
	// CheckFloorless returns an error if a caller with no floor may not start a counter.
	CheckFloorless func(context.Context) error
}

// A Floor reports the highest number that the application already uses. It is
// only ever called on the caller's goroutine, so it may use the caller's transaction.
type Floor func(context.Context) (int64, error)

// An Engine runs the counters of one namespace.
type Engine struct {
	Config
	windows *windows // nil without Redis
	blocks  sync.Map // key -> *blockSlot

	direct    atomic.Bool // the whole namespace is served from the ledger
	bound     atomic.Bool // Open has succeeded, so a shard with no binding has been lost
	binding   singleflight.Group
	downUntil atomic.Int64 // sequences with a fallback leave Redis alone until then (Unix nanoseconds)
	restored  chan struct{}

	life    context.Context // of the work that outlives its caller
	end     context.CancelFunc
	closing chan struct{}
	mu      sync.Mutex // orders work.Go before the closing of closing
	work    sync.WaitGroup
}

// Open checks the stores against what the namespace records, and starts the upkeep.
func Open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{Config: config, restored: make(chan struct{}, 1), closing: make(chan struct{})}
	e.life, e.end = context.WithCancel(context.Background())
	if e.Redis != nil {
		e.windows = newWindows(e.Redis, e.Ledger.Info().ID, e.redisLost)
	}
	due, err := detach(ctx, e, func(ctx context.Context) (bool, error) { return e.bind(ctx, e.Rebind) })
	if err != nil {
		e.end()
		e.Close()
		return nil, err
	}
	e.bound.Store(true)
	e.spawn(func(ctx context.Context) { e.upkeep(ctx, due) })
	return e, nil
}

// closeTime is how long Close waits for the refills under way, whose windows would otherwise be skipped.
const closeTime = 3 * time.Second

// Close finishes the work under way.
func (e *Engine) Close() {
	e.mu.Lock()
	close(e.closing)
	e.mu.Unlock()
	finished := make(chan struct{})
	go func() { e.work.Wait(); close(finished) }()
	select {
	case <-finished:
	case <-e.life.Done():
	case <-time.After(closeTime):
	}
	e.end()
	if e.windows != nil {
		e.windows.close()
	}
}

// spawn runs work in the background, and reports false if the engine is closing.
func (e *Engine) spawn(work func(context.Context)) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-e.closing:
		return false
	default:
		e.work.Go(func() { work(e.life) })
		return true
	}
}

// detach runs work to its end, even if the caller stops waiting for it.
func detach[T any](ctx context.Context, e *Engine, work func(context.Context) (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	if !e.spawn(func(ctx context.Context) {
		var err error
		result, err = work(ctx)
		done <- err
	}) {
		return none, errs.ErrClosed
	}
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (e *Engine) redisLost() {
	e.Logger.Warn("ordo: Redis has lost data or changed its history; counters continue from the ledger")
	e.Observer.RedisLost()
}

func (e *Engine) skipped(name string, count int64) {
	if count > 0 {
		e.Observer.Skipped(name, count)
	}
}

// recordKey is where the ledger keeps a counter.
func recordKey(key string) string { return recordPrefix + key }

const recordPrefix = "counter/"
