package pattern

import (
	"math"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

// Stamp is a pattern with its date filled in. Its methods take the values of
// all the scope parts that the pattern was compiled with.
type Stamp struct {
	// Period is that of the counter whose numbers the stamp prints.
	Period calendar.Period

	pattern     *Pattern
	reading     calendar.Reading
	segments    []segment // the pattern's, with dates turned into literals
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
			s.segments = appendLiteral(s.segments, seg.date.format(seg.date.value(p.calendar, r)))
		case literalSegment:
			s.segments = appendLiteral(s.segments, seg.literal)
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

// Format prints n, which must not pass the pattern's Max. It allocates once for a text of up to 128 bytes.
func (s *Stamp) Format(scope []string, n int64) string {
	text := make([]byte, 0, 128) // on the stack
	for i := range s.segments {
		switch seg := &s.segments[i]; seg.kind {
		case scopeSegment:
			text = append(text, scope[seg.part]...)
		case numberSegment:
			if n < 0 {
				text, n = append(text, '-'), -n
			}
			text = appendPadded(text, uint64(n), s.pattern.width)
		case checkSegment:
			text = appendPadded(text, uint64(seg.check.compute(text)), seg.check.digits())
		default:
			text = append(text, seg.literal...)
		}
	}
	return string(text)
}

var zeros = [MaxWidth]byte([]byte(strings.Repeat("0", MaxWidth)))

// appendPadded appends n in decimal, with zeros in front to fill width.
func appendPadded(text []byte, n uint64, width int) []byte {
	digits, first := zeros, MaxWidth
	for ; n > 0; n /= 10 {
		first--
		digits[first] = '0' + byte(n%10)
	}
	return append(text, digits[min(first, MaxWidth-width):]...)
}

// PeriodPrefix returns the text that every number of s's period starts with. It is not escaped for LIKE.
func (s *Stamp) PeriodPrefix(scope []string) string {
	var b strings.Builder
	for _, seg := range s.pattern.segments {
		text, shared := s.periodText(seg, scope)
		if !shared {
			break
		}
		b.WriteString(text)
	}
	return b.String()
}

// Databases disagree on how to escape these in LIKE, and all agree that _ matches them.
var likeWildcards = strings.NewReplacer("%", "_", `\`, "_")

// PeriodLike returns a LIKE pattern for the texts of s's period. The number may
// have any width, since a floor that missed a row would let its number repeat.
func (s *Stamp) PeriodLike(scope []string) string {
	var b strings.Builder
	for _, seg := range s.pattern.segments {
		switch text, shared := s.periodText(seg, scope); {
		case shared:
			b.WriteString(likeWildcards.Replace(text))
		case seg.kind == numberSegment:
			b.WriteByte('%')
		case seg.kind == checkSegment:
			b.WriteString(strings.Repeat("_", seg.check.digits()))
		default:
			b.WriteString(strings.Repeat("_", len(text)))
		}
	}
	return b.String()
}

// periodText returns what seg prints whatever the number, and whether all of s's period shares that.
func (s *Stamp) periodText(seg segment, scope []string) (text string, shared bool) {
	switch seg.kind {
	case literalSegment:
		return seg.literal, true
	case scopeSegment:
		return scope[seg.part], true
	case dateSegment:
		return seg.date.format(seg.date.value(s.pattern.calendar, s.reading)), s.steady(seg.date)
	default:
		return "", false
	}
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
