package numbers_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func counting(kind ordo.EventKind, count *atomic.Int64) func(*ordo.Config) {
	return func(c *ordo.Config) {
		c.Observe = func(e ordo.Event) {
			if e.Kind == kind {
				count.Add(1)
			}
		}
	}
}

func shortly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// recovered returns the first number that the sequence gives again.
func recovered(t *testing.T, lines *ordo.Sequence) (n int64) {
	testenv.Eventually(t, "a number", func() bool {
		var err error
		n, err = lines.Next(t.Context())
		return err == nil
	})
	return n
}

func TestAnOldSnapshotIsNotReplayed(t *testing.T) {
	t.Parallel()
	f, ctx := cachedFleet(t), t.Context()
	var losses atomic.Int64
	lines := must(f.client(counting(ordo.EventRedisLoss, &losses)).Sequence("line", ordo.SequenceOptions{}))
	for range 100 {
		must(lines.Next(ctx))
	}
	check(f.redis.Client().Save(ctx).Err())
	equal(t, must(lines.Take(ctx, 5)).Last, 105)
	f.redis.Restart()
	equal(t, f.windows(), 1)
	above(t, recovered(t, lines), 105)
	above(t, losses.Load(), 0)

	f.redis.Restart()
	above(t, must(f.sequence(ordo.SequenceOptions{}).Next(ctx)), 106)
}

func TestAQuietCounterLosesNothingWithItsKey(t *testing.T) {
	t.Parallel()
	f := cachedFleet(t)
	lines := f.sequence(ordo.SequenceOptions{})
	for want := range int64(2) {
		time.Sleep(time.Duration(want) * 4100 * time.Millisecond) // from this pause on, a counter is quiet
		equal(t, must(lines.Next(t.Context())), want+1)
	}
	f.flush()
	equal(t, must(lines.Next(t.Context())), 3)
}

func TestALowWindowIsExtendedBeforeAnybodyWaits(t *testing.T) {
	t.Parallel()
	var reserved atomic.Int64
	client := cachedFleet(t).client(func(c *ordo.Config) {
		c.Observe = func(e ordo.Event) {
			if e.Kind == ordo.EventRefilled {
				reserved.Add(e.Count)
			}
		}
	})
	lines := must(client.Sequence("line", ordo.SequenceOptions{}))
	var last int64
	for reserved.Load()-last < 50 {
		last = must(lines.Next(t.Context()))
	}
	ceiling := reserved.Load()
	equal(t, must(lines.Take(t.Context(), ceiling-last-1)).Last, ceiling-1)
	testenv.Eventually(t, "a refill that no call needed", func() bool { return reserved.Load() > ceiling })
}

func TestIdleCountersLeaveRedisWithoutAGap(t *testing.T) {
	t.Parallel()
	f := cachedFleet(t)
	lines := must(f.client(idleAfter(100*time.Millisecond)).Sequence("line", ordo.SequenceOptions{Scope: []string{"order"}}))
	for round := range int64(2) {
		together(50, func(order int) []int64 {
			for i := range int64(21) {
				if n := must(lines.Next(t.Context(), strconv.Itoa(order))); n != round*21+i+1 {
					t.Errorf("order %d got %d, want %d", order, n, round*21+i+1)
				}
			}
			return nil
		})
		testenv.Eventually(t, "the counters to leave Redis", func() bool { return f.windows() == 0 })
	}
}

func TestResentCommandsRepeatNothing(t *testing.T) {
	t.Parallel()
	f := cachedFleet(t)
	proxy := testenv.StartProxy(t, f.redis.Addr())
	// Redis is reached from a floor, so that the lost reply can also be the install's.
	lines := must(f.client(through(proxy)).Sequence("line", ordo.SequenceOptions{Floor: func(context.Context, []string) (int64, error) {
		proxy.LoseReplies(1)
		return 0, nil
	}}))
	var last int64
	for i := range 20 {
		proxy.LoseReplies(i % 3)
		n := must(lines.Next(t.Context()))
		above(t, n, last)
		last = n
	}
}

func TestCallsFailInTimeAndRecover(t *testing.T) {
	t.Parallel()
	f := newFleet(t, testenv.StartRedis(t), testenv.StartPostgres(t))
	c := f.client()
	lines := must(c.Sequence("line", ordo.SequenceOptions{}))
	last := must(lines.Next(t.Context()))
	for _, outage := range []struct {
		name       string
		begin, end func()
		failed     func(ordo.Status) error
	}{
		{"Redis frozen", f.redis.Freeze, f.redis.Thaw, func(s ordo.Status) error { return s.RedisErr }},
		{"Redis killed", f.redis.Kill, f.redis.Start, func(s ordo.Status) error { return s.RedisErr }},
		{"ledger killed", func() { f.db.Kill(); f.flush() }, f.db.Start, func(s ordo.Status) error { return s.LedgerErr }},
	} {
		outage.begin()
		if n, err := lines.Next(shortly(t)); err == nil {
			t.Fatalf("%s: got %d", outage.name, n)
		}
		refused(t, outage.failed(c.Status(shortly(t))), ordo.ErrUnavailable)
		outage.end()
		n := recovered(t, lines)
		above(t, n, last)
		last = n
	}
	equal(t, c.Status(t.Context()), ordo.Status{Cached: true})
}

