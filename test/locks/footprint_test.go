package locks_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func heap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// In a process of its own, where no other test's goroutines and memory are counted.
var footprint = testenv.NewRole("footprint", func(addr string) error {
	const keys, held, callers = 5000, 2000, 50
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: addr})
	hook := new(scriptHook)
	client.AddHook(hook)
	check(client.Ping(ctx).Err())
	others, idle := goleak.IgnoreCurrent(), runtime.NumGoroutine()
	c := must(ordo.Open(ctx, ordo.Config{Redis: client, Logger: quiet}))
	l := must(c.Lock("fund", patient))
	if n := runtime.NumGoroutine(); n > idle {
		return fmt.Errorf("a client that has not locked yet runs %d goroutines", n-idle)
	}

	each := func(n int, work func(i int) error) {
		check(together(callers, func(caller int) (err error) {
			for i := caller; i < n && err == nil; i += callers {
				err = work(i)
			}
			return err
		}))
	}
	each(1000, func(i int) error { return l.Do(ctx, strconv.Itoa(i), nothing) })
	before := heap()
	each(keys, func(i int) error { return l.Do(ctx, strconv.Itoa(i), nothing) })
	if grown := heap() - before; grown > 100*keys {
		return fmt.Errorf("%d released keys left %d bytes", keys, grown)
	}

	holds := make([]*ordo.Hold, held)
	each(held, func(i int) (err error) { holds[i], err = l.Acquire(ctx, strconv.Itoa(i)); return err })
	hook.calls.Store(0)
	size := heap()
	for range 4 { // past the first renewal, whose trips take memory only while they last
		time.Sleep(600 * time.Millisecond)
		size = min(size, heap())
	}
	if size, goroutines, trips := (size-before)/held, runtime.NumGoroutine()-idle, hook.calls.Load(); size > 1024 || goroutines > 20 || trips == 0 || trips > held/4 {
		return fmt.Errorf("%d holds took %d bytes each, %d goroutines, and %d round trips to renew", held, size, goroutines, trips)
	}
	each(held, func(i int) error { return holds[i].Release() })

	check(c.Close())
	if n := fields(ctx, client); n != 1 {
		return fmt.Errorf("Redis is left with %d fields", n)
	}
	return goleak.Find(others)
})

func TestNothingIsLeftBehind(t *testing.T) {
	t.Parallel()
	child := footprint.Start(t, testenv.StartRedis(t).Addr())
	if err := child.Wait(); err != nil {
		t.Fatal(err, child.Stderr())
	}
}
