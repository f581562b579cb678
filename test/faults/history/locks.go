package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// grace is the longest that a holder trusts its lock without hearing from Redis.
	grace = 5 * time.Second
	// waking is the time that a thawed process gets to notice that its timers have run out.
	waking = time.Second
)

func (c *checker) checkLock(holds []call) {
	holds = slices.DeleteFunc(holds, func(e call) bool { return e.End == 0 }) // never seen live
	slices.SortFunc(holds, func(a, b call) int { return cmp.Compare(a.Start, b.Start) })
	if len(holds) > 0 && holds[0].Index == BusyFund {
		c.checkTakeover(holds)
	}
	var live []call
	var highest call // of the holds that the limits don't excuse
	for _, e := range holds {
		f, excused := c.at(e.Start, e.Recipe), c.onlyFenced(e)
		live = slices.DeleteFunc(live, func(earlier call) bool { return earlier.End < e.Start })
		if rival := slices.IndexFunc(live, func(earlier call) bool { return !excused && !c.onlyFenced(earlier) }); rival >= 0 {
			f.Overlaps++
			f.breach(Exclusive, func() string { return c.describe(e) + " overlaps " + c.describe(live[rival]) })
		} else if len(live) > 0 {
			f.ExcusedOverlaps++
		}
		live = append(live, e)

		switch {
		case excused || e.Recipe == Plain: // which has no tokens
		case highest.Event != nil && e.Value <= highest.Value:
			f.breach(Rising, func() string { return c.describe(e) + " came after " + c.describe(highest) })
		default:
			highest = e
		}
	}
}

// BusyFund is the fund whose lock every client wants all the time.
const BusyFund = 0

// checkTakeover finds how long after each fault the busy fund was left without a holder.
func (c *checker) checkTakeover(holds []call) {
	for i, round := range c.Rounds {
		f := &c.verdict[i][holds[0].Recipe]
		next := slices.IndexFunc(holds, func(e call) bool { return e.End >= round.Healed })
		if next < 0 || holds[next].Start-round.Healed > c.RecoveryLimit {
			f.breach(Recovers, func() string {
				return fmt.Sprintf("nobody held the busy fund within %v of the fault's end", c.RecoveryLimit)
			})
		} else {
			f.noteRecovery(Transfer, holds[next].Start-round.Healed)
		}
	}
}

// onlyFenced reports whether a hold falls under the limits of exclusion: its
// process was frozen, or there were two primaries and it may rest on the wrong one's word.
func (c *checker) onlyFenced(hold call) bool {
	return slices.ContainsFunc(c.Rounds, func(r Round) bool {
		frozen := slices.Contains(r.Frozen, c.Processes[hold.process].Client)
		return hold.End >= r.Began && (frozen && hold.Start <= r.Healed+waking || r.Split && hold.Start <= r.Healed+grace)
	})
}

// checkJournal holds the database against itself, and against what clients were told. It excuses nothing.
func (c *checker) checkJournal(subjects map[Subject][]call) {
	type transfer struct {
		Recipe
		id int64
	}
	committed := map[transfer]bool{}
	for _, fund := range c.Funds {
		entries := slices.DeleteFunc(slices.Clone(c.Journal), func(e Entry) bool { return e.Recipe != fund.Recipe || e.Fund != fund.ID })
		c.checkFund(fund, entries)
		for _, entry := range entries {
			committed[transfer{entry.Recipe, entry.Transfer}] = true
		}
	}
	for recipe := range recipes {
		for _, e := range subjects[Subject{Recipe: recipe, Work: Transfer}] {
			if f := c.at(e.End, recipe); e.succeeded() && !committed[transfer{recipe, e.Value}] {
				f.LostUpdates++
				f.breach(Fenced, func() string { return c.describe(e) + " was confirmed, and is not in the journal" })
			}
		}
	}
}

func (c *checker) checkFund(fund Fund, entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Version, b.Version), cmp.Compare(a.At, b.At)) })
	var before Entry
	var balance int64
	explained := false
	for _, e := range entries {
		switch f := c.at(e.At, e.Recipe); {
		case e.Version == before.Version:
			f.LostUpdates++
			explained = true
			f.breach(Fenced, func() string { return fmt.Sprintf("%+v and %+v changed the same version", before, e) })
		case e.Token < before.Token:
			f.breach(Fenced, func() string { return fmt.Sprintf("%+v committed after %+v, whose token is higher", e, before) })
		}
		before, balance = e, balance+e.Amount
	}
	if f := c.at(before.At, fund.Recipe); balance != fund.Balance && !explained {
		f.LostUpdates++
		f.breach(Fenced, func() string { return fmt.Sprintf("%+v should hold %d by its journal", fund, balance) })
	}
}
