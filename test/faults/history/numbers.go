package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// windowSeconds is how much of a busy counter's peak traffic can be open in Redis.
	windowSeconds = 10
	// afterglow is how long after a fault a window from before its end may still be in use.
	afterglow = 2 * windowSeconds * time.Second
	// A counter is quiet if its calls are always this far apart.
	quietTime = 3 * time.Second
	// maxResends is how often go-redis repeats a command.
	maxResends = 3
)

func (c *checker) checkCounter(subject Subject, calls []call) {
	allowance := c.allowance(calls)
	calls = slices.DeleteFunc(calls, func(e call) bool { return !e.succeeded() })
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.End, b.End)) })

	below := call{Event: &Event{Subject: subject, Value: subject.Floor(), Count: 1}} // reaches highest of those so far
	for _, e := range calls {
		switch gap := e.Value - below.last() - 1; {
		case gap < 0:
			f := c.at(max(e.End, below.End), e.Recipe)
			f.Repeats += min(-gap, int64(e.Count))
			f.breach(Unique, func() string { return c.describe(e) + " repeats " + c.describe(below) })
		case gap > 0:
			f := c.at(e.End, e.Recipe)
			f.Skipped += gap
			if excess := c.excuse(gap, allowance, min(below.Start, e.Start), max(below.End, e.End)); excess > 0 {
				f.breach(Dense, func() string {
					return fmt.Sprintf("%d skipped, %d more than allowed, between %s and %s", gap, excess, c.describe(below), c.describe(e))
				})
			}
		}
		if e.last() > below.last() {
			below = e
		}
	}
	c.checkOrder(calls)
}

// checkOrder looks, from the highest number down, for a call that started after a higher one had returned.
func (c *checker) checkOrder(ascending []call) {
	var higher call
	settled := Instant(math.MaxInt64) // when the first of the higher numbers became binding
	for _, e := range slices.Backward(ascending) {
		if e.Start > settled {
			c.at(e.Start, e.Recipe).breach(Ordered, func() string { return c.describe(e) + " came after " + c.describe(higher) })
		}
		binding := e.End
		for _, round := range c.Rounds[c.roundAt(e.Start) : c.roundAt(e.End)+1] {
			if round.Split && round.met(e.Event) {
				binding = max(binding, round.Healed+afterglow) // the surviving primary may have a lower window to use up
			}
		}
		if binding < settled {
			higher, settled = e, binding
		}
	}
}

// allowance returns how many of a counter's numbers each round may skip.
func (c *checker) allowance(calls []call) []int64 {
	allowance, window := make([]int64, len(c.Rounds)), openWindow(calls)
	for i, round := range c.Rounds {
		open := window
		if quiet := window == 0; quiet { // then only a call that is in the middle of its refill has any
			for _, e := range calls {
				if round.met(e.Event) {
					open += int64(e.Count)
				}
			}
		}
		allowance[i] = int64(round.Windows) * open
	}
	for _, e := range calls {
		wasted, until := 0, e.End
		if !e.succeeded() {
			wasted, until = 1, max(e.Start, e.End)+afterglow // it may still be on its way
		}
		from, _ := slices.BinarySearch(c.breaks[e.process], e.Start)
		to, _ := slices.BinarySearch(c.breaks[e.process], until)
		if wasted += min(to-from, maxResends); wasted > 0 {
			allowance[c.roundAt(max(e.Start, e.End))] += int64(wasted) * int64(e.Count)
		}
	}
	return allowance
}

// openWindow returns the most numbers that the promise lets a counter with these calls have open.
func openWindow(calls []call) int64 {
	slices.SortFunc(calls, func(a, b call) int { return cmp.Compare(a.Start, b.Start) })
	var peak, inSecond int64
	quiet, oldest := true, 0
	for i, e := range calls {
		if i > 0 && e.Start-max(calls[i-1].Start, calls[i-1].End) < quietTime {
			quiet = false
		}
		for inSecond += int64(e.Count); e.Start-calls[oldest].Start > time.Second; oldest++ {
			inSecond -= int64(calls[oldest].Count)
		}
		peak = max(peak, inSecond)
	}
	if quiet {
		return 0
	}
	return windowSeconds * peak
}

// excuse charges a gap that opened between two instants to the rounds that could
// have caused it, oldest first, and returns what is left over.
func (c *checker) excuse(gap int64, allowance []int64, from, to Instant) int64 {
	for i, round := range c.Rounds {
		if (i == 0 || round.Opened <= to) && (i >= c.roundAt(from) || from <= round.Healed+afterglow) {
			charged := min(gap, allowance[i])
			gap, allowance[i] = gap-charged, allowance[i]-charged
		}
	}
	return gap
}
