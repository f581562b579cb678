package pattern

import (
	"fmt"
	"slices"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

const oneDay = 24 * time.Hour

// Weekdays and leap years recur every 28 years, so these days hold every way in
// which a week, a month, a quarter and a year can overlap. They span less than
// a century, which is what lets a two-digit year pass.
var (
	cycleStart = calendar.Date(2024, time.January, 1)
	cycleEnd   = cycleStart.AddDate(29, 0, 0)
)

// repeat is two moments in different periods whose date fields are equal.
type repeat struct{ first, again calendar.Reading }

// checkRepeats refuses a pattern that prints one text in two periods.
func (p *Pattern) checkRepeats() error {
	r, found := p.findRepeat(p.calendar.Reset)
	if !found {
		return nil
	}
	when := func(r calendar.Reading) string {
		if p.calendar.Reset == calendar.Hour {
			return fmt.Sprintf("%s at %02d:00", r.Day.Format(time.DateOnly), r.Hour)
		}
		return r.Day.Format(time.DateOnly)
	}
	unit := string(p.calendar.Reset)
	if p.followsFiscalYear() {
		unit = "fiscal " + unit
	}
	return fmt.Errorf("pattern %q would print %q on %s and again on %s, because the counter restarts each %s: print %s, set the reset to %s, or allow repeats",
		p.text, p.example(r.first), when(r.first), when(r.again), unit, p.fieldsForReset(), p.safeReset())
}

// findRepeat walks the calendar instead of reasoning about which fields imply
// which periods, where weeks and fiscal years make for many special cases.
func (p *Pattern) findRepeat(reset calendar.Reset) (repeat, bool) {
	switch {
	case reset == calendar.Never:
		return repeat{}, false
	case reset == calendar.Hour && !p.prints(hourField):
		hour := int(p.calendar.DayStart / time.Hour)
		return repeat{calendar.Reading{Day: cycleStart, Hour: hour}, calendar.Reading{Day: cycleStart, Hour: (hour + 1) % 24}}, true
	}
	c := p.every(reset)
	firstPrinted := map[[dateKinds]int16]time.Time{}
	var start, next time.Time // of the period that day is in
	for day := cycleStart; day.Before(cycleEnd); day = day.Add(oneDay) {
		if !day.Before(next) {
			start, next = c.Days(day)
		}
		var values [dateKinds]int16
		for _, f := range p.dates {
			values[f.kind] = int16(f.value(c, calendar.Reading{Day: day})) //nolint:gosec // at most a year of the cycle
		}
		first, seen := firstPrinted[values]
		if !seen {
			firstPrinted[values] = day
		} else if first.Before(start) {
			return repeat{calendar.Reading{Day: first}, calendar.Reading{Day: day}}, true
		}
	}
	return repeat{}, false
}

// safeReset returns the most frequent reset, rarer than p's, without repeats.
func (p *Pattern) safeReset() calendar.Reset {
	rarer := units[slices.Index(units, p.calendar.Reset)+1:]
	return rarer[slices.IndexFunc(rarer, func(reset calendar.Reset) bool {
		_, found := p.findRepeat(reset)
		return !found
	})]
}

// fieldsForReset returns fields that tell p's periods apart.
func (p *Pattern) fieldsForReset() string {
	year := "{yyyy}"
	if p.followsFiscalYear() {
		year = "{fy}"
	}
	switch p.calendar.Reset {
	case calendar.Hour:
		return "{yyyyMMddHH}"
	case calendar.Day:
		return "{yyyyMMdd}"
	case calendar.Week:
		return "{isoyear} and {isoweek}"
	case calendar.Month:
		return "{yyyyMM}"
	case calendar.Quarter:
		return year + " and {quarter}"
	default:
		return year
	}
}

func (p *Pattern) followsFiscalYear() bool {
	return p.calendar.IsFiscal() && (p.calendar.Reset == calendar.Quarter || p.calendar.Reset == calendar.Year)
}

// example prints number 1 at r, with the scope parts' names for their values.
func (p *Pattern) example(r calendar.Reading) string {
	scope := make([]string, len(p.scope))
	for i, name := range p.scope {
		scope[i] = "<" + name + ">"
	}
	return p.stamp(r).Format(scope, 1)
}
