package bench

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis/rueidislock"
	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/fence"
)

// A locker runs body under the key.
type locker func(ctx context.Context, key string, body func(context.Context) error) error

// locking makes a contender that takes and frees one shared key, or one for each caller.
func locking(name string, open func(job) locker) string {
	return enter(name, func(j job) operation {
		do, keys := open(j), make([]string, j.Work.Callers)
		bodies := make([]func(context.Context) error, len(keys))
		for caller := range keys {
			if keys[caller] = "77"; j.Work.Keys == 0 {
				keys[caller] = strconv.Itoa(j.Process*len(keys) + caller)
			}
			bodies[caller] = func(context.Context) error {
				if j.Work.UntilGranted {
					grantedAt[caller] = time.Now()
				}
				if j.Work.Hold > 0 {
					began := time.Now()
					time.Sleep(j.Work.Hold)
					heldFor.Add(int64(time.Since(began)))
				}
				return nil
			}
		}
		return func(ctx context.Context, caller, _ int) error { return do(ctx, keys[caller], bodies[caller]) }
	})
}

func (j job) fund() *ordo.Lock {
	fund := must(j.ordo().Lock("fund", ordo.LockOptions{Wait: ordo.WaitForever}))
	for key := range 200 { // waits out a new Redis's grace period on every shard
		check(fund.Do(setUp, "first "+strconv.Itoa(key), func(context.Context) error { return nil }))
	}
	return fund
}

// On a busy key, short pauses between tries give the shortest waits, and long ones the most grants.
const retryPause, longPause = time.Millisecond, 50 * time.Millisecond

func redsyncOn(client redis.UniversalClient) locker {
	locks := redsync.New(goredis.NewPool(client))
	return func(ctx context.Context, key string, body func(context.Context) error) error {
		mutex := locks.NewMutex(key, redsync.WithTries(1<<30), redsync.WithRetryDelay(retryPause), redsync.WithExpiry(time.Minute))
		check(mutex.LockContext(ctx))
		check(body(ctx))
		return failure(mutex.UnlockContext(ctx))
	}
}

func redislockOn(client redis.UniversalClient, pause time.Duration) locker {
	locks, options := redislock.New(client), &redislock.Options{RetryStrategy: redislock.LinearBackoff(pause)}
	return func(ctx context.Context, key string, body func(context.Context) error) error {
		lock := must(locks.Obtain(ctx, key, time.Minute, options))
		check(body(ctx))
		return lock.Release(ctx)
	}
}

var (
	ordoLock = locking("Ordo lock", func(j job) locker { return j.fund().Do })

	lockPeers = []string{
		locking("redsync", func(j job) locker { return redsyncOn(j.goRedis()) }),
		locking("redsync, auto-pipelined", func(j job) locker { return redsyncOn(j.autoPipeline(nil)) }),
		locking("redislock", func(j job) locker { return redislockOn(j.goRedis(), retryPause) }),
		locking("redislock, auto-pipelined", func(j job) locker { return redislockOn(j.autoPipeline(nil), retryPause) }),
		locking("rueidislock", rueidislockOn),
	}

	patientLockPeer = locking("redislock, 50 ms pauses", func(j job) locker { return redislockOn(j.goRedis(), longPause) })
)

func rueidislockOn(j job) locker {
	locks := must(rueidislock.NewLocker(rueidislock.LockerOption{ClientOption: j.rueidisOptions(), KeyMajority: 1, TryNextAfter: time.Second}))
	do := func(ctx context.Context, key string, body func(context.Context) error) error {
		held, release, err := locks.WithContext(ctx, key)
		if err != nil {
			return err
		}
		defer release()
		return body(held)
	}
	if j.Work.Keys == 0 {
		return do
	}
	// The last waiters of a round can stay asleep on a free key, so they ask again.
	return func(ctx context.Context, key string, body func(context.Context) error) error {
		for {
			try, cancel := context.WithTimeout(ctx, 2*longPause)
			err := do(try, key, body)
			if cancel(); !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
	}
}

// ordoHolding is ordoLock in a process that holds 100,000 other locks.
var ordoHolding = locking("Ordo, holding 100,000", func(j job) locker {
	const count = 100_000
	fund, holds := j.fund(), make([]*ordo.Hold, count)
	before := liveBytes()
	var takers errgroup.Group
	takers.SetLimit(256)
	for i := range holds {
		takers.Go(func() (err error) {
			holds[i], err = fund.Acquire(setUp, "held "+strconv.Itoa(i))
			return err
		})
	}
	check(takers.Wait())

	const watched = 10 // seconds
	server := j.goRedis()
	check(server.ConfigResetStat(setUp).Err())
	time.Sleep(watched * time.Second)
	calls, _, _ := strings.Cut(server.InfoMap(setUp, "commandstats").Item("Commandstats", "cmdstat_evalsha"), ",")
	for _, hold := range holds {
		check(context.Cause(hold.Context()))
	}
	remark = fmt.Sprintf("**%d bytes** a lock (target 1000); renewed in %d script calls a second",
		(liveBytes()-before)/count, must(strconv.Atoi(strings.TrimPrefix(calls, "calls=")))/watched)
	runtime.KeepAlive(holds)
	return fund.Do
})

func liveBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc + stats.StackInuse
}

// pay is the business transaction: it reads a row and writes it back.
func pay(ctx context.Context, tx *sql.Tx, suffix string) error {
	var balance int64
	check(tx.QueryRowContext(ctx, "SELECT value FROM counter WHERE name = 'id'"+suffix).Scan(&balance))
	return failure(tx.ExecContext(ctx, "UPDATE counter SET value = $1 WHERE name = 'id'", balance+1))
}

var (
	ordoFenced = enter("Ordo fenced", func(j job) operation {
		fund, guard := j.fund(), must(fence.Open(setUp, j.pool(j.Work.Callers), fence.Postgres))
		return func(ctx context.Context, _, _ int) error {
			return guard.Do(ctx, fund, "77", func(ctx context.Context, tx *sql.Tx) error { return pay(ctx, tx, "") })
		}
	})
	forUpdate = enter("SELECT FOR UPDATE", func(j job) operation {
		db := j.pool(j.Work.Callers)
		return func(ctx context.Context, _, _ int) error {
			tx := must(db.BeginTx(ctx, nil))
			check(pay(ctx, tx, " FOR UPDATE"))
			return tx.Commit()
		}
	})
)
