package batch_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ordo/ordo/internal/batch"
	"github.com/ordo/ordo/internal/errs"
)

var errNegative = errors.New("negative")

// doubler takes a second for each trip, and records what it carried.
func doubler(limit int) (*batch.Batcher[int, int], *[][]int) {
	var trips [][]int
	return batch.New(1, limit, func(_ context.Context, calls []batch.Call[int, int]) {
		time.Sleep(time.Second)
		var trip []int
		for i, call := range calls {
			if trip, calls[i].Result = append(trip, call.Request), 2*call.Request; call.Request < 0 {
				calls[i].Err = errNegative
			}
		}
		trips = append(trips, trip)
	}), &trips
}

func TestCallersShareTripsAndNotFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, trips := doubler(3)
		var callers sync.WaitGroup
		began := time.Now()
		for _, request := range []int{1, 2, -3, 4, 5} {
			callers.Go(func() {
				if result, err := b.Do(t.Context(), request); result != 2*request || (err != nil) != (request < 0) {
					t.Errorf("%d gave %d, %v", request, result, err)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		b.Close()
		if got := fmt.Sprint(*trips, time.Since(began)); got != "[[1] [2 -3 4] [5]] 3s" {
			t.Errorf("trips and time: %s", got)
		}
	})
}

func TestACallerThatLeavesInTimeIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, trips := doubler(10)
		sent := b.Submit(1)
		synctest.Wait()
		before, leaving, after := b.Submit(2), b.Submit(3), b.Submit(4)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		for _, pending := range []batch.Pending[int, int]{sent, leaving} {
			if _, err := pending.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		}
		b.Close()
		first, _ := before.Wait(t.Context())
		second, _ := after.Wait(t.Context())
		if got := fmt.Sprint(*trips, first, second); got != "[[1] [2 4]] 4 8" {
			t.Errorf("trips and results: %s", got)
		}
		if _, err := b.Do(t.Context(), 5); !errors.Is(err, errs.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestRecycledTripsMixUpNoResults(t *testing.T) {
	var sent atomic.Int64
	b := batch.New(3, 8, func(_ context.Context, calls []batch.Call[int, int]) {
		for i, call := range calls {
			calls[i].Result += 2 * call.Request // wrong if an old result is still there
		}
		sent.Add(int64(len(calls)))
	})
	const callers, rounds = 16, 500
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			kept := b.Submit(-caller)
			for round := range rounds {
				request := caller*rounds + round
				b.Post(request)
				got, _ := b.Do(t.Context(), request)
				if again, _ := kept.Wait(t.Context()); got != 2*request || again != -2*caller {
					t.Errorf("%d gave %d, and %d gave %d", request, got, -caller, again)
					return
				}
			}
		})
	}
	running.Wait()
	if b.Close(); sent.Load() != callers*(1+2*rounds) {
		t.Errorf("%d requests were sent", sent.Load())
	}
}
