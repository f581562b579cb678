package numbers_test

import (
	"slices"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestARepeatedRequestGetsTheFirstAnswer(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, options := ordo.WithTenant(f.Context(), "acme"), ordo.SequenceOptions{PerTenant: true, Scope: []string{"order"}}
		once := ordo.Call{IdempotencyKey: "request 1"}
		instances := []*ordo.Sequence{f.sequence(options).With(once), f.sequence(options).With(once)}
		lasts := together(16, func(i int) []int64 { return []int64{must(instances[i%2].Take(ctx, 3, "a")).Last} })
		equal(f, len(slices.Compact(lasts)), 1)
		equal(f, must(f.sequence(options).Last(ctx, "a")), 3)

		f.flush()
		equal(f, must(instances[0].Take(ctx, 3, "a")), ordo.Range{First: 1, Last: 3})
		refused(f, failure(instances[0].Take(ctx, 2, "a")), ordo.ErrKeyReused, "request 1")
		refused(f, failure(instances[0].Take(ctx, 3, "b")), ordo.ErrKeyReused)
		equal(f, must(instances[0].Next(ordo.WithTenant(ctx, "globex"), "a")), 1)
	})
}

func TestARepeatAfterMidnightKeepsItsDate(t *testing.T) {
	t.Parallel()
	// A zone in which midnight is two seconds away.
	midnight := time.Now().Truncate(time.Second).Add(2 * time.Second)
	zone := time.FixedZone("", -int(midnight.Unix()%86400))
	orders := embeddedFleet(t).serial("{yyyyMMdd}{seq:6}", ordo.SerialOptions{Zone: zone})
	once := orders.With(ordo.Call{IdempotencyKey: "k"})
	first := must(once.Next(t.Context()))
	time.Sleep(time.Until(midnight))
	equal(t, must(once.Next(t.Context())), first)
	if fresh := must(orders.Next(t.Context())); fresh <= first {
		t.Fatalf("%s came after %s", fresh, first)
	}
}

func TestAFailedRequestFreesItsKeyAndAnOldKeyIsForgotten(t *testing.T) {
	t.Parallel()
	c := embeddedFleet(t).client(func(c *ordo.Config) { c.IdempotencyTime = 100 * time.Millisecond })
	once := must(c.Sequence("line", ordo.SequenceOptions{Max: 5})).With(ordo.Call{IdempotencyKey: "k"})
	refused(t, failure(once.Take(t.Context(), 6)), ordo.ErrExhausted)
	equal(t, must(once.Next(t.Context())), 1)
	testenv.Eventually(t, "the key to be forgotten", func() bool { return must(once.Next(t.Context())) == 2 })
}
