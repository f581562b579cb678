package numbers_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestConcurrentCallersGetDenseOrderedNumbers(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		processes := []*ordo.Sequence{f.sequence(ordo.SequenceOptions{}), f.sequence(ordo.SequenceOptions{}), f.sequence(ordo.SequenceOptions{})}
		numbers := together(24, func(caller int) (mine []int64) {
			random := rand.New(rand.NewPCG(1, uint64(caller)))
			for range 20 {
				batch := must(processes[random.IntN(3)].Take(f.Context(), 1+random.Int64N(3)*random.Int64N(40)))
				mine = slices.AppendSeq(mine, batch.All())
			}
			if !slices.IsSorted(mine) {
				f.Errorf("a caller's numbers went down: %v", mine)
			}
			return mine
		})
		dense(f, numbers, 1, must(processes[0].Last(f.Context())))
	})
}

func TestScopesAreExactBytes(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		f := newFleet(t, testenv.StartRedis(t), db)
		lines := f.sequence(ordo.SequenceOptions{Scope: []string{"a", "b"}})
		scopes := [][]string{
			{"1", "23"}, {"12", "3"}, {"a", ""}, {"A", ""}, {"a ", ""}, {"", "a"}, {"7", ""}, {"007", ""}, {"a/b", "c"}, {"a", "b/c"},
			{"a%2Fb", "c"}, {"é", ""}, {"e", ""}, {"\x00\xff", "{}#*'"}, {strings.Repeat("\xff", 511), "a"}, {strings.Repeat("\xff", 511), "b"},
		}
		for want := range int64(2) {
			for _, scope := range scopes {
				equal(t, must(lines.Next(t.Context(), scope...)), want+1)
			}
			f.flush() // the second round rests on the ledger's keys
		}
		listed := 0
		for counter, err := range lines.Counters(t.Context(), ordo.CounterQuery{}) {
			check(err)
			listed++
			if !slices.ContainsFunc(scopes, func(s []string) bool { return slices.Equal(s, counter.Scope) }) {
				t.Errorf("listed an unknown scope %q", counter.Scope)
			}
		}
		equal(t, listed, len(scopes))
	})
}

type appTenant struct{}

func TestTenantsAndNamespacesAreApart(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, options := f.Context(), ordo.SequenceOptions{PerTenant: true}
		lines := must(f.client(func(c *ordo.Config) {
			c.Tenant = func(ctx context.Context) string { tenant, _ := ctx.Value(appTenant{}).(string); return tenant }
		}).Sequence("line", options))
		acme := ordo.WithTenant(ctx, "acme")
		equal(f, must(lines.Next(acme)), 1)
		equal(f, must(lines.Next(context.WithValue(ctx, appTenant{}, "acme"))), 2)
		equal(f, must(lines.Next(ordo.WithTenant(ctx, "globex"))), 1)
		refused(f, failure(lines.Next(ctx)), ordo.ErrInvalid, "tenant")

		other := must(f.client(func(c *ordo.Config) { c.Namespace = "}other{" }).Sequence("line", options))
		equal(f, must(other.Next(acme)), 1)
	})
}

func TestBadCallsTakeNothing(t *testing.T) {
	t.Parallel()
	f, ctx := embeddedFleet(t), t.Context()
	lines := f.sequence(ordo.SequenceOptions{Scope: []string{"order"}})
	refused(t, failure(lines.Next(ctx)), ordo.ErrInvalid, "order")
	refused(t, failure(lines.Next(ctx, "1", "2")), ordo.ErrInvalid, "gives 2")
	refused(t, failure(lines.Next(ctx, strings.Repeat("x", 513))), ordo.ErrInvalid, "512")
	for _, n := range []int64{0, -1, 1e12 + 1, math.MaxInt64} {
		refused(t, failure(lines.Take(ctx, n, "1")), ordo.ErrInvalid, "count")
	}
	refused(t, failure(lines.With(ordo.Call{ExpiresIn: time.Hour}).Next(ctx, "1")), ordo.ErrInvalid, "expiring")
	refused(t, failure(lines.With(ordo.Call{Period: "2020-02"}).Next(ctx, "1")), ordo.ErrInvalid)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	refused(t, failure(lines.Next(cancelled, "1")), context.Canceled)
	equal(t, must(lines.Next(ctx, "1")), 1)

	for word, options := range map[string]ordo.SequenceOptions{
		"step": {Step: -1}, "offset": {Step: 2, Offset: 2}, "block": {Block: -1}, "start": {Start: 10, Max: 9},
		"named": {Scope: []string{"a", "a"}}, "reset": {Reset: "fortnight"}, "expire": {Expiring: true, Reset: ordo.Daily},
	} {
		refused(t, failure(f.client().Sequence("other", options)), ordo.ErrInvalid, word)
	}
	refused(t, failure(f.client().Definition(ctx, "other")), ordo.ErrUnknown)
}

