// Package calendar divides time into the periods after which counters restart.
//
// Everything derives from one [Reading] of an instant, so a counter's period
// and the date printed beside its number cannot disagree. A calendar never runs
// backwards: when clocks are set back, it holds its reading until they catch
// up. Each period is therefore one unbroken span, whatever the zone does.
//
// The package reads no clock, and no file but the zone database.
package calendar

import (
	"fmt"
	"strings"
	"time"
)

// Reset says how often a counter restarts. The empty Reset means "not said",
// and acts as [Never].
type Reset string

// The resets. Weeks are ISO weeks; quarters and years follow the fiscal year.
const (
	Never   Reset = "never"
	Hour    Reset = "hour"
	Day     Reset = "day"
	Week    Reset = "week"
	Month   Reset = "month"
	Quarter Reset = "quarter"
	Year    Reset = "year"
)

// ParseReset reads a reset in any case, as a noun or an adverb ("day", "Daily").
// Blank text gives the empty Reset.
func ParseReset(text string) (Reset, error) {
	switch clean(strings.ToLower(text)) {
	case "":
		return "", nil
	case "never", "none":
		return Never, nil
	case "hour", "hourly":
		return Hour, nil
	case "day", "daily":
		return Day, nil
	case "week", "weekly":
		return Week, nil
	case "month", "monthly":
		return Month, nil
	case "quarter", "quarterly":
		return Quarter, nil
	case "year", "yearly", "annual", "annually":
		return Year, nil
	}
	return "", unknownReset(text)
}

func unknownReset(text string) error {
	return fmt.Errorf("unknown reset %.40q: use hour, day, week, month, quarter, year or never", text)
}

// Calendar says when days, years and periods begin. The zero Calendar is the
// machine's zone with one endless period.
type Calendar struct {
	// Zone is the time zone; nil means the machine's.
	Zone *time.Location
	// Reset is the length of a period.
	Reset Reset
	// FiscalStart is the first month of the year; zero means January.
	FiscalStart time.Month
	// DayStart is the wall-clock time at which the business day turns. Earlier
	// hours belong to the day before.
	DayStart time.Duration
}

// Validate reports why c cannot be used. The other methods assume that it can.
func (c Calendar) Validate() error {
	switch c.Reset {
	case "", Never, Hour, Day, Week, Month, Quarter, Year:
	default:
		return unknownReset(string(c.Reset))
	}
	switch offset := c.offset(0); {
	case c.FiscalStart < 0 || c.FiscalStart > time.December:
		return fmt.Errorf("the fiscal year cannot start in month %d: use 1 to 12", c.FiscalStart)
	case c.DayStart < 0 || c.DayStart >= 24*time.Hour || c.DayStart%time.Minute != 0:
		return fmt.Errorf("the business day cannot start at %v: use whole minutes from 0 to 23h59m", c.DayStart)
	case c.Reset == Hour && c.DayStart%time.Hour != 0:
		return fmt.Errorf("a business day that starts at %v splits an hour between two days: start it on the hour, or do not number by the hour", c.DayStart)
	case max(offset, -offset) >= secondsPerDay:
		return fmt.Errorf("the zone is %d seconds from UTC: use an offset of less than a day", offset)
	}
	return nil
}

// IsFiscal reports whether c's years start in a month other than January.
func (c Calendar) IsFiscal() bool { return c.FiscalStart > time.January }

// Fiscal places a business day in its fiscal year, which is named by the
// calendar year in which it starts, and in a quarter of that year, 1 to 4.
func (c Calendar) Fiscal(day time.Time) (year, quarter int) {
	year, month, _ := day.Date()
	elapsed := int(month - c.firstMonth())
	if elapsed < 0 {
		year, elapsed = year-1, elapsed+12
	}
	return year, elapsed/3 + 1
}

func (c Calendar) firstMonth() time.Month { return max(c.FiscalStart, time.January) }

// Date returns a business day as this package represents one: midnight UTC,
// where arithmetic meets no daylight saving. It normalises as [time.Date] does.
func Date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Monday returns the first day of an ISO week.
func Monday(isoYear, week int) time.Time {
	// Week 1 is the week of 4 January.
	return mondayOf(Date(isoYear, time.January, 4+7*(week-1)))
}

func mondayOf(day time.Time) time.Time {
	return day.AddDate(0, 0, -(int(day.Weekday())+6)%7)
}
