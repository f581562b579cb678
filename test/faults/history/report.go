package history

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Tally counts what happened.
type Tally struct {
	Faults    int64
	Calls     int64 // that returned numbers
	Numbers   int64
	Transfers int64 // that were confirmed
	Unknown   int64 // calls of either kind that failed, were cancelled or never returned

	Repeats, Overlaps, LostUpdates int64
	ExcusedOverlaps                int64 // within the limits of the promise
	Skipped                        int64
	Breaches                       int64 // promises broken, once for each fault

	NumbersBack, LocksBack time.Duration // the slowest recovery
}

func (t *Tally) noteRecovery(work Work, took time.Duration) {
	if work == Transfer {
		t.LocksBack = max(t.LocksBack, took)
	} else {
		t.NumbersBack = max(t.NumbersBack, took)
	}
}

func (t Tally) plus(u Tally) Tally {
	return Tally{
		t.Faults + u.Faults, t.Calls + u.Calls, t.Numbers + u.Numbers, t.Transfers + u.Transfers, t.Unknown + u.Unknown,
		t.Repeats + u.Repeats, t.Overlaps + u.Overlaps, t.LostUpdates + u.LostUpdates,
		t.ExcusedOverlaps + u.ExcusedOverlaps, t.Skipped + u.Skipped, t.Breaches + u.Breaches,
		max(t.NumbersBack, u.NumbersBack), max(t.LocksBack, u.LocksBack),
	}
}

// A Report totals findings by fault and recipe.
type Report map[string][recipes]Tally

// Add counts in one more set of tallies for a fault.
func (r Report) Add(fault string, tallies [recipes]Tally) {
	for recipe, before := range r[fault] {
		tallies[recipe] = tallies[recipe].plus(before)
	}
	r[fault] = tallies
}

// AddRound counts in a round's findings.
func (r Report) AddRound(fault string, findings [recipes]Finding) {
	var tallies [recipes]Tally
	for recipe, f := range findings {
		tallies[recipe] = f.plus(Tally{Breaches: int64(len(f.Broken))})
	}
	r.Add(fault, tallies)
}

// Total returns the sum over all faults.
func (r Report) Total(recipe Recipe) (total Tally) {
	for _, tallies := range r {
		total = total.plus(tallies[recipe])
	}
	return total
}

var columns = []string{
	"Fault", "Injected", "Calls", "Numbers", "Transfers", "Unknown", "Repeats", "Overlaps",
	"Overlaps within limits", "Lost updates", "Skipped", "Numbers back", "Locks back",
}

// Print writes a Markdown table for each recipe.
func (r Report) Print(w io.Writer) {
	for recipe := range recipes {
		fmt.Fprintf(w, "### %s\n\n| %s |\n|---|%s\n", recipe, strings.Join(columns, " | "), strings.Repeat("--:|", len(columns)-1))
		for _, fault := range slices.Sorted(maps.Keys(r)) {
			r[fault][recipe].print(w, fault)
		}
		r.Total(recipe).print(w, "**Total**")
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "Checks that Ordo failed, those of order, density, tokens and recovery included: %d.\n", r.Total(Ordo).Breaches)
}

func (t Tally) print(w io.Writer, title string) {
	fmt.Fprintf(w, "| %s |", title)
	for _, n := range []int64{t.Faults, t.Calls, t.Numbers, t.Transfers, t.Unknown, t.Repeats, t.Overlaps, t.ExcusedOverlaps, t.LostUpdates, t.Skipped} {
		fmt.Fprintf(w, " %s |", grouped(n))
	}
	fmt.Fprintf(w, " %.1f s | %.1f s |\n", t.NumbersBack.Seconds(), t.LocksBack.Seconds())
}

func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
