package pattern

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

// zeros pads a number to any width up to MaxWidth.
var zeros = strings.Repeat("0", MaxWidth)

// Stamp is a pattern with its date filled in. Its methods take the values of
// all the scope parts that the pattern was compiled with.
type Stamp struct {
	// Period is that of the counter whose numbers the stamp prints.
	Period calendar.Period

	pattern     *Pattern
	reading     calendar.Reading
	segments    []segment // the pattern's, with dates turned into literals
	size        int       // bytes of the literals and check digits
	from, until int64     // the Unix seconds covered: from <= t < until
}

// At fills in the date fields and finds the period, both from t.
func (p *Pattern) At(t time.Time) *Stamp {
	s := p.stamp(p.calendar.Read(t))
	s.Period = p.calendar.Period(t)

	// Nothing changes within a business day but the hour.
	var span calendar.Period
	switch {
	case p.calendar.Reset == calendar.Hour || p.prints(hourField):
		span = p.every(calendar.Hour).Period(t)
	case p.calendar.Reset != calendar.Never || len(p.dates) > 0:
		span = p.every(calendar.Day).Period(t)
	default:
		s.from, s.until = math.MinInt64, math.MaxInt64
		return s
	}
	s.from, s.until = span.Start.Unix(), span.End.Unix()
	return s
}

func (p *Pattern) stamp(r calendar.Reading) *Stamp {
	s := &Stamp{pattern: p, reading: r}
	for _, seg := range p.segments {
		switch seg.kind {
		case dateSegment:
			seg.literal = seg.date.format(seg.date.value(p.calendar, r))
			fallthrough
		case literalSegment:
			s.segments = appendLiteral(s.segments, seg.literal)
			s.size += len(seg.literal)
		case checkSegment:
			s.size += seg.check.digits
			fallthrough
		default:
			s.segments = append(s.segments, seg)
		}
	}
	return s
}

// Covers reports whether s may stand in for the stamp at t. A stamp with a date
// or a period covers one business day at most, even if the next has the same.
func (s *Stamp) Covers(t time.Time) bool {
	unix := t.Unix()
	return s.from <= unix && unix < s.until
}

// Format prints n, which must be from 0 to the pattern's Max. It allocates once.
func (s *Stamp) Format(scope []string, n int64) string {
	var buffer [20]byte
	digits := strconv.AppendInt(buffer[:0], n, 10)
	padding := max(s.pattern.width-len(digits), 0)
	size := s.size + padding + len(digits)
	for i := range s.segments {
		if seg := &s.segments[i]; seg.kind == scopeSegment {
			size += len(scope[seg.part])
		}
	}

	var b strings.Builder
	b.Grow(size)
	for i := range s.segments {
		switch seg := &s.segments[i]; seg.kind {
		case scopeSegment:
			b.WriteString(scope[seg.part])
		case numberSegment:
			b.WriteString(zeros[:padding])
			b.Write(digits)
		case checkSegment:
			check := strconv.Itoa(seg.check.compute(b.String())) // no allocation below 100
			b.WriteString(zeros[:seg.check.digits-len(check)])
			b.WriteString(check)
		default:
			b.WriteString(seg.literal)
		}
	}
	return b.String()
}

// Prefix returns the text before {seq}. It is not escaped for LIKE.
func (s *Stamp) Prefix(scope []string) string {
	return s.prefix(scope, func(dateField) bool { return true })
}

// PeriodPrefix returns the text that every number of s's period starts with,
// which is what a search for the counter's highest number needs. It is shorter
// than [Stamp.Prefix] if the counter restarts less often than the date changes.
func (s *Stamp) PeriodPrefix(scope []string) string { return s.prefix(scope, s.steady) }

func (s *Stamp) prefix(scope []string, include func(dateField) bool) string {
	var b strings.Builder
	for _, seg := range s.pattern.segments {
		switch {
		case seg.kind == literalSegment:
			b.WriteString(seg.literal)
		case seg.kind == scopeSegment:
			b.WriteString(scope[seg.part])
		case seg.kind == dateSegment && include(seg.date):
			b.WriteString(seg.date.format(seg.date.value(s.pattern.calendar, s.reading)))
		default:
			return b.String()
		}
	}
	return b.String()
}

// steady reports whether f keeps its value throughout s's period.
func (s *Stamp) steady(f dateField) bool {
	c := s.pattern.calendar
	if c.Reset == calendar.Never || f.kind == hourField {
		return c.Reset == calendar.Hour
	}
	want := f.value(c, s.reading)
	for day, next := c.Days(s.reading.Day); day.Before(next); day = day.Add(oneDay) {
		if f.value(c, calendar.Reading{Day: day}) != want {
			return false
		}
	}
	return true
}
