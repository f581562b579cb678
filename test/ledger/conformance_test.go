package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
)

func TestSQLConforms(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) { conform(t, openSQL(t, db)) })
}

func TestEmbeddedConforms(t *testing.T) {
	t.Parallel()
	l, err := embedded.Open(t.Context(), t.TempDir())
	check(t, err)
	defer l.Close()
	conform(t, l)
}

// conform checks the contract of [ledger.Ledger]. Each part has keys of its own.
func conform(t *testing.T, l ledger.Ledger) {
	for name, part := range map[string]func(*testing.T, ledger.Ledger){
		"info": testInfo, "swap": testSwap, "keys": testExactKeys, "values": testExactValues, "batch": testFullBatch,
		"race": testOverlappingSwaps, "scan": testScan, "purge": testPurge, "cancel": testCancelled,
	} {
		t.Run(name, func(t *testing.T) { part(t, l) })
	}
}

func testInfo(t *testing.T, l ledger.Ledger) {
	info := l.Info()
	if !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(info.ID) || info.Local != (info.Kind == "SQLite") {
		t.Errorf("info = %+v", info)
	}
	before := time.Now().Add(-time.Second)
	records, now, err := l.Read(t.Context(), nil)
	check(t, err)
	if len(records) != 0 || now.Before(before) || now.After(time.Now().Add(time.Second)) {
		t.Errorf("an empty read gave %v at %v", records, now)
	}
	if len(l.Diagnose(t.Context())) == 0 || fatal(t, l) != nil {
		t.Error("a healthy ledger did not pass its checks")
	}
}

func testSwap(t *testing.T, l ledger.Ledger) {
	const stale = 2 // versions are odd
	cases := []struct {
		name            string
		stored, deletes bool
		old             int64 // -1 for the stored version
		applies         bool
	}{
		{name: "create", applies: true},
		{name: "create again", stored: true},
		{name: "update", stored: true, old: -1, applies: true},
		{name: "update stale", stored: true, old: stale},
		{name: "update missing", old: stale},
		{name: "delete", stored: true, deletes: true, old: -1, applies: true},
		{name: "delete stale", stored: true, deletes: true, old: stale},
		{name: "delete missing", deletes: true, old: stale},
	}
	for _, size := range []int{1, len(cases)} {
		for batch := range slices.Chunk(cases, size) {
			var swaps []ledger.Swap
			var want []ledger.Record
			for _, c := range batch {
				before := ledger.Record{Key: fmt.Sprint("swap/", size, c.name)}
				swap := ledger.Swap{Old: c.old, New: record(before.Key, 2)}
				if c.deletes {
					swap.New = before
				}
				if c.stored {
					before = record(before.Key, 1)
					create(t, l, before)
				}
				if c.old == -1 {
					swap.Old = before.Version
				}
				if c.applies {
					before = swap.New
				}
				swaps, want = append(swaps, swap), append(want, before)
			}
			applied, err := l.Swap(t.Context(), swaps)
			check(t, err)
			for i, c := range batch {
				if applied[i] != c.applies {
					t.Errorf("%s, in a batch of %d: applied = %v", c.name, size, applied[i])
				}
			}
			expect(t, l, want...)
		}
	}
}