func TestStartAppliesOnlyToANewCounter(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		options := ordo.SequenceOptions{Start: 1000, Scope: []string{"order"}}
		equal(f, must(f.sequence(options).Last(f.Context(), "1")), 999)
		equal(f, must(f.sequence(options).Take(f.Context(), 2, "1")), ordo.Range{First: 1000, Last: 1001})
		equal(f, must(f.sequence(options).Next(f.Context(), "1")), 1002)
		options.Start = 0
		equal(f, must(f.sequence(options).Next(f.Context(), "2")), 1000)
		equal(f, must(must(f.client().Sequence("zero", ordo.SequenceOptions{Start: ordo.StartAtZero})).Next(f.Context())), 0)
	})
}

func TestTheWholeRangeIsExact(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx := f.Context()
		lines := f.sequence(ordo.SequenceOptions{Start: math.MinInt64 + 1})
		equal(f, must(lines.Next(ctx)), math.MinInt64+1)
		equal(f, must(must(f.client().Serial("line", "{seq}", ordo.SerialOptions{})).Next(ctx)), "-9223372036854775806")
		for _, value := range []int64{-2, 1e9 - 1, 1e14 - 1, 1<<53 - 1, 201605131024011014} {
			check(lines.Advance(ctx, value))
			for i := range int64(4) {
				equal(f, must(lines.Next(ctx)), value+i+1)
			}
		}
		equal(f, must(lines.Take(ctx, 1e12)).Last, 201605131024011018+1e12)
		check(lines.Advance(ctx, math.MaxInt64-2))
		refused(f, failure(lines.Take(ctx, 3)), ordo.ErrExhausted)
		equal(f, must(lines.Take(ctx, 2)).Last, math.MaxInt64)
		refused(f, failure(lines.Next(ctx)), ordo.ErrExhausted, "9223372036854775807")
	})
}

func TestEveryNumberUpToTheMaximumIsIssued(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		lines := f.sequence(ordo.SequenceOptions{Max: 300})
		dense(f, together(16, func(caller int) (mine []int64) {
			for {
				batch, err := lines.Take(f.Context(), 1+int64(caller%2)*6)
				if err != nil {
					refused(f, err, ordo.ErrExhausted, "300")
					return mine
				}
				mine = slices.AppendSeq(mine, batch.All())
			}
		}), 1, 300)
	})
}

func TestStepAndOffset(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx := f.Context()
		even := must(f.client().Sequence("even", ordo.SequenceOptions{Step: 2}))
		equal(f, must(even.Next(ctx)), 2)
		odd := f.sequence(ordo.SequenceOptions{Step: 2, Offset: 1, Max: 20})
		equal(f, must(odd.Last(ctx)), 0)
		if got := slices.Collect(must(odd.Take(ctx, 3)).All()); !slices.Equal(got, []int64{1, 3, 5}) {
			f.Fatalf("got %v", got)
		}
		equal(f, must(odd.Last(ctx)), 5)
		check(odd.Advance(ctx, 11))
		equal(f, must(odd.Next(ctx)), 13)
		check(odd.Advance(ctx, 16))
		equal(f, must(odd.Next(ctx)), 17)
		refused(f, failure(odd.Take(ctx, 2)), ordo.ErrExhausted)
		equal(f, must(odd.Next(ctx)), 19)
	})
}

func TestAdvanceRewindAndForget(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, lines, other := f.Context(), f.sequence(ordo.SequenceOptions{}), f.sequence(ordo.SequenceOptions{})
		for range 100 { // opens a window that reaches well past 103
			must(lines.Next(ctx))
		}
		check(other.Advance(ctx, 50))
		equal(f, must(lines.Next(ctx)), 101)
		check(other.Advance(ctx, 103))
		equal(f, must(lines.Last(ctx)), 103)
		equal(f, must(lines.Next(ctx)), 104)
		check(other.RewindAllowingRepeats(ctx, 7))
		equal(f, must(lines.Next(ctx)), 8)
		check(other.ForgetAllowingRepeats(ctx))
		equal(f, must(lines.Next(ctx)), 1)
	})
}

func TestARewindStopsAtTheFloor(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		lines := f.sequence(ordo.SequenceOptions{Floor: floorAt(41)})
		must(lines.Take(f.Context(), 10))
		check(lines.RewindAllowingRepeats(f.Context(), 0))
		equal(f, must(lines.Next(f.Context())), 42)
	})
}

