package transfer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A spreadsheet runs a cell that looks like a formula, and rewrites one that looks
// like a number or a date. It does neither to one that starts with the mark.
// What follows the mark is exact, with \xHH for the bytes that would not survive.
const mark = "'"

const (
	shownDigits = 11 // a longer number is shown, and so saved, as 1.23457E+11
	keptDigits  = 15 // the digits after these become zeros
)

// cell returns text in a form that a spreadsheet leaves alone.
func cell(text string) string {
	if isWord(text) || isDigits(text) && len(text) <= shownDigits && (text == "0" || text[0] != '0') {
		return text
	}
	var b strings.Builder
	b.WriteString(mark)
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		// Where a semicolon separates cells, what follows it could be a formula.
		if !unicode.IsPrint(r) || r == utf8.RuneError || r == '\\' || r == ';' || r == ' ' && size == len(text) {
			for i := range size {
				fmt.Fprintf(&b, `\x%02X`, text[i])
			}
		} else {
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// isWord allows no digits, since Mar-1 is a date.
func isWord(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) && (i == 0 || r != '-' && r != '_' && r != '.') {
			return false
		}
	}
	return !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false")
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// unmarked is for the cells in which neither the mark nor spaces matter.
func unmarked(cell string) string { return strings.TrimPrefix(strings.TrimSpace(cell), mark) }

var (
	escaped    = regexp.MustCompile(`\\x[0-9A-Fa-f]{2}`)
	scientific = regexp.MustCompile(`^-?\d+([.,]\d+)?[Ee]\+\d+$`)
	// A formatted number has groups of thousands, or decimals that are all zero, or both.
	formatted = regexp.MustCompile(`^([+-]?(?:\d+|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’\x{A0}\x{202F}]\d{3})+)))(?:[.,]0+)?$`)
	twoWays   = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]000$`)

	errEncoding = errors.New("is not UTF-8 text; save the file as CSV UTF-8")
	errRounded  = errors.New("was rounded by a spreadsheet, and its digits are lost; start again from the original, and open this column as text")
)

// doubts checks the cells of one column for a spreadsheet's changes.
type doubts struct {
	exact bool // an earlier number kept more digits than a spreadsheet does
}

// text undoes [cell]. Text without the mark is taken as it stands, unless it seems to have been changed.
func (d *doubts) text(cell string) (string, error) {
	if !utf8.ValidString(cell) || strings.ContainsRune(cell, utf8.RuneError) {
		return "", errEncoding
	}
	if text, marked := strings.CutPrefix(cell, mark); marked {
		return escaped.ReplaceAllStringFunc(text, func(escape string) string {
			b, _ := strconv.ParseUint(escape[2:], 16, 8)
			return string([]byte{byte(b)})
		}), nil
	}
	switch {
	case isDigits(cell):
		return cell, d.checkDigits(cell)
	case scientific.MatchString(cell):
		return "", errRounded
	case strings.TrimSpace(cell) != cell:
		return "", unsure("has spaces around it: remove them")
	case strings.ContainsFunc(cell, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
		return "", unsure("has an invisible character: remove it")
	case formatted.MatchString(cell) && !isDigits(cell[1:]):
		return "", unsure("looks like a number that a spreadsheet formatted: write its digits alone")
	}
	return cell, nil
}

// number reads an integer, however it is formatted.
func (d *doubts) number(cell string) (int64, error) {
	text, marked := strings.CutPrefix(strings.TrimSpace(cell), mark)
	if !isDigits(text) {
		parts := formatted.FindStringSubmatch(text)
		switch {
		case text == "":
			return 0, errors.New("is empty; give the highest number that has been issued")
		case scientific.MatchString(text):
			return 0, errRounded
		case twoWays.MatchString(text):
			return 0, errors.New("may have thousands or decimals; write its digits alone")
		case parts == nil:
			return 0, errors.New("is not a whole number; give the counter's number alone, without a date or prefix")
		}
		text = strings.Map(func(r rune) rune {
			if r != '-' && !unicode.IsDigit(r) {
				return -1
			}
			return r
		}, parts[1])
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New("does not fit in 64 bits")
	}
	if !marked {
		err = d.checkDigits(strings.TrimPrefix(text, "-"))
	}
	return n, err
}

func (d *doubts) checkDigits(digits string) error {
	// A spreadsheet that rounded it would have dropped a leading zero too.
	if len(digits) <= keptDigits || digits[0] == '0' {
		return nil
	}
	if d.exact = d.exact || strings.Trim(digits[keptDigits:], "0") != ""; !d.exact {
		return unsure("has only zeros after its 15th digit, as a spreadsheet's rounding leaves: start again from the original")
	}
	return nil
}

func unsure(doubt string) error {
	return fmt.Errorf("%s, or if it is exact, put %s before it", doubt, mark)
}
