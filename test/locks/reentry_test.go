package locks_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ordo/ordo"
)

func TestReentry(t *testing.T) {
	suite{"chain": chain, "siblings": siblings, "upgrade": upgrade, "guest outlives host": guestOutlivesHost, "loss": lossReachesGuests}.onBothStores(t)
}

func chain(f *fleet) {
	l, rival := f.lock(noWait), f.lock(noWait)
	f.wantErr(l.Do(f.Context(), "A", func(outer context.Context) error {
		f.wantErr(l.DoAll(outer, []string{"A", "B"}, func(ctx context.Context) error {
			if ordo.Token(ctx) != ordo.Token(outer) {
				f.Error("re-entry changed the token")
			}
			return l.Shared().Do(ctx, "A", nothing)
		}), nil)
		f.wantErr(rival.Do(outer, "A", nothing), ordo.ErrBusy)
		return rival.Do(outer, "B", nothing)
	}), nil)
}

func siblings(f *fleet) {
	l := f.lock(patient)
	var inside atomic.Int64
	f.wantErr(l.Do(f.Context(), "A", func(ctx context.Context) error {
		return together(16, func(int) error {
			return l.Do(ctx, "A", func(ctx context.Context) error {
				defer inside.Add(-1)
				if inside.Add(1) != 1 {
					return errors.New("goroutines that share a context entered together")
				}
				time.Sleep(time.Millisecond)
				return l.Do(ctx, "A", nothing)
			})
		})
	}), nil)

	impatient := f.lock(noWait)
	host := must(impatient.Acquire(f.Context(), "A"))
	must(impatient.Acquire(host.Context(), "A"))
	f.wantErr(impatient.Do(host.Context(), "A", nothing), ordo.ErrBusy)
}

func upgrade(f *fleet) {
	l := f.lock(patient)
	f.wantErr(l.Shared().Do(f.Context(), "A", func(ctx context.Context) error { return l.Do(ctx, "A", nothing) }), ordo.ErrInvalid)
}

func guestOutlivesHost(f *fleet) {
	l, rival := f.lock(patient), f.lock(noWait)
	host := must(l.Acquire(f.Context(), "A"))
	kept := context.WithoutCancel(host.Context())
	guest := must(l.Acquire(kept, "A"))
	late := async(func() error { return l.Do(kept, "A", after(guest)) })
	time.Sleep(50 * time.Millisecond)
	check(host.Release())
	f.wantErr(rival.Do(f.Context(), "A", nothing), ordo.ErrBusy)
	f.wantErr(errors.Join(guest.Release(), late()), nil)
	f.awaitQueue(0, 0)
}

func lossReachesGuests(f *fleet) {
	l := f.lock(patient)
	host := must(l.Acquire(f.Context(), "A"))
	kept := context.WithoutCancel(host.Context())
	guest := must(l.Acquire(kept, "A"))
	must(l.Break(f.Context(), "A"))
	<-guest.Context().Done()
	f.wantErr(guest.Release(), ordo.ErrLost)
	f.wantErr(l.Do(kept, "A", nothing), ordo.ErrLost)
}
