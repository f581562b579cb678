package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
)

// An app is one instance of an application, with its own pool.
type app struct {
	ledger.Gapless
	pool *sql.DB
}

func openApp(t *testing.T, db *testenv.Database, connections int) app {
	t.Helper()
	pool := db.Open()
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	table, err := gapless.Open(t.Context(), pool, dialects[db.Kind])
	check(t, err)
	return app{table, pool}
}

func (a app) begin(t *testing.T) *sql.Tx {
	t.Helper()
	tx, err := a.pool.BeginTx(t.Context(), nil)
	check(t, err)
	return tx
}

// invoice takes one number in a transaction, and commits it or not.
func (a app) invoice(ctx context.Context, key string, commit bool) (int64, error) {
	tx, err := a.pool.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback()
	floor := func() (n int64, err error) { return n, tx.QueryRowContext(ctx, "SELECT 0").Scan(new(int)) }
	n, _, err := a.Take(ctx, tx, key, 1, math.MaxInt64, floor)
	if err != nil || !commit {
		return n, err
	}
	return n, tx.Commit()
}

func floorOf(n int64) func() (int64, error) { return func() (int64, error) { return n, nil } }

func (a app) expect(t *testing.T, key string, want int64, wantExists bool) {
	t.Helper()
	got, exists, err := a.Get(t.Context(), nil, key)
	check(t, err)
	if got != want || exists != wantExists {
		t.Errorf("%.20q is %d, %v; want %d, %v", key, got, exists, want, wantExists)
	}
}

func TestGapless(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		t.Run("two instances", func(t *testing.T) { testRollbacks(t, openApp(t, db, 17), openApp(t, db, 17)) })
		t.Run("one connection each", func(t *testing.T) {
			testRollbacks(t, openApp(t, db, 1), openApp(t, db, 1), openApp(t, db, 1), openApp(t, db, 1))
		})
		a := openApp(t, db, 2)
		t.Run("limits", func(t *testing.T) { testGaplessLimits(t, a) })
		t.Run("moves", func(t *testing.T) { testGaplessMoves(t, a) })
		t.Run("keys", func(t *testing.T) { testGaplessKeys(t, a) })
		t.Run("refusals", func(t *testing.T) { testGaplessRefusals(t, a) })
		if db.Kind != "sqlite" { // which has one writer at a time
			t.Run("neighbours", func(t *testing.T) { testGaplessNeighbours(t, a) })
		}
	})
}

// 32 workers queue behind the creator of two counters that are next to each
// other in the index. It rolls back, and so do a third of their transactions.
func testRollbacks(t *testing.T, apps ...app) {
	keys := []string{t.Name() + "/a", t.Name() + "/b"}
	for _, state := range []string{"cold", "deleted"} {
		creator := apps[0].begin(t)
		for _, key := range slices.Repeat(keys, 2) {
			_, _, err := apps[0].Take(t.Context(), creator, key, 1, math.MaxInt64, floorOf(0))
			check(t, err)
		}
		var mu sync.Mutex
		kept := map[string][]int64{}
		var workers errgroup.Group
		for worker := range 32 {
			workers.Go(func() error {
				key := keys[worker/16]
				for round := range 3 {
					commit := (worker+round)%3 != 0
					n, err := apps[worker%len(apps)].invoice(t.Context(), key, commit)
					if err != nil {
						return err
					}
					if commit {
						mu.Lock()
						kept[key] = append(kept[key], n)
						mu.Unlock()
					}
				}
				return nil
			})
		}
		time.Sleep(300 * time.Millisecond) // for the queue to form
		check(t, creator.Rollback())
		check(t, workers.Wait())
		for _, key := range keys {
			slices.Sort(kept[key])
			for i, n := range kept[key] {
				if n != int64(i+1) {
					t.Fatalf("a %s counter issued %v", state, kept[key])
				}
			}
			apps[0].expect(t, key, 32, true)
			check(t, apps[0].Delete(t.Context(), nil, key))
		}
	}
}