func TestLedgerFallback(t *testing.T) {
	t.Parallel()
	f := cachedFleet(t)
	lines := f.sequence(ordo.SequenceOptions{LedgerFallback: true})
	var numbers []int64
	for _, change := range []func(){func() {}, f.redis.Freeze, f.redis.Thaw, f.redis.Kill, f.redis.Start} {
		change()
		numbers = append(numbers, together(8, func(int) (mine []int64) {
			for range 20 {
				mine = append(mine, must(lines.Next(t.Context())))
			}
			return mine
		})...)
	}
	unique(t, together(1, func(int) []int64 { return numbers }))
	testenv.Eventually(t, "a return to Redis", func() bool { must(lines.Next(t.Context())); return f.windows() == 1 })
}

func TestARedisThatHidesItsHistoryIsLeftOut(t *testing.T) {
	t.Parallel()
	f, ctx := cachedFleet(t), t.Context()
	seeing := f.sequence(ordo.SequenceOptions{})
	for range 50 {
		must(seeing.Next(ctx))
	}
	check(f.redis.Client().Do(ctx, "ACL", "SETUSER", "blind", "on", ">secret", "~*", "+@all", "-info").Err())
	c := f.client(func(c *ordo.Config) {
		c.Redis = redis.NewClient(&redis.Options{Addr: f.redis.Addr(), Username: "blind", Password: "secret"})
	})
	blind := must(c.Sequence("line", ordo.SequenceOptions{}))
	last := must(blind.Next(ctx))
	above(t, last, 50)
	for _, lines := range []*ordo.Sequence{seeing, blind, seeing} {
		last++
		equal(t, must(lines.Next(ctx)), last)
	}
	equal(t, f.windows(), 0)
	equal(t, c.Status(ctx).Cached, false)
}

func TestANamespaceHasOneSetOfStores(t *testing.T) {
	t.Parallel()
	f, ctx := cachedFleet(t), t.Context()
	first := f.client()
	equal(t, must(must(first.Sequence("line", ordo.SequenceOptions{})).Take(ctx, 10)).Last, 10)
	otherLedger := func(c *ordo.Config) { c.Ledger = embeddedFleet(t).ledger }
	noRedis, rebind := func(c *ordo.Config) { c.Redis = nil }, func(c *ordo.Config) { c.Rebind = true }
	refused(t, failure(f.open(otherLedger)), ordo.ErrConflict, "two ledgers", "rebind")
	refused(t, failure(f.open(noRedis)), ordo.ErrConflict, "runs on Redis")
	refused(t, failure(f.client(func(c *ordo.Config) { c.Ledger = nil }).Sequence("line", ordo.SequenceOptions{})), ordo.ErrInvalid, "ledger")
	refused(t, failure(f.open(func(c *ordo.Config) { c.Redis = redis.NewRing(&redis.RingOptions{}) })), ordo.ErrInvalid, "Ring")
	check(first.Close())

	equal(t, must(must(f.client(noRedis, rebind).Sequence("line", ordo.SequenceOptions{})).Next(ctx)), 11)
	refused(t, failure(f.open()), ordo.ErrConflict, "without Redis")
	equal(t, must(must(f.client(rebind).Sequence("line", ordo.SequenceOptions{})).Next(ctx)), 12)
}

func TestARestoredLedgerIsNoticedAndMended(t *testing.T) {
	t.Parallel()
	f, ctx := newFleet(t, testenv.StartRedis(t), testenv.Postgres(t)), t.Context()
	var restores atomic.Int64
	c := f.client(counting(ordo.EventLedgerRestored, &restores))
	lines, db := must(c.Sequence("line", ordo.SequenceOptions{Scope: []string{"order"}})), f.db.Open()
	must(lines.Take(ctx, 10, "busy"))
	must(db.Exec("CREATE TABLE backup AS SELECT * FROM ordo_ledger"))
	must(lines.Take(ctx, 1000, "busy"))
	must(lines.Take(ctx, 1000, "quiet"))
	must(db.Exec("DELETE FROM ordo_ledger; INSERT INTO ordo_ledger SELECT * FROM backup"))

	equal(t, must(lines.Take(ctx, 5000, "busy")).First, 1011)
	testenv.Eventually(t, "the counters to be written back", func() bool { return f.windows() == 0 })
	equal(t, restores.Load(), 1)
	equal(t, c.Status(ctx).Restored.IsZero(), false)
	f.flush()
	equal(t, must(lines.Next(ctx, "quiet")), 1001)
}
