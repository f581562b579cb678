package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxText is the longest date or label read, in bytes.
const maxText = 64

var (
	// A bare hour needs its T; otherwise "28 Feb 20" would end in one.
	timeSyntax = regexp.MustCompile(`^(.*\d)T(\d\d?)()()()()()$|` +
		`^(.*?[^\sT])(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*([AP]M)?\s*(\S*)$`)
	compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)$`)
	dayCount    = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)

	errSyntax = errors.New("is not a date")
)

// spelled is a date as it was written, before a calendar gives it meaning.
type spelled struct {
	days    []time.Time // each day that the text could mean
	hasTime bool
	clock   time.Duration  // since midnight
	zone    *time.Location // nil if the text gives no offset
}

// readSpelling reads upper-case text as a date and an optional time. Its errors
// are predicates, to follow the quoted text.
func readSpelling(text string, shortYears bool) (s spelled, err error) {
	if m := timeSyntax.FindStringSubmatch(text); m != nil {
		groups := m[1:8]
		if groups[0] == "" {
			groups = m[8:]
		}
		text = groups[0]
		if s, err = readTime(groups[1:]); err != nil {
			return s, err
		}
	}
	s.days, err = readDays(text, shortYears)
	return s, err
}

// readTime takes the hour, minute, second, fraction, AM or PM, and offset.
func readTime(groups []string) (spelled, error) {
	hour, minute, second := number(groups[0]), number(groups[1]), number(groups[2])
	fraction, half, offset := groups[3], groups[4], groups[5]
	if hour > 23 || minute > 59 || second > 59 || half != "" && hour > 12 {
		return spelled{}, errors.New("has a time of day that does not exist")
	}
	switch half {
	case "AM":
		hour %= 12
	case "PM":
		hour = hour%12 + 12
	}
	nanoseconds := number((fraction + "000000000")[:9])
	s := spelled{hasTime: true, clock: time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(nanoseconds)}
	if offset != "" {
		var ok bool
		if s.zone, ok = parseOffset(offset); !ok {
			return s, fmt.Errorf("ends in %q, which is not an offset such as Z or +08:00", offset)
		}
	}
	return s, nil
}

// readDays tries the three orders in use, and returns every day that results.
func readDays(text string, shortYears bool) ([]time.Time, error) {
	if dayCount.MatchString(text) {
		return nil, errors.New("looks like a spreadsheet's count of days, which starts from 1900 or 1904")
	}
	w := words(text)
	if m := compactDate.FindStringSubmatch(text); m != nil {
		w = m[1:]
	}
	if len(w) != 3 {
		return nil, errSyntax
	}
	var days []time.Time
	for _, ymd := range [][3]string{{w[0], w[1], w[2]}, {w[2], w[1], w[0]}, {w[2], w[0], w[1]}} {
		if day, ok := readDay(ymd[0], ymd[1], ymd[2]); ok && !slices.Contains(days, day) {
			days = append(days, day)
		}
	}
	switch {
	case len(days) == 0:
		return nil, errors.New("is not a date that exists")
	case !shortYears && !slices.ContainsFunc(w, func(word string) bool { return len(word) == 4 && isDigits(word) }):
		return nil, errors.New("is ambiguous, because its year has two digits")
	}
	return days, nil
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-/., 年月日", r) })
}

func readDay(y, m, d string) (time.Time, bool) {
	year, month := readYear(y), readMonth(m)
	if year == 0 || month == 0 || len(d) > 2 || !isDigits(d) {
		return time.Time{}, false
	}
	day := Date(year, month, number(d))
	return day, day.Day() == number(d)
}

// readYear returns 0 for what is not a year. Two digits mean 1969 to 2068.
func readYear(word string) int {
	switch {
	case isDigits(word) && len(word) == 4:
		return number(word)
	case isDigits(word) && len(word) == 2:
		return 1969 + (number(word)+31)%100
	}
	return 0
}

// readMonth takes a number or an English name, and returns 0 for anything else.
func readMonth(word string) time.Month {
	for month := time.January; month <= time.December; month++ {
		byNumber := len(word) <= 2 && isDigits(word) && number(word) == int(month)
		if byNumber || len(word) >= 3 && strings.HasPrefix(strings.ToUpper(month.String()), word) {
			return month
		}
	}
	return 0
}

func isDigits(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// onlyDay refuses to choose between readings.
func onlyDay(days []time.Time) (time.Time, error) {
	if len(days) > 1 {
		return time.Time{}, fmt.Errorf("is ambiguous, because it could be %s or %s", days[0].Format(time.DateOnly), days[1].Format(time.DateOnly))
	}
	return days[0], nil
}
