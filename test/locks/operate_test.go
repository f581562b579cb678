package locks_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestOperate(t *testing.T) {
	suite{
		"grant": grant, "queued grant": queuedGrant, "lapsed grant": lapsedGrant, "grant max hold": grantMaxHold,
		"break": breakHolder, "break grant": breakGrant, "pages": pages, "local waiters": localWaiters,
	}.onBothStores(t)
}

func grant(f *fleet) {
	first := f.open(ordo.Config{})
	g := must(must(first.Lock("fund", patient)).Grant(f.Context(), "billing on 10.0.0.7", "B", "A"))
	check(first.Close())
	if len(g.Tokens) != 2 || g.Trust <= 0 || g.Trust >= grace || g.RenewAfter >= g.Trust {
		f.Fatalf("got %+v", g)
	}

	other := f.lock(noWait)
	busy, _ := errors.AsType[*ordo.BusyError](other.Do(f.Context(), "A", nothing))
	if busy == nil || busy.Holder.Description != "billing on 10.0.0.7" {
		f.Fatalf("after a restart of the process that made the grant, got %v", busy)
	}
	if renewed := must(other.Renew(f.Context(), g.Holder, "A", "B")); !slices.Equal(renewed.Tokens, g.Tokens) {
		f.Errorf("renewal changed %v to %v", g.Tokens, renewed.Tokens)
	}
	f.wantErr(other.Release(f.Context(), g.Holder, "A", "B"), nil)
	f.wantErr(other.DoAll(f.Context(), []string{"A", "B"}, nothing), nil)
}

func queuedGrant(f *fleet) {
	l := f.lock(patient)
	hold := must(l.Acquire(f.Context(), "77"))
	var g ordo.Grant
	granted := async(func() (err error) { g, err = l.Grant(f.Context(), "", "77"); return err })
	f.awaitQueue(1, 1)
	time.Sleep(100 * time.Millisecond)
	f.wantErr(errors.Join(hold.Release(), granted()), nil)
	if g.Queued < 100*time.Millisecond || g.Tokens[0].Value <= ordo.Token(hold.Context()) {
		f.Errorf("got %+v", g)
	}
	time.Sleep(3500 * time.Millisecond) // longer than a waiter's place lasts: it must have its whole lease
	f.wantErr(l.Release(f.Context(), g.Holder, "77"), nil)
}

func lapsedGrant(f *fleet) {
	l := f.lock(ordo.LockOptions{Lease: 2 * time.Second, Wait: time.Minute})
	sent := time.Now()
	g := must(l.Grant(f.Context(), "", "77"))
	successor := must(f.lock(patient).Acquire(f.Context(), "77"))
	if time.Since(sent) < g.Queued+g.Trust {
		f.Error("a rival entered while the grant was trusted")
	}
	_, err := l.Renew(f.Context(), g.Holder, "77")
	f.wantErr(err, ordo.ErrLost)
	f.wantErr(l.Release(f.Context(), g.Holder, "77"), ordo.ErrLost)
	f.wantErr(f.lock(noWait).Do(f.Context(), "77", nothing), ordo.ErrBusy)
	f.wantErr(successor.Release(), nil)
}

func grantMaxHold(f *fleet) {
	l := f.lock(ordo.LockOptions{MaxHold: time.Second, Lease: time.Hour, Wait: time.Minute})
	g := must(l.Grant(f.Context(), ""))
	if g.Trust > time.Second {
		f.Errorf("it is trusted for %v", g.Trust)
	}
	time.Sleep(1100 * time.Millisecond)
	_, err := l.Renew(f.Context(), g.Holder)
	f.wantErr(err, ordo.ErrLost)
	f.awaitQueue(0, 0)

	must(l.Grant(f.Context(), "abandoned"))
	f.wantErr(l.Do(f.Context(), "", nothing), nil) // long before the hour is over
}

func breakHolder(f *fleet) {
	hold := must(f.lock(ordo.LockOptions{Lease: time.Hour}).Acquire(f.Context(), "77"))
	operator := f.lock(patient)
	if must(operator.Break(f.Context(), "78")) || !must(operator.Break(f.Context(), "77")) {
		f.Error("Break misreported whether there was a holder")
	}
	f.wantErr(operator.Do(f.Context(), "77", after(hold)), nil)
	f.wantErr(hold.Release(), ordo.ErrLost)
}

