package locks_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/fence"
	"github.com/ordo/ordo/internal/testenv"
)

// A place says how a child process reaches the fleet's stores.
type place struct {
	Redis, Dir, Namespace string
	Driver, DSN           string
	Fenced                bool
}

func (f *fleet) place() place {
	if f.redis == nil {
		return place{Dir: f.dir, Namespace: f.namespace()}
	}
	return place{Redis: f.redis.Addr(), Namespace: f.namespace()}
}

func (p place) config() ordo.Config {
	config := ordo.Config{Namespace: p.Namespace, Logger: quiet}
	if p.Redis != "" {
		config.Redis = redis.NewClient(&redis.Options{Addr: p.Redis})
	} else {
		config.Ledger = must(embedded.Open(context.Background(), p.Dir))
	}
	return config
}

func lockOn(config ordo.Config) *ordo.Lock {
	return must(must(ordo.Open(context.Background(), config)).Lock("fund", ordo.LockOptions{Wait: ordo.WaitForever, Lease: 3 * time.Second}))
}

// A teller makes a deposit for each line of input, and says whether it committed.
// After "pause" it stops between its read and its write, until the next line.
// Like much real code, it does not look at the lock's context in between.
var teller = testenv.NewRole("teller", func(p place) error {
	ctx, input := context.Background(), bufio.NewScanner(os.Stdin)
	l, db := lockOn(p.config()), must(sql.Open(p.Driver, p.DSN))
	guard := must(fence.Open(ctx, db, fence.Postgres))
	for input.Scan() {
		pause := func() {
			if input.Text() == "pause" {
				fmt.Println("paused")
				input.Scan()
			}
		}
		var err error
		if p.Fenced {
			err = guard.Do(ctx, l, "77", func(_ context.Context, tx *sql.Tx) error { return depositAround(ctx, tx, pause) })
		} else {
			_ = l.Do(ctx, "77", func(context.Context) error { err = depositAround(ctx, db, pause); return nil })
		}
		fmt.Println(err == nil)
	}
	return nil
})

// TestNoLostUpdate strikes while one process is between its read and its write, and two more wait.
func TestNoLostUpdate(t *testing.T) {
	t.Parallel()
	type fault struct {
		strike func(*fleet, *testenv.Child)
		fenced bool
	}
	freeze := func(_ *fleet, holder *testenv.Child) { holder.Freeze() }
	faults := map[string]fault{
		"kill":              {func(_ *fleet, holder *testenv.Child) { holder.Kill() }, true},
		"freeze":            {freeze, true},
		"freeze, fence off": {freeze, false},
	}
	for name, lose := range losses {
		faults[name] = fault{func(f *fleet, _ *testenv.Child) { lose(f) }, true}
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := testenv.Postgres(t)
			b := newBank(redisFleet(t), database)
			p := b.place()
			p.Driver, p.DSN, p.Fenced = database.Driver, database.DSN, fault.fenced
			holder, rivals := teller.Start(t, p), []*testenv.Child{teller.Start(t, p), teller.Start(t, p)}

			holder.Send("pause")
			holder.Line()
			first := list(t.Context(), b.open(ordo.Config{}))[0].Holders[0].Token
			const each = 20
			for i := range each * len(rivals) {
				rivals[i%len(rivals)].Send("deposit")
			}
			b.awaitQueue(1, 2)
			fault.strike(b.fleet, holder)
			b.awaitRival(first)

			committed := 0
			count := func(child *testenv.Child) {
				if child.Line() == "true" {
					committed++
				}
			}
			if name != "kill" {
				holder.Thaw()
				holder.Send("go on")
				count(holder)
			}
			for i := range each * len(rivals) {
				count(rivals[i%len(rivals)])
			}
			if lost := committed - must(balance(t.Context(), b.db)); committed < each || (lost == 0) != fault.fenced {
				t.Errorf("%d deposits were confirmed, and %d of them are lost", committed, lost)
			}
		})
	}
}

// awaitRival waits until the lock has gone to a later holder, and that one has written or waits at the fence.
func (b *bank) awaitRival(token int64) {
	b.Helper()
	c := b.open(ordo.Config{})
	testenv.Eventually(b, "a rival to enter", func() bool {
		states, _, _ := c.Locks(b.Context(), ordo.LockFilter{})
		return must(balance(b.Context(), b.db)) > 0 || len(states) > 0 && len(states[0].Holders) > 0 && states[0].Holders[0].Token > token && b.blocked()
	})
}

func (b *bank) blocked() (found bool) {
	check(b.db.QueryRow("SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&found))
	return found
}

func (p place) queueSize() int {
	if p.Redis == "" {
		return 6 // each polls SQLite, which is slow under the race detector
	}
	return 20
}

// A crowd is many clients in one process, each of which takes the lock and keeps it.
var crowd = testenv.NewRole("crowd", func(p place) error {
	config := p.config()
	return together(1+p.queueSize(), func(int) error {
		must(lockOn(config).Acquire(context.Background(), "77"))
		time.Sleep(time.Hour)
		return errors.New("not killed")
	})
})

func TestKilledProcesses(t *testing.T) {
	suite{"queue": func(f *fleet) {
		l := f.lock(patient)
		child := crowd.Start(f, f.place())
		f.awaitQueue(1, f.place().queueSize())
		child.Kill()
		killed := time.Now()
		f.wantErr(l.Do(f.Context(), "77", nothing), nil)
		if took := time.Since(killed); took > 15*time.Second { // each of the dead has 3 s
			f.Errorf("the queue moved on after %v", took)
		}
	}}.onBothStores(t)
}