func testExactKeys(t *testing.T, l ledger.Ledger) {
	// Random, so that an index cannot compress it.
	long, random := make([]byte, key.MaxEncoded-1), rand.New(rand.NewPCG(1, 1))
	for i := range long {
		long[i] = byte('t' + random.IntN(7))
	}
	var records []ledger.Record
	for i, k := range []string{"a", "A", "a ", "7", "007", "7.0", "NULL", "null", `"'\`, "{a,b}", "%_?*$1", string(long) + "a", string(long) + "b"} {
		records = append(records, record(k, int64(i)))
	}
	create(t, l, records...)
	expect(t, l, records...)
}

func testExactValues(t *testing.T, l ledger.Ledger) {
	texts := []string{"", " ", "NULL", "null", "007", `{"a": "b\\\"'"}`, "é漢😀\u2028\r\n\t\x01<", strings.Repeat("<\"é", 1<<18), strings.Repeat("x", 1<<20)}
	numbers := []int64{0, -1, 1e9, 1<<53 + 1, 201605131024011014, math.MaxInt64, math.MinInt64}
	records := make([]ledger.Record, len(texts))
	for round := range 2 { // created, then updated
		var swaps []ledger.Swap
		for i, old := range records {
			records[i] = record(fmt.Sprint("values/", i), numbers[(i+round)%len(numbers)])
			records[i].Data, records[i].Updated, records[i].Expires = texts[(i+round)%len(texts)], 1e12+int64(i), math.MaxInt64-int64(i)
			swaps = append(swaps, ledger.Swap{Old: old.Version, New: records[i]})
		}
		_, err := l.Swap(t.Context(), swaps)
		check(t, err)
		expect(t, l, records...)
	}
}

func testFullBatch(t *testing.T, l ledger.Ledger) {
	records := make([]ledger.Record, 2000)
	for i := range records {
		records[i] = record(fmt.Sprint("batch/", i), int64(i))
	}
	create(t, l, records...)
	swaps := make([]ledger.Swap, len(records))
	for i, r := range records {
		swaps[i] = ledger.Swap{Old: r.Version + 1, New: record(r.Key, -1)}
		if i%7 != 0 {
			swaps[i].Old, records[i] = r.Version, swaps[i].New
		}
	}
	applied, err := l.Swap(t.Context(), swaps)
	check(t, err)
	for i := range applied {
		if applied[i] != (i%7 != 0) {
			t.Fatalf("swap %d: applied = %v", i, applied[i])
		}
	}
	expect(t, l, records...)
}

// Writers create, raise and delete the same records in different orders. The
// totals add up only if every swap is atomic and truly reported.
func testOverlappingSwaps(t *testing.T, l ledger.Ledger) {
	var totals [12]atomic.Int64
	var wins atomic.Int64
	name := func(i int) string { return fmt.Sprint("race/", i) }
	var writers errgroup.Group
	for seed := range uint64(8) {
		writers.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 30 {
				picked := random.Perm(len(totals))[:1+random.IntN(len(totals))]
				var keys []string
				for _, i := range picked {
					keys = append(keys, name(i))
				}
				records, _, err := l.Read(t.Context(), keys)
				if err != nil {
					return err
				}
				var swaps []ledger.Swap
				for _, r := range records {
					next := record(r.Key, r.Number+1)
					if r.Exists() && random.IntN(5) == 0 {
						next = ledger.Record{Key: r.Key}
					}
					swaps = append(swaps, ledger.Swap{Old: r.Version, New: next})
				}
				applied, err := l.Swap(t.Context(), swaps)
				if err != nil {
					return err
				}
				for j, i := range picked {
					if applied[j] {
						totals[i].Add(swaps[j].New.Number - records[j].Number)
						wins.Add(1)
					}
				}
			}
			return nil
		})
	}
	check(t, writers.Wait())
	for i := range totals {
		records, _, err := l.Read(t.Context(), []string{name(i)})
		check(t, err)
		if records[0].Number != totals[i].Load() {
			t.Errorf("%s holds %d, and the reported swaps add up to %d", name(i), records[0].Number, totals[i].Load())
		}
	}
	if wins.Load() < 30 {
		t.Errorf("only %d swaps were applied", wins.Load())
	}
}

func testScan(t *testing.T, l ledger.Ledger) {
	var sorted []ledger.Record
	for _, k := range []string{"s%", "s%/", "s%/ ", "s%/10", "s%/9", "s%/B", "s%/_", "s%/a", "s%/a ", "s%/~~", "s%0", "sx/a"} {
		sorted = append(sorted, record(k, 1))
	}
	create(t, l, sorted...)
	for _, c := range []struct {
		after string
		limit int
		want  []ledger.Record
	}{
		{"", 100, sorted[1:10]},
		{"a", 3, sorted[1:4]},
		{"s%/", 2, sorted[2:4]},
		{"s%/a", 100, sorted[8:10]},
		{"s%/~~", 100, nil},
		{"z", 100, nil},
	} {
		got, err := l.Scan(t.Context(), "s%/", c.after, c.limit)
		check(t, err)
		if !slices.Equal(got, c.want) {
			t.Errorf("%d after %q: got %q, want %q", c.limit, c.after, keysOf(got), keysOf(c.want))
		}
	}
}

func testPurge(t *testing.T, l ledger.Ledger) {
	records := make([]ledger.Record, 1100)
	for i := range records {
		records[i] = record(fmt.Sprintf("purge/%04d", i), 1)
		records[i].Expires = time.Now().Add(-time.Minute).UnixMilli()
	}
	records[0].Expires, records[1].Expires = 0, time.Now().Add(time.Hour).UnixMilli()
	create(t, l, records...)
	expect(t, l, records...)
	revived := ledger.Swap{Old: records[2].Version, New: record(records[2].Key, 2)}
	records[2] = revived.New
	_, err := l.Swap(t.Context(), []ledger.Swap{revived})
	check(t, err)

	check(t, l.Purge(t.Context()))
	left, err := l.Scan(t.Context(), "purge/", "", 10)
	check(t, err)
	if !slices.Equal(left, records[:3]) {
		t.Errorf("left %q", keysOf(left))
	}
}

func testCancelled(t *testing.T, l ledger.Ledger) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Swap(ctx, []ledger.Swap{{New: record("cancel", 1)}}); !errors.Is(err, context.Canceled) {
		t.Errorf("err = %v", err)
	}
	expect(t, l, ledger.Record{Key: "cancel"})
}
