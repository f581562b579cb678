package pattern

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

// printedDate is the date fields of a text: values[i] was read for dates[i].
type printedDate struct {
	*Pattern
	values []int
}

// resolve finds when the fields were printed. It proposes days and keeps those
// that print the same, so it needs no rules on which fields go together.
func (d printedDate) resolve(near time.Time) (date time.Time, period calendar.Period, ok bool) {
	c := d.calendar
	if len(d.dates) == 0 {
		return time.Time{}, c.Period(near), true
	}
	now := c.Read(near)
	hour, printsHour := d.value(hourField)
	day, ok := d.closestDay(now.Day, hour)
	if !ok || hour > 23 {
		return time.Time{}, calendar.Period{}, false
	}
	if printsHour {
		date = c.StartOfHour(calendar.Reading{Day: day, Hour: hour})
	} else {
		date = c.StartOfDay(day)
	}
	switch {
	case d.prints(dayField) && !d.matches(c.Read(date)):
		return time.Time{}, calendar.Period{}, false // the zone skipped this hour or day
	case d.matches(now):
		// With repeats allowed, several periods may print these fields.
		return date, c.Period(near), true
	}
	return date, c.Period(date), true
}

// closestDay returns the first day of a run of days that print d. Of several
// runs it prefers the one with today, then one in today's period, then the closest.
func (d printedDate) closestDay(today time.Time, hour int) (best time.Time, found bool) {
	prints := func(day time.Time) bool { return d.matches(calendar.Reading{Day: day, Hour: hour}) }
	printsToday := prints(today)
	if !slices.ContainsFunc(d.dates, func(f dateField) bool { return f.kind != hourField }) {
		return today, printsToday
	}
	first, next := d.calendar.Days(today)
	least := int64(math.MaxInt64)
	for day := range d.candidates(today.Year()) {
		if !prints(day) || prints(day.Add(-oneDay)) || printsToday && day.After(today) {
			continue
		}
		distance := max(day.Unix()-today.Unix(), today.Unix()-day.Unix())
		if day.Before(first) || !day.Before(next) {
			distance += math.MaxInt32
		}
		if distance < least {
			best, found, least = day, true, distance
		}
	}
	return best, found
}

// candidates yields every day on which a run of days that print d might start.
func (d printedDate) candidates(thisYear int) iter.Seq[time.Time] {
	firstYear, lastYear := d.years(thisYear)
	firstMonth, lastMonth := 1, 12
	if month, ok := d.value(monthField); ok {
		firstMonth, lastMonth = month, month
	}
	dayOfMonth, printsDay := d.value(dayField)
	week, printsWeek := d.value(weekField)
	return func(yield func(time.Time) bool) {
		for year := firstYear; year <= lastYear; year++ {
			if printsWeek && !printsDay {
				for weekday := range 7 {
					if !yield(calendar.Monday(year, week).AddDate(0, 0, weekday)) {
						return
					}
				}
				continue
			}
			for month := firstMonth; month <= lastMonth; month++ {
				if !yield(calendar.Date(year, time.Month(month), max(dayOfMonth, 1))) {
					return
				}
			}
		}
	}
}

// years returns the range of years to search.
func (d printedDate) years(thisYear int) (first, last int) {
	// Without a year, go as far as the next 29 February or week 53 can be.
	year, reach := thisYear, 8
	for i, f := range d.dates {
		// Fiscal years and week-years are within one of the calendar's.
		switch {
		case f.isYear() && f.digits == 4:
			return d.values[i] - 1, d.values[i] + 1
		case f.isYear():
			earliest := thisYear - 50
			year, reach = earliest+((d.values[i]-earliest)%100+100)%100, 1
		}
	}
	return year - reach, year + reach
}

func (d printedDate) value(kind dateKind) (int, bool) {
	for i, f := range d.dates {
		if f.kind == kind {
			return d.values[i], true
		}
	}
	return 0, false
}

func (d printedDate) matches(r calendar.Reading) bool {
	for i, f := range d.dates {
		if shown, ok := f.shown(f.value(d.calendar, r)); !ok || shown != d.values[i] {
			return false
		}
	}
	return true
}
