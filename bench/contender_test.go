package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

// A job is one contender's part in a row, as its process is told it.
type job struct {
	Contender string
	Work      work
	Process   int
	Redis     string
	Database  testenv.Database
	Command   string // the path of ordo, if the row needs it
	Profile   string // a directory for CPU profiles
}

// work is what all contenders of a row are asked to do.
type work struct {
	Callers      int           // in each process
	Keys         int           // distinct counters; for locks, 0 gives each caller its own
	Zipf         bool          // a few keys get most of the calls
	Hold         time.Duration // of a lock
	UntilGranted bool          // a call's latency ends when it has its lock
}

// An operation is the thing measured. call numbers a caller's calls.
type operation func(ctx context.Context, caller, call int) error

// A contender prepares its operation. It panics if it cannot.
type contender func(job) operation

var contenders = map[string]contender{}

// enter registers a contender, so that a child process can find it by name.
func enter(name string, c contender) string {
	contenders[name] = c
	return name
}

// player runs a round for each duration on its input, and prints each result.
var player = testenv.NewRole("player", func(j job) error {
	op := contenders[j.Contender](j)
	calls := make([]int, j.Work.Callers)
	grantedAt = make([]time.Time, len(calls))
	fmt.Println(remark)
	for input, round := bufio.NewScanner(os.Stdin), 0; input.Scan(); round++ {
		if round == 1 && j.Profile != "" { // after the warm-up
			check(pprof.StartCPUProfile(must(os.Create(filepath.Join(j.Profile, j.Contender+".pprof")))))
			defer pprof.StopCPUProfile()
		}
		check(json.NewEncoder(os.Stdout).Encode(play(op, calls, must(time.ParseDuration(input.Text())))))
	}
	return nil
})

// timedOneIn keeps the clock's own cost out of fast operations. A slow one is always timed.
const timedOneIn = 8

// play has each caller repeat the operation until the time is up. calls carries their counts from round to round.
func play(op operation, calls []int, length time.Duration) result {
	var stop atomic.Bool
	var callers sync.WaitGroup
	var mu sync.Mutex
	var before, after runtime.MemStats
	r := result{PerCaller: make([]int, len(calls))}
	timeAll := lastRate < 100_000
	heldFor.Store(0)

	runtime.ReadMemStats(&before)
	began := time.Now()
	time.AfterFunc(length, func() { stop.Store(true) })
	for caller := range calls {
		callers.Go(func() {
			var latencies histogram
			call := calls[caller]
			for ; !stop.Load(); call++ {
				if !timeAll && (call+caller)%timedOneIn != 0 {
					check(op(context.Background(), caller, call))
					continue
				}
				sent := time.Since(began)
				check(op(context.Background(), caller, call))
				if granted := grantedAt[caller]; granted.IsZero() {
					latencies.add(time.Since(began) - sent)
				} else {
					latencies.add(granted.Sub(began) - sent)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			r.PerCaller[caller], r.Calls, calls[caller] = call-calls[caller], r.Calls+call-calls[caller], call
			r.Latencies.merge(&latencies)
		})
	}
	callers.Wait()
	elapsed := time.Since(began).Seconds()
	runtime.ReadMemStats(&after)
	r.Rate, r.Allocations, r.Held = float64(r.Calls)/elapsed, after.Mallocs-before.Mallocs, time.Duration(heldFor.Load()).Seconds()/elapsed
	lastRate = r.Rate
	return r
}

// What a process knows of its one contender.
var (
	remark    string // what it measured as it prepared
	lastRate  float64
	grantedAt []time.Time  // by caller
	heldFor   atomic.Int64 // nanoseconds spent inside a lock this round
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func failure[T any](_ T, err error) error { return err }
