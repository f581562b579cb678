// Package locks_test tests locks from outside, on real servers.
package locks_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/testenv"
)

func TestMain(m *testing.M) {
	// Most of these tests sit out a grace period or a lease.
	check(flag.Set("test.parallel", "32"))
	os.Exit(testenv.Main(m))
}

const grace = 5 * time.Second

var (
	quiet   = slog.New(slog.DiscardHandler)
	patient = ordo.LockOptions{Wait: time.Minute}
	noWait  = ordo.LockOptions{Wait: ordo.NoWait}
)

// A fleet is the store that several clients share. Each client stands for a process.
type fleet struct {
	*testing.T
	redis  *testenv.Redis // nil on the embedded ledger
	dir    string
	ledger *embedded.Ledger // in dir, once a client has needed it
}

// redisFleet has a Redis of its own, which is past its first grace period.
func redisFleet(t *testing.T) *fleet {
	t.Helper()
	f := &fleet{T: t, redis: testenv.StartRedis(t)}
	check(f.lock(patient).Do(t.Context(), "warm-up", nothing))
	// Redis counts its uptime in whole seconds, so another namespace may have to wait for one more.
	client := f.redis.Client()
	testenv.Eventually(t, "the uptime to pass the grace period", func() bool {
		return must(strconv.Atoi(client.InfoMap(t.Context(), "server").Item("Server", "uptime_in_seconds"))) > int(grace.Seconds())
	})
	return f
}

// A suite is named tests that need no fault in the store.
type suite map[string]func(*fleet)

// onBothStores runs each test on Redis, in a namespace of its own, and on an embedded ledger.
func (s suite) onBothStores(t *testing.T) {
	t.Parallel()
	server := redisFleet(t).redis
	for name, test := range s {
		t.Run(name+"/redis", func(t *testing.T) {
			t.Parallel()
			test(&fleet{T: t, redis: server})
		})
		t.Run(name+"/embedded", func(t *testing.T) {
			t.Parallel()
			embeddedSlots <- struct{}{}
			defer func() { <-embeddedSlots }()
			test(&fleet{T: t, dir: t.TempDir()})
		})
	}
}

// SQLite is slow under the race detector, and too many at once would starve each other's renewals.
var embeddedSlots = make(chan struct{}, 4)

func (f *fleet) namespace() string { return f.Name()[max(len(f.Name())-64, 0):] }

// open fills in the fleet's store, unless the config names a Redis client.
func (f *fleet) open(config ordo.Config) *ordo.Client {
	f.Helper()
	if f.dir != "" {
		if f.ledger == nil {
			f.ledger = must(embedded.Open(f.Context(), f.dir))
			f.Cleanup(func() { f.ledger.Close() })
		}
		config.Ledger = f.ledger
	}
	if config.Redis == nil && f.redis != nil {
		config.Redis = f.redis.Client()
	}
	if config.Namespace = f.namespace(); config.Logger == nil {
		config.Logger = quiet
	}
	c := must(ordo.Open(f.Context(), config))
	f.Cleanup(func() { c.Close() })
	return c
}

// lock declares the lock "fund" on a new client.
func (f *fleet) lock(options ordo.LockOptions) *ordo.Lock {
	f.Helper()
	return must(f.open(ordo.Config{}).Lock("fund", options))
}

// lockVia is lock for a client with its own way to Redis.
func (f *fleet) lockVia(client redis.UniversalClient, options ordo.LockOptions) *ordo.Lock {
	f.Helper()
	return must(f.open(ordo.Config{Redis: client}).Lock("fund", options))
}

func (f *fleet) dial(options *redis.Options) *redis.Client {
	client := redis.NewClient(options)
	f.Cleanup(func() { client.Close() })
	return client
}

// proxied returns a lock that reaches Redis through a proxy, on a connection that is already open.
func (f *fleet) proxied(options ordo.LockOptions) (*ordo.Lock, *testenv.Proxy) {
	f.Helper()
	proxy := testenv.StartProxy(f, f.redis.Addr())
	l := f.lockVia(f.dial(&redis.Options{Addr: proxy.Addr()}), options)
	testenv.Eventually(f, "a first lock", func() bool { return l.Do(f.Context(), "warm-up", nothing) == nil })
	return l, proxy
}

// awaitQueue waits until the store's locks have so many holders and waiters in all.
func (f *fleet) awaitQueue(holders, waiters int) {
	f.Helper()
	c := f.open(ordo.Config{})
	testenv.Eventually(f, "the expected holders and waiters", func() bool {
		h, w := 0, 0
		for _, state := range list(f.Context(), c) {
			h, w = h+len(state.Holders), w+len(state.Waiters)
		}
		return h == holders && w == waiters
	})
}

func list(ctx context.Context, c *ordo.Client) []ordo.LockState {
	states, _, err := c.Locks(ctx, ordo.LockFilter{})
	check(err)
	return states
}

func (f *fleet) wantErr(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

// async starts work, and returns a function that waits for its result.
func async(work func() error) func() error {
	result := make(chan error, 1)
	go func() { result <- work() }()
	return sync.OnceValue(func() error { return <-result })
}

// together runs n workers at once.
func together(n int, work func(i int) error) error {
	failures := make([]error, n)
	var workers sync.WaitGroup
	for i := range n {
		workers.Go(func() { failures[i] = work(i) })
	}
	workers.Wait()
	return cmp.Or(failures...)
}

func nothing(context.Context) error { return nil }

// after returns a body that fails unless the earlier hold's context has ended, and its token is lower.
func after(earlier *ordo.Hold) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-earlier.Context().Done():
		default:
			return errors.New("entered while the earlier holder's context was live")
		}
		if ordo.Token(ctx) <= ordo.Token(earlier.Context()) {
			return errors.New("the token did not rise")
		}
		return nil
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
