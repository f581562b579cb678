package calendar

import (
	"sort"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Reading is an instant as a calendar sees it.
type Reading struct {
	// Day is the business day; see [Date].
	Day time.Time
	// Hour is the hour on the wall clock, 0 to 23.
	Hour int
}

// Read returns the business day and the hour at t.
func (c Calendar) Read(t time.Time) Reading {
	wall := c.wall(t.Unix())
	return Reading{Day: Date(wall.Add(-c.DayStart).Date()), Hour: wall.Hour()}
}

// StartOfDay returns the first instant of a business day or, if the zone
// skipped that day, of the next.
func (c Calendar) StartOfDay(day time.Time) time.Time {
	return c.instant(day.Add(c.DayStart))
}

// StartOfHour returns the first instant of r's hour or, if the zone skipped
// that hour, of the next. The business day must start on the hour.
func (c Calendar) StartOfHour(r Reading) time.Time {
	sinceMidnight := time.Duration(r.Hour) * time.Hour
	if sinceMidnight < c.DayStart {
		sinceMidnight += 24 * time.Hour
	}
	return c.instant(r.Day.Add(sinceMidnight))
}

// wall returns the latest time that the zone's clocks have shown up to a Unix
// second, as that time of day in UTC. It never decreases.
func (c Calendar) wall(unix int64) time.Time {
	offset := c.offset(unix)
	shown := unix + offset
	// Time.ZoneBounds would save the search, but with compact zone files it can
	// miss a zone's last change of rules.
	if yesterday := unix - secondsPerDay; c.offset(yesterday) > offset {
		last := firstSecond(yesterday, unix, func(unix int64) bool { return c.offset(unix) <= offset }) - 1
		shown = max(shown, last+c.offset(last))
	}
	return time.Unix(shown, 0).UTC()
}

// instant inverts wall: it returns the first instant at which the clocks show w
// or later. [time.Date] makes no such promise for skipped and repeated times.
func (c Calendar) instant(w time.Time) time.Time {
	reached := func(unix int64) bool { return !c.wall(unix).Before(w) }
	unix := w.Unix() - c.offset(w.Unix())
	if !reached(unix) || reached(unix-1) {
		// The offset changes nearby. No offset is as large as a day.
		unix = firstSecond(w.Unix()-secondsPerDay, w.Unix()+secondsPerDay, reached)
	}
	return time.Unix(unix, 0).In(c.zone())
}

// firstSecond returns the Unix second from which ok holds, between from and to.
func firstSecond(from, to int64, ok func(unix int64) bool) int64 {
	return from + int64(sort.Search(int(to-from), func(i int) bool { return ok(from + int64(i)) }))
}

func (c Calendar) offset(unix int64) int64 {
	_, seconds := time.Unix(unix, 0).In(c.zone()).Zone()
	return int64(seconds)
}

func (c Calendar) zone() *time.Location {
	if c.Zone == nil {
		return time.Local
	}
	return c.Zone
}
