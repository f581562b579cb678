package pattern

import (
	"fmt"

	"github.com/ordo/ordo/internal/calendar"
)

type dateKind uint8

const (
	hourField dateKind = iota
	dayField
	weekField
	monthField
	quarterField
	yearField
	weekYearField
	fiscalStartField
	fiscalEndField
	dateKinds // how many there are
)

// dateField is a part of a date, printed in a fixed number of digits.
type dateField struct {
	kind   dateKind
	digits int
}

// unit says how often the field changes.
func (f dateField) unit() calendar.Reset {
	switch f.kind {
	case hourField:
		return calendar.Hour
	case dayField:
		return calendar.Day
	case weekField:
		return calendar.Week
	case monthField:
		return calendar.Month
	case quarterField:
		return calendar.Quarter
	default:
		return calendar.Year
	}
}

func (f dateField) isYear() bool { return f.unit() == calendar.Year }

// value returns the field at r. A year keeps its century.
func (f dateField) value(c calendar.Calendar, r calendar.Reading) int {
	switch f.kind {
	case hourField:
		return r.Hour
	case dayField:
		return r.Day.Day()
	case weekField:
		_, week := r.Day.ISOWeek()
		return week
	case monthField:
		return int(r.Day.Month())
	case quarterField:
		_, quarter := c.Fiscal(r.Day)
		return quarter
	case yearField:
		return r.Day.Year()
	case weekYearField:
		year, _ := r.Day.ISOWeek()
		return year
	default:
		year, _ := c.Fiscal(r.Day)
		if f.kind == fiscalEndField && c.IsFiscal() {
			year++
		}
		return year
	}
}

// shown returns the number that the field's digits spell for a value. It
// reports false for a year outside 1 to 9999.
func (f dateField) shown(value int) (int, bool) {
	if f.isYear() && (value < 1 || value > 9999) {
		return 0, false
	}
	if f.digits == 2 {
		value %= 100
	}
	return value, true
}

func (f dateField) format(value int) string {
	shown, ok := f.shown(value)
	if !ok {
		// Bare, a fifth digit could pass for the first digit of the next field.
		return fmt.Sprintf("[%d]", value)
	}
	return fmt.Sprintf("%0*d", f.digits, shown)
}