func TestAdvancesUnderLoadLeaveNoGapOrRepeat(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		lines, operator := f.sequence(ordo.SequenceOptions{}), f.sequence(ordo.SequenceOptions{})
		dense(f, together(9, func(caller int) (mine []int64) {
			for i := range 50 {
				if caller > 0 {
					mine = append(mine, must(lines.Next(f.Context())))
				} else if i < 10 {
					check(operator.Advance(f.Context(), 0))
				}
			}
			return mine
		}), 1, 400)
	})
}

func TestExpiry(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, lines := f.Context(), f.sequence(ordo.SequenceOptions{Expiring: true})
		equal(f, must(lines.With(ordo.Call{ExpiresAt: time.Now().Add(time.Hour)}).Next(ctx)), 1)
		f.flush()
		equal(f, must(lines.Next(ctx)), 2)
		refused(f, failure(lines.With(ordo.Call{ExpiresAt: time.Now().Add(-time.Second)}).Next(ctx)), ordo.ErrInvalid, "passed")
		check(lines.With(ordo.Call{ExpiresIn: 50 * time.Millisecond}).Advance(ctx, 10)) // the latest setting wins
		testenv.Eventually(f, "the counter to expire", func() bool { return must(lines.Last(ctx)) == 0 })
		equal(f, must(lines.Next(ctx)), 1)
	})
}

func TestBlocks(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx := ordo.WithTenant(f.Context(), "acme")
		options := ordo.SequenceOptions{PerTenant: true, Block: 100, Floor: floorAt(41)}
		lines, other := f.sequence(options), f.sequence(options)
		bound := must(lines.Bind(ctx))
		numbers := together(9, func(caller int) (mine []int64) {
			for range 300 {
				switch caller % 3 {
				case 0:
					mine = append(mine, must(bound.Next(f.Context())))
				case 1:
					mine = append(mine, must(lines.Next(ctx)))
				default:
					mine = append(mine, must(other.Next(ctx)))
				}
			}
			return mine
		})
		unique(f, numbers)
		equal(f, numbers[0], 42)
		check(lines.Advance(ctx, 1e6))
		above(f, must(bound.Next(ctx)), 1e6)
	})
}

func TestABoundBlockDoesNotAllocate(t *testing.T) {
	bound := must(embeddedFleet(t).sequence(ordo.SequenceOptions{Block: 1e6}).Bind(t.Context()))
	must(bound.Next(t.Context()))
	equal(t, testing.AllocsPerRun(1000, func() { must(bound.Next(t.Context())) }), 0)
}

func TestListingAndPruning(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx := f.Context()
		lines := must(f.client(idleAfter(40*time.Millisecond)).Sequence("line", ordo.SequenceOptions{PerTenant: true, Scope: []string{"order"}, Floor: floorAt(10)}))
		together(300, func(i int) []int64 {
			return []int64{must(lines.Next(ordo.WithTenant(ctx, []string{"acme", "acme2"}[i%2]), strconv.Itoa(i/2)))}
		})
		list := func(q ordo.CounterQuery) (all []ordo.Counter) {
			for counter, err := range lines.Counters(ctx, q) {
				check(err)
				all = append(all, counter)
			}
			return all
		}
		all := list(ordo.CounterQuery{})
		equal(f, len(all), 300)
		equal(f, all[0].Last, 11)
		equal(f, len(list(ordo.CounterQuery{After: all[199].Cursor})), 100)
		equal(f, len(list(ordo.CounterQuery{Tenant: "acme"})), 150)
		equal(f, len(list(ordo.CounterQuery{Tenant: "acme", Prefix: "14"})), 11)
		equal(f, len(list(ordo.CounterQuery{Tenant: "acme", Scope: []string{"14"}})), 1)

		equal(f, must(lines.PruneAllowingRepeats(ctx, ordo.CounterQuery{IdleFor: time.Hour})), 0)
		idle := ordo.CounterQuery{Tenant: "acme", IdleFor: time.Millisecond}
		testenv.Eventually(f, "the counters to be idle", func() bool { return len(list(idle)) == 150 })
		equal(f, must(lines.PruneAllowingRepeats(ctx, idle)), 150)
		equal(f, len(list(ordo.CounterQuery{})), 150)
		equal(f, must(lines.Next(ordo.WithTenant(ctx, "acme"), "1")), 11)

		floorless := must(f.client().Sequence("floorless", ordo.SequenceOptions{}))
		refused(f, failure(floorless.PruneAllowingRepeats(ctx, idle)), ordo.ErrInvalid, "floor")
	})
}
