package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	weekLabel = regexp.MustCompile(`^(\d{4})[- ]?W(\d\d?)$`)
	// A spreadsheet may give a bare year decimals.
	yearLabel = regexp.MustCompile(`^(FY ?)?(\d{4})(?:[- ]?Q([1-4])|[.,]0+)?$`)
	// Hand-written keys spell months and hours without separators.
	compactMonth = regexp.MustCompile(`^(\d{4})(\d\d)$`)
	compactHour  = regexp.MustCompile(`^(\d{8})(\d\d)$`)

	errTooLong = fmt.Errorf("is longer than %d bytes", maxText)
	errSkipped = errors.New("never happened in this time zone")
)

// ParseDate reads a document's date: RFC 3339, the same with a space for the T
// or without an offset (then it is in c's zone), or a date alone, which gives
// the first instant of that business day. Other spellings are taken if they
// have one meaning: 31/03/2023 has, and 01/02/2024 has not.
func (c Calendar) ParseDate(text string) (time.Time, error) {
	t, err := c.parseDate(strings.ToUpper(clean(text)))
	if err != nil {
		return time.Time{}, fmt.Errorf("%.64q %w: write it like 2023-03-31 or 2023-03-31T14:30:00+08:00", text, err)
	}
	return t, nil
}

func (c Calendar) parseDate(text string) (time.Time, error) {
	if len(text) > maxText {
		return time.Time{}, errTooLong
	}
	s, err := readSpelling(text, false)
	if err != nil {
		return time.Time{}, err
	}
	day, err := onlyDay(s.days)
	if err != nil {
		return time.Time{}, err
	}
	switch wall := day.Add(s.clock); {
	case s.zone != nil:
		_, offset := wall.In(s.zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second).In(c.zone()), nil
	case s.hasTime:
		return c.instant(wall.Truncate(time.Second)).Add(s.clock % time.Second), nil
	}
	start := c.StartOfDay(day)
	if !c.Read(start).Day.Equal(day) {
		return time.Time{}, errSkipped
	}
	return start, nil
}

// ParsePeriod returns the period with the given label. It also takes what a
// spreadsheet makes of a label (2/28/2020, Feb-20, 2020-02-01 00:00:00), if
// that names the start of exactly one period, and digits alone (202002).
func (c Calendar) ParsePeriod(label string) (Period, error) {
	// A leading apostrophe is how a spreadsheet marks a cell as text.
	text := strings.ToUpper(strings.TrimPrefix(clean(label), "'"))
	if c.Reset == "" || c.Reset == Never {
		if text != "" {
			return Period{}, fmt.Errorf("period %.64q was given for a counter that never restarts: leave the period empty", label)
		}
		return Period{}, nil
	}
	p, err := c.parsePeriod(text)
	if err == nil && !p.Start.Before(p.End) {
		err = errSkipped
	}
	if err != nil {
		example := c.Period(c.StartOfDay(Date(2020, time.August, 28))).Label
		return Period{}, fmt.Errorf("period %.64q %w: the counter restarts each %s, so write it like %s", label, err, c.Reset, example)
	}
	return p, nil
}

func (c Calendar) parsePeriod(text string) (Period, error) {
	switch {
	case text == "":
		return Period{}, errors.New("is empty")
	case len(text) > maxText:
		return Period{}, errTooLong
	case c.Reset == Week:
		return c.parseWeek(text)
	case c.Reset == Quarter || c.Reset == Year:
		return c.parseQuarterOrYear(text)
	case c.Reset == Hour && compactHour.MatchString(text):
		return c.parseStart(compactHour.ReplaceAllString(text, "${1}T${2}"))
	case c.Reset == Month && compactMonth.MatchString(text):
		return c.parseMonth(compactMonth.FindStringSubmatch(text)[1:])
	case c.Reset == Month && len(words(text)) == 2:
		return c.parseMonth(words(text))
	}
	return c.parseStart(text)
}

func (c Calendar) parseWeek(text string) (Period, error) {
	m := weekLabel.FindStringSubmatch(text)
	if m == nil {
		return Period{}, errors.New("is not an ISO week")
	}
	monday := Monday(number(m[1]), number(m[2]))
	if _, week := monday.ISOWeek(); week != number(m[2]) {
		return Period{}, fmt.Errorf("is not a week of %s", m[1])
	}
	return c.dayPeriod(monday), nil
}

func (c Calendar) parseQuarterOrYear(text string) (Period, error) {
	m := yearLabel.FindStringSubmatch(text)
	switch {
	case m == nil || (m[3] != "") != (c.Reset == Quarter):
		return Period{}, fmt.Errorf("is not a %s", c.Reset)
	case m[1] == "" && c.IsFiscal():
		return Period{}, fmt.Errorf("is ambiguous, because the fiscal year starts in %s (FY names the year in which it starts)", c.FiscalStart)
	case m[1] != "" && !c.IsFiscal():
		return Period{}, errors.New("is fiscal, but no fiscal year is set")
	}
	return c.dayPeriod(c.firstOfQuarter(number(m[2]), max(number(m[3]), 1))), nil
}

func (c Calendar) parseMonth(w []string) (Period, error) {
	for _, ym := range [][2]string{{w[0], w[1]}, {w[1], w[0]}} {
		// A two-digit year is known for a year only beside a month's name.
		if first, ok := readDay(ym[0], ym[1], "1"); ok && (len(ym[0]) == 4 || !isDigits(ym[1])) {
			return c.dayPeriod(first), nil
		}
	}
	return Period{}, errors.New("is not a month with a four-digit year")
}

// parseStart reads an hour, a day or a month from the date on which it starts.
func (c Calendar) parseStart(text string) (Period, error) {
	s, err := readSpelling(text, true)
	if err != nil {
		return Period{}, err
	}
	if c.Reset == Month {
		s.days = slices.DeleteFunc(s.days, func(day time.Time) bool { return day.Day() != 1 })
	}
	switch {
	case s.zone != nil:
		return Period{}, errors.New("is an instant with an offset, not a label")
	case c.Reset == Hour && !s.hasTime:
		return Period{}, errors.New("has no hour")
	case len(s.days) == 0, s.clock%time.Hour != 0, c.Reset != Hour && s.clock != 0:
		return Period{}, errors.New("is not the start of a period")
	}
	day, err := onlyDay(s.days)
	switch {
	case err != nil:
		return Period{}, err
	case c.Reset == Hour:
		return c.hourPeriod(day.Add(s.clock)), nil
	}
	return c.dayPeriod(day), nil
}
