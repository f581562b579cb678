package locks_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

func TestLock(t *testing.T) {
	suite{
		"exclusion": exclusion, "wait runs out": waitRunsOut, "retries": retries, "tenants": tenants, "odd keys": oddKeys,
		"cancel and panic": cancelAndPanic, "cancelled waiter": cancelledWaiter, "renewal": renewal, "max hold": maxHold,
		"opposite transfers": oppositeTransfers, "never half held": neverHalfHeld, "order": order, "bounded turn": boundedTurn,
		"readers": readers, "semaphore": semaphore, "close": closing, "close under a body": closeUnderABody,
		"wrapper": wrapper, "events": events,
	}.onBothStores(t)
}

// contend has callers on each lock take turns, and fails on an overlap or a token that does not rise.
func contend(ctx context.Context, key string, callers, rounds int, locks ...*ordo.Lock) error {
	var inside, last atomic.Int64
	return together(len(locks)*callers, func(i int) error {
		for range rounds {
			if err := locks[i%len(locks)].Do(ctx, key, func(ctx context.Context) error {
				defer inside.Add(-1)
				if inside.Add(1) != 1 {
					return errors.New("two holders at once")
				}
				if before := last.Swap(ordo.Token(ctx)); before >= ordo.Token(ctx) {
					return fmt.Errorf("token %d came after %d", ordo.Token(ctx), before)
				}
				time.Sleep(time.Microsecond)
				return nil
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

func exclusion(f *fleet) {
	f.wantErr(contend(f.Context(), "77", 8, 30, f.lock(patient), f.lock(patient), f.lock(patient)), nil)
	f.awaitQueue(0, 0)
}

func waitRunsOut(f *fleet) {
	c := f.open(ordo.Config{})
	hold := must(must(c.Lock("fund", patient)).Acquire(f.Context(), "77"))
	for _, c := range []*ordo.Client{c, f.open(ordo.Config{})} {
		for _, wait := range []time.Duration{ordo.NoWait, time.Nanosecond, 200 * time.Millisecond} {
			began := time.Now()
			err := must(c.Lock("fund", ordo.LockOptions{Wait: wait})).Do(f.Context(), "77", nothing)
			f.wantErr(err, ordo.ErrBusy)
			busy, _ := errors.AsType[*ordo.BusyError](err)
			if h := busy.Holder; h.PID != os.Getpid() || h.Host != must(os.Hostname()) || h.Token != ordo.Token(hold.Context()) || busy.Key != "77" {
				f.Errorf("%v names the wrong holder: %+v", err, h)
			}
			if took := time.Since(began); took < wait {
				f.Errorf("gave up after %v of %v", took, wait)
			}
		}
	}
	f.awaitQueue(1, 0)
	f.wantErr(hold.Release(), nil)
	f.wantErr(hold.Release(), nil)
	f.wantErr(f.lock(ordo.LockOptions{Wait: time.Nanosecond}).Do(f.Context(), "77", after(hold)), nil)
}

func retries(f *fleet) {
	hold := must(f.lock(patient).Acquire(f.Context()))
	few := f.lock(ordo.LockOptions{Wait: ordo.NoWait, Retries: 2, RetryPause: 100 * time.Millisecond})
	began := time.Now()
	f.wantErr(few.Do(f.Context(), "", nothing), ordo.ErrBusy)
	if took := time.Since(began); took < 200*time.Millisecond {
		f.Errorf("two pauses took %v", took)
	}
	time.AfterFunc(300*time.Millisecond, func() { _ = hold.Release() })
	f.wantErr(f.lock(ordo.LockOptions{Wait: ordo.NoWait, Retries: 1000, RetryPause: 50 * time.Millisecond}).Do(f.Context(), "", after(hold)), nil)
}

func tenants(f *fleet) {
	options := ordo.LockOptions{PerTenant: true, Wait: 50 * time.Millisecond}
	acme, other := ordo.WithTenant(f.Context(), "acme"), ordo.WithTenant(f.Context(), "other")
	must(f.lock(options).Acquire(acme, "77"))
	service := f.lock(options)
	_, err := service.Grant(acme, "a client", "77")
	f.wantErr(err, ordo.ErrBusy)
	must(service.Grant(other, "a client", "77"))
	f.wantErr(service.Do(f.Context(), "77", nothing), ordo.ErrInvalid)
}

var awkward = []string{"", "a", "A", "a ", "7", "007", "#", "a/b", "a%2Fb", "{x}", "}", "*", "\x00", "\xff'\"\n", strings.Repeat("é", 256)}

func oddKeys(f *fleet) {
	c, rival := f.open(ordo.Config{}), f.lock(noWait)
	l := must(c.Lock("fund", noWait))
	for _, key := range awkward {
		must(l.Acquire(f.Context(), key))
		f.wantErr(rival.Do(f.Context(), key, nothing), ordo.ErrBusy)
	}
	var listed []string
	for _, state := range list(f.Context(), c) {
		listed = append(listed, state.Key)
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(awkward))) {
		f.Errorf("listed %q", listed)
	}
}

func cancelAndPanic(f *fleet) {
	l, rival := f.lock(ordo.LockOptions{Lease: time.Hour}), f.lock(patient)
	ctx, cancel := context.WithCancel(f.Context())
	err := l.Do(ctx, "77", func(ctx context.Context) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) || errors.Is(err, ordo.ErrLost) {
		f.Errorf("a cancelled body gave %v", err)
	}
	f.wantErr(rival.Do(f.Context(), "77", nothing), nil)

	func() {
		defer func() {
			if r := recover(); r != "boom" {
				f.Errorf("recovered %v", r)
			}
		}()
		_ = l.Do(f.Context(), "77", func(context.Context) error { panic("boom") })
	}()
	f.wantErr(rival.Do(f.Context(), "77", nothing), nil)
}

func cancelledWaiter(f *fleet) {
	must(f.lock(patient).Acquire(f.Context(), "77"))
	ctx, cancel := context.WithCancel(f.Context())
	l := f.lock(ordo.LockOptions{Wait: ordo.WaitForever})
	result := async(func() error { return l.Do(ctx, "77", nothing) })
	f.awaitQueue(1, 1)
	cancel()
	f.wantErr(result(), context.Canceled)
	f.awaitQueue(1, 0)
}

func renewal(f *fleet) {
	hold := must(f.lock(ordo.LockOptions{Lease: 4 * time.Second}).Acquire(f.Context(), "77"))
	f.wantErr(f.lock(ordo.LockOptions{Wait: 6 * time.Second}).Do(f.Context(), "77", nothing), ordo.ErrBusy)
	f.wantErr(hold.Release(), nil)
}

func maxHold(f *fleet) {
	stuck := must(f.lock(ordo.LockOptions{MaxHold: 500 * time.Millisecond, Lease: time.Hour}).Acquire(f.Context(), "77"))
	successor := must(f.lock(patient).Acquire(f.Context(), "77"))
	f.wantErr(after(stuck)(successor.Context()), nil)
	f.wantErr(context.Cause(stuck.Context()), ordo.ErrLost)

	f.wantErr(stuck.Release(), ordo.ErrLost)
	f.wantErr(f.lock(noWait).Do(f.Context(), "77", nothing), ordo.ErrBusy)
	f.wantErr(successor.Release(), nil)

	f.wantErr(f.lock(ordo.LockOptions{MaxHold: 100 * time.Millisecond}).Do(f.Context(), "78", func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	}), ordo.ErrLost)
}

func oppositeTransfers(f *fleet) {
	locks := []*ordo.Lock{f.lock(patient), f.lock(patient)}
	var inside atomic.Int64
	f.wantErr(together(4, func(i int) (err error) {
		keys := [][]string{{"A", "B"}, {"B", "A", "B"}}[i/2]
		for n := 0; n < 15 && err == nil; n++ {
			err = locks[i%2].DoAll(f.Context(), keys, func(ctx context.Context) error {
				defer inside.Add(-1)
				if tokens := ordo.Tokens(ctx); inside.Add(1) != 1 || len(tokens) != 2 || tokens[i/2].Value != ordo.Token(ctx) {
					return fmt.Errorf("overlap, or wrong tokens: %v", tokens)
				}
				time.Sleep(time.Millisecond)
				return nil
			})
		}
		return err
	}), nil)
}

func neverHalfHeld(f *fleet) {
	must(f.lock(patient).Acquire(f.Context(), "B"))
	f.wantErr(f.lock(ordo.LockOptions{Wait: 100 * time.Millisecond, Lease: time.Hour}).DoAll(f.Context(), []string{"A", "B", "C"}, nothing), ordo.ErrBusy)
	f.awaitQueue(1, 0)
}

func order(f *fleet) {
	hold := must(f.lock(patient).Acquire(f.Context(), "77"))
	served := make(chan int, 5)
	for i := range cap(served) {
		l := f.lock(patient)
		go func() { _ = l.Do(f.Context(), "77", func(context.Context) error { served <- i; return nil }) }()
		f.awaitQueue(1, i+1)
	}
	check(hold.Release())
	for want := range cap(served) {
		if got := <-served; got != want {
			f.Errorf("waiter %d was served in place %d", got, want)
		}
	}
}

// outlast fails unless the rival gets in while the crowd keeps the lock in use.
func outlast(f *fleet, crowd, rival *ordo.Lock) {
	var stop atomic.Bool
	var grants atomic.Int64
	result := async(func() error {
		return together(8, func(int) (err error) {
			for err == nil && !stop.Load() {
				err = crowd.Do(f.Context(), "77", func(context.Context) error { grants.Add(1); time.Sleep(2 * time.Millisecond); return nil })
			}
			return err
		})
	})
	testenv.Eventually(f, "the crowd to get going", func() bool { return grants.Load() > 20 })
	err := rival.Do(f.Context(), "77", nothing)
	stop.Store(true)
	f.wantErr(errors.Join(err, result()), nil)
}

func boundedTurn(f *fleet) { outlast(f, f.lock(patient), f.lock(patient)) }

func readers(f *fleet) {
	first := must(f.lock(patient).Shared().Acquire(f.Context(), "77"))
	reader, writer := f.lock(noWait).Shared(), f.lock(patient)
	second, third := must(reader.Acquire(f.Context(), "77")), must(reader.Acquire(f.Context(), "77"))
	written := async(func() error { return writer.Do(f.Context(), "77", after(third)) })
	f.awaitQueue(3, 1)
	f.wantErr(reader.Do(f.Context(), "77", nothing), ordo.ErrBusy) // it would overtake the writer
	f.wantErr(errors.Join(first.Release(), second.Release(), third.Release(), written()), nil)

	outlast(f, f.lock(patient).Shared(), writer)
}

func semaphore(f *fleet) {
	options := ordo.LockOptions{Permits: 3, Wait: time.Minute}
	locks := []*ordo.Lock{f.lock(options), f.lock(options)}
	holds := []*ordo.Hold{must(locks[0].Acquire(f.Context())), must(locks[0].Acquire(f.Context())), must(locks[1].Acquire(f.Context()))}
	f.wantErr(f.lock(ordo.LockOptions{Permits: 9, Wait: ordo.NoWait}).Do(f.Context(), "", nothing), ordo.ErrBusy)
	for _, hold := range holds {
		check(hold.Release())
	}
	var inside atomic.Int64
	f.wantErr(together(40, func(i int) error {
		return locks[i%2].Do(f.Context(), "", func(context.Context) error {
			defer inside.Add(-1)
			if n := inside.Add(1); n > 3 {
				return fmt.Errorf("%d holders of 3 permits", n)
			}
			time.Sleep(3 * time.Millisecond)
			return nil
		})
	}), nil)
}

func closing(f *fleet) {
	c := f.open(ordo.Config{})
	l := must(c.Lock("fund", ordo.LockOptions{Wait: ordo.WaitForever, Lease: time.Hour}))
	hold := must(l.Acquire(f.Context(), "mine"))
	must(f.lock(patient).Acquire(f.Context(), "theirs"))
	waiting := async(func() error { return l.Do(f.Context(), "theirs", nothing) })
	f.awaitQueue(2, 1)
	check(c.Close())
	f.wantErr(waiting(), ordo.ErrClosed)
	f.wantErr(l.Do(f.Context(), "other", nothing), ordo.ErrClosed)
	f.wantErr(hold.Release(), ordo.ErrLost)
	f.wantErr(f.lock(noWait).Do(f.Context(), "mine", after(hold)), nil)
}

func closeUnderABody(f *fleet) {
	c, rival := f.open(ordo.Config{}), f.lock(patient)
	hold := must(must(c.Lock("fund", patient)).Acquire(f.Context(), "77"))
	var entered time.Time
	successor := async(func() error {
		return rival.Do(f.Context(), "77", func(context.Context) error { entered = time.Now(); return nil })
	})
	f.awaitQueue(1, 1)
	began := time.Now()
	f.wantErr(errors.Join(c.Close(), successor()), nil)
	if left := entered.Sub(began); left < hold.Margin() {
		f.Errorf("the body had %v in which to stop, want %v", left, hold.Margin())
	}
}

func wrapper(f *fleet) {
	rival := f.lock(noWait)
	double := ordo.Locked(f.lock(patient), func(n int) string { return fmt.Sprint(n) }, func(_ context.Context, n int) (int, error) {
		f.wantErr(rival.Do(f.Context(), "21", nothing), ordo.ErrBusy)
		return 2 * n, nil
	})
	if got := must(double(f.Context(), 21)); got != 42 {
		f.Errorf("got %d", got)
	}
}

// A recorder keeps a client's events.
type recorder struct {
	mu     sync.Mutex
	events []ordo.Event
}

func (r *recorder) observe(event ordo.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *recorder) count(kind ordo.EventKind, err error) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.events {
		if event.Kind == kind && errors.Is(event.Err, err) {
			n++
		}
	}
	return n
}

func events(f *fleet) {
	var r recorder
	l := must(f.open(ordo.Config{Observe: r.observe}).Lock("fund", noWait))
	f.wantErr(l.Do(f.Context(), "77", func(context.Context) error { return l.Do(f.Context(), "77", nothing) }), ordo.ErrBusy)
	got := []int{r.count(ordo.EventLockWaited, nil), r.count(ordo.EventLockWaited, ordo.ErrBusy), r.count(ordo.EventLockHeld, nil), r.count(ordo.EventRedisLoss, nil)}
	if !slices.Equal(got, []int{1, 1, 1, 0}) {
		f.Errorf("got events %+v", r.events)
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	f := &fleet{T: t, dir: t.TempDir()}
	c := f.open(ordo.Config{})
	for _, options := range []ordo.LockOptions{
		{Wait: -time.Second}, {Lease: 10}, {Lease: -1}, {Lease: 25 * time.Hour}, {Permits: -1}, {Permits: 1025}, {Retries: -1}, {MaxHold: -1},
	} {
		_, err := c.Lock("fund", options)
		f.wantErr(err, ordo.ErrInvalid)
	}
	_, err := c.Lock("", patient)
	f.wantErr(err, ordo.ErrInvalid)

	l := f.lock(patient)
	f.wantErr(l.DoAll(t.Context(), nil, nothing), ordo.ErrInvalid)
	f.wantErr(l.DoAll(t.Context(), make([]string, 101), nothing), ordo.ErrInvalid)
	f.wantErr(l.Do(t.Context(), strings.Repeat("k", 513), nothing), ordo.ErrInvalid)
	f.wantErr(l.Release(t.Context(), "not an id", "77"), ordo.ErrInvalid)
	_, err = l.Grant(t.Context(), strings.Repeat("d", 161))
	f.wantErr(err, ordo.ErrInvalid)
}

func TestSharedLedgerWithoutRedisIsRefused(t *testing.T) {
	t.Parallel()
	f := &fleet{T: t}
	ledger := must(sqlledger.Open(t.Context(), testenv.Postgres(t).Open(), sqlledger.Postgres))
	_, err := f.open(ordo.Config{Ledger: ledger}).Lock("fund", patient)
	f.wantErr(err, ordo.ErrInvalid)
}
