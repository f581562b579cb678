package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	letterFields = map[string]dateField{
		"yyyy": {yearField, 4},
		"yy":   {yearField, 2},
		"mm":   {monthField, 2},
		"dd":   {dayField, 2},
		"hh":   {hourField, 2},
	}
	namedFields = map[string]dateField{
		"isoweek":   {weekField, 2},
		"isoyear":   {weekYearField, 4},
		"quarter":   {quarterField, 1},
		"fystart":   {fiscalStartField, 4},
		"fyend":     {fiscalEndField, 4},
		"isoyear:2": {weekYearField, 2},
		"fystart:2": {fiscalStartField, 2},
		"fyend:2":   {fiscalEndField, 2},
		"isoyear:4": {weekYearField, 4},
		"fystart:4": {fiscalStartField, 4},
		"fyend:4":   {fiscalEndField, 4},
	}
	checkFields = map[string]checkDigits{"luhn": luhn, "mod97": mod97}

	errUnknownField = errors.New("is not a field")
	errMinutes      = errors.New("has mm next to the hour, where it means minutes, and the finest date field is the hour: remove it, or write the month as MM before the hour")
)

// scanner fills in a Pattern's segments from its text.
type scanner struct {
	*Pattern
	offset      int  // where the piece being read starts
	lowerMonth  bool // the latest date field is a month spelled mm
	weekYearPos int  // where the latest {isoyear} starts
}

func (s *scanner) scan() error {
	for s.offset < len(s.text) {
		rest := s.text[s.offset:]
		piece, err := s.next(rest)
		if err != nil {
			return s.errorAt(s.offset, fmt.Errorf("%q %w", piece, err))
		}
		s.offset += len(piece)
	}
	switch {
	case !s.has(numberSegment):
		return fmt.Errorf("pattern %q has no place for the number: add {seq}, or {seq:6} for six digits", s.text)
	case s.prints(weekYearField) && !s.prints(weekField):
		return s.errorAt(s.weekYearPos, errors.New("{isoyear} is the year of an ISO week, and differs from the calendar's around New Year: add {isoweek}, or use {yyyy}"))
	}
	return nil
}

func (s *scanner) errorAt(offset int, err error) error {
	return fmt.Errorf("pattern %q, column %d: %w", s.text, utf8.RuneCountInString(s.text[:offset])+1, err)
}

// next reads the character or field that rest starts with, and returns it. Its
// errors are predicates, to follow the quoted piece.
func (s *scanner) next(rest string) (piece string, err error) {
	switch {
	case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
		s.addLiteral(rest[:1])
		return rest[:2], nil
	case rest[0] == '}':
		return "}", errors.New("closes no field: write }} to print a brace")
	case rest[0] == '{':
		end := strings.IndexAny(rest[1:], "{}") + 1
		if end == 0 || rest[end] == '{' {
			return "{", errors.New("is never closed: add }, or write {{ to print a brace")
		}
		return rest[:end+1], s.field(rest[1:end])
	}
	r, size := utf8.DecodeRuneInString(rest)
	switch piece = rest[:size]; {
	case unprintable(r):
		return piece, errors.New("is not printable UTF-8 text: remove it")
	case unicode.IsSpace(r) && (s.offset == 0 || size == len(rest)):
		return piece, errors.New("is white space at the edge of the number, where nobody would see it: remove it")
	}
	s.addLiteral(piece)
	return piece, nil
}

func unprintable(r rune) bool { return r == utf8.RuneError || r == '\uFEFF' || unicode.IsControl(r) }

// field reads the text between a pair of braces.
func (s *scanner) field(body string) error {
	part := slices.Index(s.scope, body)
	body = strings.TrimSpace(body)
	if part < 0 {
		part = slices.Index(s.scope, body)
	}
	if part < 0 {
		return s.explain(s.builtIn(body))
	}
	if s.isBuiltIn(body) {
		return errors.New("is both a scope part and a built-in field: rename the scope part")
	}
	s.segments = append(s.segments, segment{kind: scopeSegment, part: part})
	return nil
}

// isBuiltIn reports whether body is a field before the number or after it.
func (s *scanner) isBuiltIn(body string) bool {
	trial := scanner{Pattern: &Pattern{calendar: s.calendar}}
	return trial.builtIn(body) == nil || checkFields[strings.ToLower(body)] != noCheck
}

// explain lists the fields that exist, if err is that a field does not.
func (s *scanner) explain(err error) error {
	if !errors.Is(err, errUnknownField) {
		return err
	}
	parts := "a part named in the scope"
	if len(s.scope) > 0 {
		parts = fmt.Sprintf("a scope part %q", s.scope)
	}
	return fmt.Errorf("%w: use seq, seq:WIDTH, the date letters yyyy, yy, MM, dd and HH, isoyear, isoweek, quarter, fy, fystart, fyend, luhn, mod97, or %s", err, parts)
}

