// Package pattern prints and parses serial numbers such as INV-202002-00017.
//
// For one scope, every field but {seq} has a fixed width. A text's length thus
// fixes where each field lies, and two texts are equal only if their numbers
// and date fields are. [Compile] then checks that equal date fields mean the
// same period, so a counter that never repeats a number never repeats a text.
// The exceptions are asked for: AllowRepeats, and two-digit years a century on.
//
// The package reads no clock and does no I/O. Its values are immutable.
package pattern

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ordo/ordo/internal/calendar"
)

const (
	// MaxLength is the longest pattern, in bytes.
	MaxLength = 256
	// MaxWidth is the largest width of {seq:WIDTH}.
	MaxWidth = 40
	// Plain is how a sequence with no pattern is printed.
	Plain = "{seq}"
)

// Options are the settings that a pattern is compiled against.
type Options struct {
	// Calendar drives the date fields and the counter's period. An empty Reset
	// means the finest date field.
	Calendar calendar.Calendar
	// Scope names the scope parts, which the pattern may print as {name}.
	Scope []string
	// Widen lets numbers outgrow the width of {seq:WIDTH}.
	Widen bool
	// AllowRepeats accepts a pattern that prints the same text in two periods.
	AllowRepeats bool
}

// Pattern is a compiled pattern.
type Pattern struct {
	text     string
	calendar calendar.Calendar
	scope    []string
	segments []segment
	dates    []dateField // those of segments, in order
	width    int         // the fewest digits of a number, at least 1
	grows    bool        // whether a number may have more than width digits
}

type segmentKind uint8

const (
	literalSegment segmentKind = iota
	dateSegment
	scopeSegment
	numberSegment
	checkSegment
)

// segment is one piece of a pattern. Its kind says which other field is set.
type segment struct {
	kind    segmentKind
	literal string
	date    dateField
	part    int // index into the scope
	check   checkDigits
}

// Compile checks a pattern, alone and against its options. It ignores the byte
// order mark and line ending that a file may have left around text. It takes
// milliseconds, so keep the result.
func Compile(text string, o Options) (*Pattern, error) {
	text = strings.TrimRight(strings.TrimPrefix(text, "\uFEFF"), "\r\n")
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the pattern is %d bytes long: the limit is %d", len(text), MaxLength)
	}
	p := &Pattern{text: text, calendar: o.Calendar, scope: slices.Clone(o.Scope), grows: o.Widen}
	if err := (&scanner{Pattern: p}).scan(); err != nil {
		return nil, err
	}
	if p.calendar.Reset == "" {
		p.calendar.Reset = p.finestUnit()
	}
	// A printed hour asks as much of the calendar as an hourly reset does.
	for _, c := range []calendar.Calendar{p.calendar, p.every(p.finestUnit())} {
		if err := c.Validate(); err != nil {
			return nil, err
		}
	}
	if !o.AllowRepeats {
		if err := p.checkRepeats(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// CompileOptional is [Compile] for a sequence that may have no pattern. Its bare
// numbers make no claim to differ between periods, so they may repeat.
func CompileOptional(text string, o Options) (*Pattern, error) {
	if text == "" {
		text, o.AllowRepeats = Plain, true
	}
	return Compile(text, o)
}

// String returns the text that p was compiled from.
func (p *Pattern) String() string { return p.text }

// Calendar returns the calendar of p's counters. Its Reset is never empty.
func (p *Pattern) Calendar() calendar.Calendar { return p.calendar }

// Max returns the highest number that p can print.
func (p *Pattern) Max() int64 {
	if p.grows || p.width > 18 {
		return math.MaxInt64
	}
	return int64(math.Pow10(p.width)) - 1
}

// units lists the resets from the most frequent to the rarest.
var units = []calendar.Reset{
	calendar.Hour, calendar.Day, calendar.Week, calendar.Month, calendar.Quarter, calendar.Year, calendar.Never,
}

func (p *Pattern) finestUnit() calendar.Reset {
	for _, unit := range units {
		if slices.ContainsFunc(p.dates, func(f dateField) bool { return f.unit() == unit }) {
			return unit
		}
	}
	return calendar.Never
}

// every returns p's calendar with another reset.
func (p *Pattern) every(unit calendar.Reset) calendar.Calendar {
	c := p.calendar
	c.Reset = unit
	return c
}

func (p *Pattern) prints(kind dateKind) bool {
	return slices.ContainsFunc(p.dates, func(f dateField) bool { return f.kind == kind })
}

func (p *Pattern) has(kind segmentKind) bool {
	return slices.ContainsFunc(p.segments, func(s segment) bool { return s.kind == kind })
}
