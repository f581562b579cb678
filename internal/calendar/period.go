package calendar

import (
	"fmt"
	"time"
)

// Period is the span of time that one counter serves. The zero Period is the
// endless one of a counter that never restarts.
type Period struct {
	// Label is stored as part of the counter's identity, so its spelling must
	// never change: 2020-02-28T13, 2020-02-28, 2020-W09, 2020-02, 2020-Q1 and
	// 2020, or FY2020-Q1 and FY2020 for a fiscal year that starts in 2020.
	// Labels are distinct in any year, and sort in time order from 1 to 9999.
	Label string
	// Start is the period's first instant, and End the next period's.
	Start, End time.Time
}

// Contains reports whether t falls in p.
func (p Period) Contains(t time.Time) bool {
	return p.Label == "" || !t.Before(p.Start) && t.Before(p.End)
}

// Period returns the period that contains t.
func (c Calendar) Period(t time.Time) Period {
	switch c.Reset {
	case "", Never:
		return Period{}
	case Hour:
		return c.hourPeriod(c.wall(t.Unix()).Truncate(time.Hour))
	default:
		return c.dayPeriod(c.Read(t).Day)
	}
}

// hourPeriod labels an hour by the wall clock's date, not the business day, so
// that the hours after midnight sort after those before it.
func (c Calendar) hourPeriod(wall time.Time) Period {
	return Period{Label: wall.Format("2006-01-02T15"), Start: c.instant(wall), End: c.instant(wall.Add(time.Hour))}
}

func (c Calendar) dayPeriod(day time.Time) Period {
	first, next := c.Days(day)
	return Period{Label: c.label(first), Start: c.StartOfDay(first), End: c.StartOfDay(next)}
}

// Days returns the first business day of the period that contains day, and the
// day after its last. An hour counts as its day; [Never] gives zero times.
func (c Calendar) Days(day time.Time) (first, next time.Time) {
	switch c.Reset {
	case Hour, Day:
		return day, day.Add(24 * time.Hour)
	case Week:
		first = mondayOf(day)
		return first, first.AddDate(0, 0, 7)
	case Month:
		first = Date(day.Year(), day.Month(), 1)
		return first, first.AddDate(0, 1, 0)
	case Quarter:
		first = c.firstOfQuarter(c.Fiscal(day))
		return first, first.AddDate(0, 3, 0)
	case Year:
		year, _ := c.Fiscal(day)
		first = c.firstOfQuarter(year, 1)
		return first, first.AddDate(1, 0, 0)
	default:
		return time.Time{}, time.Time{}
	}
}

func (c Calendar) firstOfQuarter(year, quarter int) time.Time {
	return Date(year, c.firstMonth()+time.Month(3*(quarter-1)), 1)
}

func (c Calendar) label(first time.Time) string {
	switch c.Reset {
	case Week:
		year, week := first.ISOWeek()
		return fmt.Sprintf("%04d-W%02d", year, week)
	case Month:
		return first.Format("2006-01")
	case Quarter, Year:
		year, quarter := c.Fiscal(first)
		label := fmt.Sprintf("%04d", year)
		if c.IsFiscal() {
			label = "FY" + label
		}
		if c.Reset == Quarter {
			label += fmt.Sprintf("-Q%d", quarter)
		}
		return label
	default:
		return first.Format(time.DateOnly)
	}
}