func testGaplessLimits(t *testing.T, a app) {
	const lowest, highest = math.MinInt64, math.MaxInt64
	for i, c := range []struct {
		from, n, limit int64
		fits           bool
	}{
		{41, 1, highest, true},
		{9998, 3, 9999, false},
		{9998, 1, 9999, true},
		{12000, 1, 9999, false},
		{201605131024011014, 1, highest, true},
		{highest - 2, 2, highest, true},
		{highest - 2, 3, highest, false},
		{highest, highest, highest, false},
		{0, highest, highest, true},
		{-5, 2, -3, true},
		{0, 2, lowest, false},
		{lowest, highest, highest, true},
	} {
		for _, warm := range []bool{false, true} {
			key, floor := fmt.Sprint("limits/", i, warm), floorOf(c.from)
			var stored int64
			if warm {
				stored, floor = c.from, func() (int64, error) { return 0, errors.New("a warm counter asked for its floor") }
				check(t, a.Set(t.Context(), nil, key, c.from, false))
				check(t, a.Set(t.Context(), nil, key, c.from, false)) // shows MySQL's engine that the row is committed
			}
			last, fits, err := a.Take(t.Context(), nil, key, c.n, c.limit, floor)
			check(t, err)
			if fits != c.fits || fits && last != c.from+c.n {
				t.Errorf("%+v, warm %v: got %d, %v", c, warm, last, fits)
			}
			if fits {
				stored = last
			}
			a.expect(t, key, stored, warm || fits)
		}
	}
}

func testGaplessMoves(t *testing.T, a app) {
	ctx := t.Context()
	check(t, a.Set(ctx, nil, "moves", 10, false))
	check(t, a.Set(ctx, nil, "moves", 5, false))
	a.expect(t, "moves", 10, true)
	check(t, a.Set(ctx, nil, "moves", 5, true))

	tx := a.begin(t)
	check(t, a.Set(ctx, tx, "moves", 20, false))
	if n, _, err := a.Get(ctx, tx, "moves"); n != 20 {
		t.Errorf("the transaction reads %d, %v", n, err)
	}
	check(t, a.Delete(ctx, tx, "moves"))
	a.expect(t, "moves", 5, true)
	check(t, tx.Rollback())
	a.expect(t, "moves", 5, true)

	check(t, a.Delete(ctx, nil, "moves"))
	a.expect(t, "moves", 0, false)
	if left, err := a.Scan(ctx, "moves", "", 1); len(left) > 0 || err != nil {
		t.Errorf("after a delete, Scan gives %v, %v", left, err)
	}
}

func testGaplessKeys(t *testing.T, a app) {
	long := "k/" + strings.Repeat("z", key.MaxEncoded-3)
	var sorted []ledger.Record
	for i, k := range []string{`k/"'\?`, "k/007", "k/7", "k/A", "k/a", "k/a ", long + "a", long + "b"} {
		sorted = append(sorted, ledger.Record{Key: k, Number: int64(i)})
		check(t, a.Set(t.Context(), nil, k, int64(i), true))
		a.expect(t, k, int64(i), true)
	}
	got, err := a.Scan(t.Context(), "k/", sorted[0].Key, 6)
	check(t, err)
	if !slices.Equal(got, sorted[1:7]) {
		t.Errorf("scanned %.20q", keysOf(got))
	}
	if err := a.Set(t.Context(), nil, long+"ab", 1, true); !errors.Is(err, ordo.ErrInvalid) {
		t.Errorf("a key past the limit: %v", err)
	}
}

func testGaplessRefusals(t *testing.T, a app) {
	if _, _, err := a.Take(t.Context(), a.pool, "refused", 1, 9, floorOf(0)); !errors.Is(err, ordo.ErrInvalid) {
		t.Errorf("a pool in place of a transaction: %v", err)
	}
	// A wrapper hides that there is no transaction, and a rival gets in during the floor query.
	rival := func() (int64, error) { return 0, a.Set(t.Context(), nil, "raced", 1, false) }
	if _, _, err := a.Take(t.Context(), struct{ ledger.Tx }{a.pool}, "raced", 1, 9, rival); !errors.Is(err, ordo.ErrInvalid) {
		t.Errorf("a wrapped pool: %v", err)
	}

	broken := errors.New("the floor query failed")
	tx := a.begin(t)
	if _, _, err := a.Take(t.Context(), tx, "refused", 1, 9, func() (int64, error) { return 0, broken }); !errors.Is(err, broken) {
		t.Errorf("a failed floor: %v", err)
	}
	check(t, tx.Commit())
	a.expect(t, "refused", 0, false)
}

// An open transaction holds its own counters and no others, cold or warm.
func testGaplessNeighbours(t *testing.T, a app) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for want := range int64(3) {
		tx := a.begin(t)
		_, _, err := a.Take(ctx, tx, "near/b", 1, 9, floorOf(0))
		check(t, err)
		for _, key := range []string{"near/a", "near/c"} {
			if n, err := a.invoice(ctx, key, true); n != want+1 || err != nil {
				t.Fatalf("%s gave %d, %v", key, n, err)
			}
		}
		check(t, tx.Commit())
	}
}