func (s *scanner) builtIn(body string) error {
	key := strings.ToLower(strings.ReplaceAll(body, " ", ""))
	if name, width, sized := strings.Cut(key, ":"); name == "seq" {
		return s.addNumber(width, sized)
	}
	if check, ok := checkFields[key]; ok {
		return s.addCheck(check)
	}
	if f, ok := namedFields[key]; ok {
		s.addDate(f)
		return nil
	}
	if key != "fy" {
		return s.addDateLetters(body)
	}
	if !s.calendar.IsFiscal() {
		return errors.New("prints the two years that a fiscal year spans, but the year starts in January: set the fiscal start month, or use {yy}")
	}
	s.addDate(dateField{fiscalStartField, 2})
	s.addLiteral("-")
	s.addDate(dateField{fiscalEndField, 2})
	return nil
}

func (s *scanner) addNumber(width string, sized bool) error {
	if s.has(numberSegment) {
		return errors.New("is a second number: keep one {seq}")
	}
	s.segments = append(s.segments, segment{kind: numberSegment})
	if !sized {
		s.width, s.grows = 1, true
		return nil
	}
	digits, err := strconv.ParseUint(width, 10, 8)
	if err != nil || digits < 1 || digits > MaxWidth {
		return fmt.Errorf("needs a width from 1 to %d, as in {seq:6}", MaxWidth)
	}
	s.width = int(digits)
	return nil
}

func (s *scanner) addCheck(check checkDigits) error {
	switch {
	case !s.has(numberSegment):
		return errors.New("checks the text before it: move it after {seq}")
	case s.has(checkSegment):
		return errors.New("is a second check: keep one")
	}
	s.segments = append(s.segments, segment{kind: checkSegment, check: check})
	return nil
}

// addDateLetters reads runs of date letters, and the separators between them.
func (s *scanner) addDateLetters(body string) error {
	before := len(s.dates)
	if strings.ContainsFunc(body, notInDate) {
		return errUnknownField
	}
	for body != "" {
		r, size := utf8.DecodeRuneInString(body)
		if !strings.ContainsRune(dateLetters, r) {
			s.addLiteral(body[:size])
			body = body[size:]
			continue
		}
		rest := strings.TrimLeft(body, string([]rune{unicode.ToLower(r), unicode.ToUpper(r)}))
		if err := s.addRun(body[:len(body)-len(rest)], len(s.dates) > before); err != nil {
			return err
		}
		body = rest
	}
	if len(s.dates) == before {
		return errUnknownField
	}
	return nil
}

// dateLetters includes seconds, so that they get an explanation of their own.
const dateLetters = "yYmMdDhHsS"

// notInDate reports whether r is neither a date letter nor a separator, which
// is punctuation, a space, the T of ISO 8601, or a character such as 年.
func notInDate(r rune) bool {
	if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return !strings.ContainsRune(dateLetters+"T", r)
	}
	return unprintable(r)
}

func (s *scanner) addRun(run string, continuesBraces bool) error {
	f, ok := letterFields[strings.ToLower(run)]
	switch {
	case strings.EqualFold(run, "ss"):
		return errors.New("has seconds, and the finest date field is the hour: remove them")
	case !ok:
		return fmt.Errorf("has %q, but date fields are digits of a fixed width: use yyyy, yy, MM, dd or HH", run)
	}
	afterHour := len(s.dates) > 0 && s.dates[len(s.dates)-1].kind == hourField
	if f.kind == monthField && afterHour && (run == "mm" || continuesBraces || s.prints(monthField)) ||
		f.kind == hourField && s.lowerMonth {
		return errMinutes
	}
	s.addDate(f)
	s.lowerMonth = run == "mm"
	return nil
}

func (s *scanner) addDate(f dateField) {
	s.segments = append(s.segments, segment{kind: dateSegment, date: f})
	s.dates = append(s.dates, f)
	s.lowerMonth = false
	if f.kind == weekYearField {
		s.weekYearPos = s.offset
	}
}

func (s *scanner) addLiteral(text string) { s.segments = appendLiteral(s.segments, text) }

// appendLiteral joins text to a literal that ends segments, or starts a new one.
func appendLiteral(segments []segment, text string) []segment {
	if last := len(segments) - 1; last >= 0 && segments[last].kind == literalSegment {
		segments[last].literal += text
		return segments
	}
	return append(segments, segment{kind: literalSegment, literal: text})
}