func breakGrant(f *fleet) {
	l := f.lock(ordo.LockOptions{Lease: time.Hour, Wait: time.Minute})
	sent := time.Now()
	g := must(l.Grant(f.Context(), "", "77"))
	must(l.Break(f.Context(), "77"))
	_, err := l.Renew(f.Context(), g.Holder, "77")
	f.wantErr(err, ordo.ErrLost)
	f.wantErr(l.Do(f.Context(), "77", nothing), nil)
	if time.Since(sent) < g.Queued+g.Trust {
		f.Error("a rival entered while the broken grant was trusted")
	}
}

func pages(f *fleet) {
	c := f.open(ordo.Config{})
	for _, name := range []string{"fund", "fund2"} {
		for _, tenant := range []string{"a/b", "a"} {
			must(must(c.Lock(name, ordo.LockOptions{PerTenant: true})).Acquire(ordo.WithTenant(f.Context(), tenant), "1", "2", "3"))
		}
	}
	for filter, want := range map[ordo.LockFilter]int{
		{Limit: 5}: 12, {Limit: 3, Name: "fund"}: 6, {Tenant: "a"}: 6, {Limit: 1, Name: "fund2", Tenant: "a/b"}: 3, {Name: "*"}: 0,
	} {
		seen, total := map[[3]string]bool{}, 0
		for more := true; more; more = filter.After != "" {
			page, next, err := c.Locks(f.Context(), filter)
			if filter.After = next; err != nil || filter.Limit > 0 && len(page) > filter.Limit {
				f.Fatalf("%+v gave %d locks and error %v", filter, len(page), err)
			}
			for _, s := range page {
				seen[[3]string{s.Name, s.Tenant, s.Key}] = true
				total++
			}
		}
		if len(seen) != want || total != want {
			f.Errorf("%+v listed %d locks, want %d: %v", filter, total, want, seen)
		}
	}
}

func localWaiters(f *fleet) {
	c := f.open(ordo.Config{})
	l := must(c.Lock("fund", patient))
	hold := must(l.Acquire(f.Context(), "77"))
	waiting := async(func() error { return together(3, func(int) error { return l.Do(f.Context(), "77", nothing) }) })
	testenv.Eventually(f, "the holder to report its waiters", func() bool { return list(f.Context(), c)[0].Holders[0].Behind == 3 })
	f.wantErr(errors.Join(hold.Release(), waiting()), nil)
}

func TestOncePerTick(t *testing.T) {
	t.Parallel()
	f := redisFleet(t)
	midnight := time.Now().Truncate(24 * time.Hour)
	_, err := f.lock(patient).OncePerTick(t.Context(), "", midnight, nothing)
	f.wantErr(err, ordo.ErrInvalid) // there is no ledger

	f.dir = t.TempDir()
	var runs atomic.Int64
	job := func(ctx context.Context) error { runs.Add(1); time.Sleep(10 * time.Millisecond); return ctx.Err() }
	hosts := []*ordo.Lock{f.lock(patient), f.lock(patient), f.lock(patient)}
	fire := func(tick time.Time, apart time.Duration, want int64) {
		t.Helper()
		var reported atomic.Int64
		runs.Store(0)
		f.wantErr(together(len(hosts), func(i int) error {
			time.Sleep(time.Duration(i) * apart)
			ran, err := hosts[i].OncePerTick(t.Context(), "", tick, job)
			if ran {
				reported.Add(1)
			}
			return err
		}), nil)
		if runs.Load() != want || reported.Load() != want {
			t.Fatalf("the job ran %d times and %d hosts said so, want %d", runs.Load(), reported.Load(), want)
		}
	}
	fire(midnight, time.Second, 1)
	fire(midnight.Add(time.Minute), 0, 1)
	check(f.redis.Client().FlushAll(t.Context()).Err())
	fire(midnight.Add(time.Minute), 0, 0)
	fire(midnight, 0, 0)

	for _, tick := range []time.Time{{}, midnight.Add(time.Hour + time.Microsecond), midnight.AddDate(1, 0, 0)} {
		_, err := hosts[0].OncePerTick(t.Context(), "", tick, job)
		f.wantErr(err, ordo.ErrInvalid)
	}
}
