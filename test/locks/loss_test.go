package locks_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

// losses each make Redis forget every lock.
var losses = map[string]func(*fleet){
	"flush":   func(f *fleet) { check(f.redis.Client().FlushAll(f.Context()).Err()) },
	"restart": func(f *fleet) { f.redis.Restart() },
	"eviction": func(f *fleet) {
		client := f.redis.Client()
		check(client.ConfigSet(f.Context(), "maxmemory-policy", "allkeys-random").Err())
		check(client.ConfigSet(f.Context(), "maxmemory", "1").Err())
		testenv.Eventually(f, "an eviction", func() bool { return client.InfoMap(f.Context(), "stats").Item("Stats", "evicted_keys") != "0" })
		check(client.ConfigSet(f.Context(), "maxmemory", "0").Err())
	},
}

func TestLossKeepsRivalOut(t *testing.T) {
	t.Parallel()
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := redisFleet(t)
			hold := must(f.lock(patient).Acquire(t.Context(), "77"))
			lose(f)

			var r recorder
			var log strings.Builder
			c := f.open(ordo.Config{Observe: r.observe, Logger: slog.New(slog.NewTextHandler(&log, nil))})
			busy, _ := errors.AsType[*ordo.BusyError](must(c.Lock("fund", noWait)).Do(t.Context(), "77", nothing))
			if busy == nil || busy.Paused <= 0 {
				t.Fatalf("during the grace period, got %v", busy)
			}
			// The grace period is far longer than this wait, and does not count against it.
			f.wantErr(must(c.Lock("fund", ordo.LockOptions{Wait: time.Second})).Do(t.Context(), "77", after(hold)), nil)
			f.wantErr(hold.Release(), ordo.ErrLost)
			if check(c.Close()); r.count(ordo.EventRedisLoss, nil) == 0 || !strings.Contains(log.String(), "lost data") {
				t.Errorf("the loss was not reported: %v %q", r.events, log.String())
			}
		})
	}
}

func TestOldSnapshot(t *testing.T) {
	t.Parallel()
	f := redisFleet(t)
	l := f.lock(patient)
	survivor := must(l.Acquire(t.Context(), "saved"))
	check(f.redis.Client().Save(t.Context()).Err())
	forgotten := must(l.Acquire(t.Context(), "77"))
	f.redis.Restart()
	f.wantErr(f.lock(patient).Do(t.Context(), "77", after(forgotten)), nil)
	f.wantErr(survivor.Release(), nil)
}

func TestAnOldSnapshotRevivesNoGrant(t *testing.T) {
	t.Parallel()
	f := redisFleet(t)
	l := f.lock(ordo.LockOptions{Lease: time.Hour, Wait: 2 * time.Second})
	old := must(l.Grant(t.Context(), "", "77", "78"))
	check(f.redis.Client().Save(t.Context()).Err())
	check(l.Release(t.Context(), old.Holder, "77", "78"))
	time.Sleep(grace)
	must(l.Grant(t.Context(), "", "77"))
	f.redis.Restart()

	_, err := l.Renew(t.Context(), old.Holder, "77")
	f.wantErr(err, ordo.ErrLost)
	f.wantErr(l.Do(t.Context(), "78", nothing), nil)
}

func TestOutOfMemory(t *testing.T) {
	t.Parallel()
	f := redisFleet(t)
	hold := must(f.lock(patient).Acquire(t.Context(), "77"))
	rival := f.lock(patient)
	entered := async(func() error { return rival.Do(t.Context(), "77", after(hold)) })
	f.awaitQueue(1, 1)
	admin := f.redis.Client()
	check(admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	if err := admin.Set(t.Context(), "probe", 1, 0).Err(); !redis.HasErrorPrefix(err, "OOM") {
		t.Fatalf("Redis is not full: %v", err)
	}
	time.Sleep(grace)
	f.wantErr(errors.Join(hold.Release(), entered()), nil)
	f.awaitQueue(0, 0)
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	sentinel, f := testenv.StartSentinel(t), &fleet{T: t}
	a, b := f.lockVia(sentinel.Client(), patient), f.lockVia(sentinel.Client(), patient)
	f.wantErr(contend(t.Context(), "77", 4, 10, a, b), nil)

	hold := must(a.Acquire(t.Context(), "77"))
	sentinel.Primary().Kill()
	entered := async(func() error { return b.Do(t.Context(), "77", after(hold)) })
	sentinel.Failover()
	_ = hold.Release() // it may have outlasted the failover, or not
	f.wantErr(entered(), nil)
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster, f := testenv.StartCluster(t), &fleet{T: t}
	a, b := f.lockVia(cluster.Client(), patient), f.lockVia(cluster.Client(), patient)
	f.wantErr(together(len(awkward), func(i int) error { return contend(t.Context(), awkward[i], 2, 3, a, b) }), nil)

	hold := must(a.Acquire(t.Context(), awkward...))
	if states := list(t.Context(), f.open(ordo.Config{Redis: cluster.Client()})); len(states) != len(awkward) {
		t.Errorf("listed %d of %d locks", len(states), len(awkward))
	}
	for _, node := range cluster.Nodes() {
		check(node.Client().FlushAll(t.Context()).Err())
	}
	began := time.Now()
	f.wantErr(b.DoAll(t.Context(), awkward, after(hold)), nil)
	if took := time.Since(began); took > 4*grace {
		t.Errorf("the shards' grace periods did not run together: %v", took)
	}
}

func TestAHungNodeCostsOnlyItsOwnLocks(t *testing.T) {
	t.Parallel()
	cluster, f := testenv.StartCluster(t), &fleet{T: t}
	client := cluster.Client()
	l := f.lockVia(client, patient)
	holds := make([]*ordo.Hold, 32)
	for i := range holds {
		holds[i] = must(l.Acquire(t.Context(), strconv.Itoa(i)))
	}
	hung, own := cluster.Nodes()[0], 0
	for _, key := range must(hung.Client().Keys(t.Context(), "*").Result()) {
		own += int(must(client.HLen(t.Context(), key).Result())) - 1
	}
	hung.Freeze()
	time.Sleep(grace + time.Second)
	lost := slices.DeleteFunc(holds, func(h *ordo.Hold) bool { return h.Context().Err() == nil })
	hung.Thaw()
	if own == 0 || len(lost) != own {
		t.Errorf("%d locks were lost, and the node had %d", len(lost), own)
	}
}

func TestRecordsOfDeadHoldersAreSwept(t *testing.T) {
	t.Parallel()
	f := redisFleet(t)
	l, client := f.lock(ordo.LockOptions{Lease: 2 * time.Second, Wait: time.Minute}), f.redis.Client()
	f.wantErr(together(300, func(i int) error {
		_, err := l.Grant(t.Context(), "", strconv.Itoa(i))
		return err
	}), nil)
	testenv.Eventually(t, "the sweep", func() bool {
		_ = l.Do(t.Context(), "unrelated", nothing)
		return fields(t.Context(), client) == 1
	})
}

// fields counts what Redis holds. An idle namespace has one field.
func fields(ctx context.Context, client *redis.Client) (n int64) {
	for _, key := range must(client.Keys(ctx, "*").Result()) {
		n += must(client.HLen(ctx, key).Result())
	}
	return n
}
