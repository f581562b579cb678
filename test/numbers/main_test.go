// Package numbers_test tests sequences and serials from outside, on real servers.
package numbers_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A fleet is the stores that several clients share.
type fleet struct {
	*testing.T
	redis  *testenv.Redis // nil without Redis
	db     *testenv.Database
	ledger ordo.Ledger
}

var dialects = map[string]sqlledger.Dialect{"postgres": sqlledger.Postgres, "mysql": sqlledger.MySQL, "sqlite": sqlledger.SQLite}

func newFleet(t *testing.T, server *testenv.Redis, db *testenv.Database) *fleet {
	t.Helper()
	return &fleet{t, server, db, must(sqlledger.Open(t.Context(), db.Open(), dialects[db.Kind]))}
}

func embeddedFleet(t *testing.T) *fleet {
	t.Helper()
	ledger := must(embedded.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { ledger.Close() })
	return &fleet{T: t, ledger: ledger}
}

// cachedFleet has a Redis of its own, which the test may break.
func cachedFleet(t *testing.T) *fleet {
	t.Helper()
	f := embeddedFleet(t)
	f.redis = testenv.StartRedis(t)
	return f
}

// inBothModes runs a test with Redis in front of the ledger, and without.
func inBothModes(t *testing.T, test func(f *fleet)) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *fleet{"redis": cachedFleet, "ledger": embeddedFleet} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(start(t))
		})
	}
}

func (f *fleet) open(changes ...func(*ordo.Config)) (*ordo.Client, error) {
	config := ordo.Config{Ledger: f.ledger, Logger: slog.New(slog.DiscardHandler)}
	if f.redis != nil {
		config.Redis = f.redis.Client()
	}
	for _, change := range changes {
		change(&config)
	}
	c, err := ordo.Open(f.Context(), config)
	if err == nil {
		f.Cleanup(func() { c.Close() })
	}
	return c, err
}

// client stands for one more process.
func (f *fleet) client(changes ...func(*ordo.Config)) *ordo.Client { return must(f.open(changes...)) }

func (f *fleet) sequence(options ordo.SequenceOptions) *ordo.Sequence {
	return must(f.client().Sequence("line", options))
}

func (f *fleet) serial(pattern string, options ordo.SerialOptions) *ordo.Serial {
	return must(f.client().Serial("order", pattern, options))
}

// flush empties Redis, if there is one.
func (f *fleet) flush() {
	if f.redis != nil {
		check(f.redis.Client().FlushAll(f.Context()).Err())
	}
}

// windows counts the counters in Redis.
func (f *fleet) windows() (count int) {
	rdb := f.redis.Client()
	defer rdb.Close()
	for _, shard := range must(rdb.Keys(f.Context(), "ordo:*:counters").Result()) {
		for _, field := range must(rdb.HKeys(f.Context(), shard).Result()) {
			if !strings.Contains(field, "#") {
				count++
			}
		}
	}
	return count
}

func through(proxy *testenv.Proxy) func(*ordo.Config) {
	return func(c *ordo.Config) { c.Redis = redis.NewClient(&redis.Options{Addr: proxy.Addr()}) }
}

func idleAfter(d time.Duration) func(*ordo.Config) { return func(c *ordo.Config) { c.IdleTime = d } }

func floorAt(n int64) ordo.Floor {
	return func(context.Context, []string) (int64, error) { return n, nil }
}

func on(date string) ordo.Call { return ordo.Call{Date: must(time.Parse(time.RFC3339, date))} }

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

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func above(t testing.TB, got, floor int64) {
	t.Helper()
	if got <= floor {
		t.Fatalf("got %d, want above %d", got, floor)
	}
}

// refused checks an error's kind, and that its text has the words.
func refused(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the error does not mention %q: %v", word, err)
		}
	}
}

// together runs callers at once, and returns all that they return, sorted.
func together(callers int, call func(caller int) []int64) []int64 {
	results := make([][]int64, callers)
	var group sync.WaitGroup
	for i := range callers {
		group.Go(func() { results[i] = call(i) })
	}
	group.Wait()
	return slices.Sorted(slices.Values(slices.Concat(results...)))
}

func dense(t testing.TB, sorted []int64, first, last int64) {
	t.Helper()
	for i, n := range sorted {
		if n != first+int64(i) {
			t.Fatalf("number %d of %d is %d, want %d", i+1, len(sorted), n, first+int64(i))
		}
	}
	equal(t, int64(len(sorted)), last-first+1)
}

func unique(t testing.TB, sorted []int64) {
	t.Helper()
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			t.Fatalf("%d was issued twice", sorted[i])
		}
	}
}
