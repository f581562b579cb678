package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

var (
	// ErrCheckDigit means that a text has the right form but wrong check digits.
	ErrCheckDigit = errors.New("wrong check digits")
	// ErrAmbiguous means that a text does not show where its scope parts end.
	ErrAmbiguous = errors.New("ambiguous")
)

// maxGuesses bounds the search for the ends of unknown scope parts, which would
// otherwise be exponential in their number.
const maxGuesses = 1 << 15

// Parsed is what a printed number says.
type Parsed struct {
	// Date is the start of the finest unit printed, and zero if none is.
	Date time.Time
	// Period is that of the counter which issued the number.
	Period calendar.Period
	// Scope has an element for each scope part, "" for those not printed.
	Scope  []string
	Number int64
}

// Parse undoes [Stamp.Format]. It ignores white space around text, and the case
// of the pattern's literal text. What the date fields leave open, such as the
// century, is taken to be as close to near as they allow.
func (p *Pattern) Parse(text string, near time.Time) (Parsed, error) {
	return p.parse(trim(text), nil, near)
}

// ParseIn is [Pattern.Parse] for a text whose scope is known. It is never
// ambiguous, and refuses a text that prints another scope.
func (p *Pattern) ParseIn(text string, scope []string, near time.Time) (Parsed, error) {
	if len(scope) != len(p.scope) {
		return Parsed{}, fmt.Errorf("the scope has %d parts, but pattern %q needs %d", len(scope), p.text, len(p.scope))
	}
	trimmed := trim(text)
	parsed, err := p.parse(trimmed, scope, near)
	if err != nil && trimmed != text {
		// The white space may belong to a scope part.
		if exact, exactErr := p.parse(text, scope, near); exactErr == nil {
			return exact, nil
		}
	}
	return parsed, err
}

func trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")) }

func (p *Pattern) parse(text string, scope []string, near time.Time) (Parsed, error) {
	m := matcher{
		Pattern: p, input: text, near: near, given: scope,
		parts: make([]string, len(p.scope)), bound: make([]bool, len(p.scope)),
		values: make([]int, 0, len(p.dates)),
	}
	m.match(p.segments, text)
	switch {
	case len(m.found) > 1:
		a, b := m.found[0], m.found[1]
		return Parsed{}, fmt.Errorf("%.80q is %w: it could be number %d of scope %.80q or number %d of scope %.80q; give the scope",
			text, ErrAmbiguous, a.Number, a.Scope, b.Number, b.Scope)
	case m.guesses > maxGuesses:
		return Parsed{}, fmt.Errorf("%.80q is %w: its scope parts could end in too many places; give the scope", text, ErrAmbiguous)
	case len(m.found) == 1:
		return m.found[0], nil
	case m.flaw != nil:
		return Parsed{}, fmt.Errorf("%.80q has %w", text, m.flaw)
	}
	example := p.example(p.calendar.Read(near))
	if scope != nil {
		example = p.At(near).Format(scope, 1)
	}
	return Parsed{}, fmt.Errorf("%.80q does not match pattern %q, which prints numbers like %q", text, p.text, example)
}

// matcher searches for the ways in which a pattern could have printed a text.
type matcher struct {
	*Pattern
	input string
	near  time.Time
	given []string // the scope, if it is known

	// The reading being tried.
	parts   []string
	bound   []bool // whether parts[i] is set
	values  []int  // of the date fields so far
	number  string
	check   checkDigits
	checkAt int

	guesses int
	found   []Parsed
	flaw    error // why a reading of the right form was rejected
}

// match tries each way in which segments could print exactly rest.
func (m *matcher) match(segments []segment, rest string) {
	if len(segments) == 0 {
		if rest == "" {
			m.accept()
		}
		return
	}
	switch seg, later := &segments[0], segments[1:]; seg.kind {
	case literalSegment:
		if n := len(seg.literal); n <= len(rest) && strings.EqualFold(rest[:n], seg.literal) {
			m.match(later, rest[n:])
		}
	case dateSegment:
		if n := seg.date.digits; countDigits(rest, n) == n {
			value, _ := strconv.Atoi(rest[:n])
			m.values = append(m.values, value)
			m.match(later, rest[n:])
			m.values = m.values[:len(m.values)-1]
		}
	case checkSegment:
		if n := seg.check.digits(); countDigits(rest, n) == n {
			m.check, m.checkAt = seg.check, len(m.input)-len(rest)
			m.match(later, rest[n:])
		}
	case numberSegment:
		longest := m.width
		if m.grows && !strings.HasPrefix(rest, "0") {
			longest = MaxWidth
		}
		for n := countDigits(rest, longest); n >= m.width && m.guess(); n-- {
			m.number = rest[:n]
			m.match(later, rest[n:])
		}
	case scopeSegment:
		m.matchPart(seg.part, later, rest)
	}
}

func (m *matcher) matchPart(part int, later []segment, rest string) {
	if m.given != nil {
		m.parts[part], m.bound[part] = m.given[part], true
	}
	if m.bound[part] {
		if after, ok := strings.CutPrefix(rest, m.parts[part]); ok {
			m.match(later, after)
		}
		return
	}
	m.bound[part] = true
	for n := 0; n <= len(rest) && m.guess(); n++ {
		m.parts[part] = rest[:n]
		m.match(later, rest[n:])
	}
	m.bound[part] = false
}

// guess counts a choice, and reports whether the search should go on.
func (m *matcher) guess() bool {
	m.guesses++
	return len(m.found) < 2 && m.guesses <= maxGuesses
}

// accept records the reading being tried, if its values are possible.
func (m *matcher) accept() {
	if m.check != noCheck {
		printed, _ := strconv.Atoi(m.input[m.checkAt:][:m.check.digits()])
		if printed != m.check.compute([]byte(m.input[:m.checkAt])) {
			m.flaw = fmt.Errorf("%w: look for a typing mistake", ErrCheckDigit)
			return
		}
	}
	number, err := strconv.ParseInt(m.number, 10, 64)
	if err != nil {
		m.flaw = errors.New("a number too large for 64 bits")
		return
	}
	date, period, ok := printedDate{m.Pattern, m.values}.resolve(m.near)
	if !ok {
		m.flaw = fmt.Errorf("a date that does not exist, by pattern %q", m.text)
		return
	}
	m.found = append(m.found, Parsed{Date: date, Period: period, Scope: slices.Clone(m.parts), Number: number})
}

// countDigits returns how many digits text starts with, up to limit.
func countDigits(text string, limit int) int {
	n := 0
	for n < min(limit, len(text)) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}
