package pattern

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

func TestParse(t *testing.T) {
	t.Parallel()
	near := instant(t, "2024-06-15")
	for _, tt := range []struct {
		pattern            string
		o                  Options
		text, date, period string
		scope              []string
		n                  int64
	}{
		{"INV{yyyyMM}{seq:5}", Options{}, "INV20170500143", "2017-05-01", "2017-05", nil, 143},
		{"INV{yyyyMM}{seq:5}", Options{}, "\uFEFF inv20170500143\r\n", "2017-05-01", "2017-05", nil, 143},
		{"{fy}/{seq:4}", fiscal(time.April), "22-23/0812", "2022-04-01", "FY2022", nil, 812},
		{"{fyend}Q{quarter}{seq}", fiscal(time.April), "2023Q412", "2023-01-01", "FY2022-Q4", nil, 12},
		{"{isoyear}{isoweek}{seq}", Options{}, "2025017", "2024-12-30", "2025-W01", nil, 7},
		{"{yyyyMMddHH}{seq}", resets(calendar.Month), "20200228137", "2020-02-28T13:00:00Z", "2020-02", nil, 7},
		{"{yy}-{seq}", Options{}, "74-1", "1974-01-01", "1974", nil, 1},
		{"{yy}-{seq}", Options{}, "73-1", "2073-01-01", "2073", nil, 1},
		{"{MMdd}{seq}", Options{AllowRepeats: true}, "12311", "2023-12-31", "2023-12-31", nil, 1},
		{"{seq:2}{yyyy}", Options{Widen: true}, "1232020", "2020-01-01", "2020", nil, 123},
		{"{shop}-{seq:3}", scoped("region", "shop"), "N-Y-007", "0001-01-01", "", []string{"", "N-Y"}, 7},
		{"{shop}{seq}/{shop}", scoped("shop"), "1234/12", "0001-01-01", "", []string{"12"}, 34},
	} {
		got, err := compile(t, tt.pattern, tt.o).Parse(tt.text, near)
		if err != nil || got.Number != tt.n || !got.Date.Equal(instant(t, tt.date)) || got.Period.Label != tt.period || !slices.Equal(got.Scope, tt.scope) {
			t.Errorf("%s, %q: got %+v, %v", tt.pattern, tt.text, got, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	t.Parallel()
	c := calendar.Calendar{Zone: zone(t, "America/New_York"), FiscalStart: time.April}
	o := Options{Calendar: c, Scope: []string{"a", "b", "c"}, AllowRepeats: true}
	for _, tt := range [][3]string{
		{"INV{yyyy}{seq:3}", "", `prints numbers like "INV2024001"`},
		{"INV{yyyy}{seq:3}", "INV202401", "does not match"},
		{"INV{yyyy}{seq:3}", "INV20241000", "does not match"},
		{"{seq}", "007", "does not match"},
		{"{seq}", "-7", "does not match"},
		{"{seq}", "2.02E+13", "does not match"},
		{"{seq}", "9223372036854775808", "too large"},
		{"{yyyyMMdd}{seq}", "202302291", "a date that does not exist"},
		{"{yyyyMM}{seq}", "2023131", "a date that does not exist"},
		{"{yyyyMMddHH}{seq}", "20240310021", "a date that does not exist"},
		{"{HH}{seq}", "241", "a date that does not exist"},
		{"{isoyear}{isoweek}{seq}", "2021531", "a date that does not exist"},
		{"{fy}/{seq}", "22-24/1", "a date that does not exist"},
		{"{a}{seq}", "NY12", `number 12 of scope ["NY" "" ""] or number 2 of scope ["NY1" "" ""]`},
		{"{a}{b}{c}-{seq}", strings.Repeat("x", 1<<20), "too many places"},
	} {
		_, err := compile(t, tt[0], o).Parse(tt[1], instant(t, "2024-06-15"))
		wantError(t, tt[1], err, tt[2])
	}
}

func TestAKnownScopeSettlesAmbiguity(t *testing.T) {
	p, now := compile(t, "{shop}{seq}", scoped("shop")), time.Now()
	if _, err := p.Parse("123", now); !errors.Is(err, ErrAmbiguous) {
		t.Errorf("without a scope: %v", err)
	}
	for _, shop := range []string{"", "1", "12", " 1", "a"} {
		checkRoundTrip(t, p, []string{shop}, 23, now, now)
	}
	_, err := p.ParseIn("a23", []string{"A"}, now)
	wantError(t, "another scope", err, `numbers like "A1"`)
	_, err = p.ParseIn("a23", nil, now)
	wantError(t, "no scope", err, "the scope has 0 parts")
}

func TestCheckDigitsCatchAnyWrongDigit(t *testing.T) {
	now := time.Now()
	for _, check := range []string{"{luhn}", "{mod97}"} {
		p := compile(t, "A{yyyy}{seq:6}"+check, Options{})
		text := p.At(now).Format(nil, 90817)
		for i := 1; i < len(text); i++ {
			for _, digit := range "0123456789" {
				typed := text[:i] + string(digit) + text[i+1:]
				if _, err := p.Parse(typed, now); errors.Is(err, ErrCheckDigit) != (typed != text) {
					t.Errorf("%s for %s: %v", typed, text, err)
				}
			}
		}
	}
}

// Whatever parses must be a text that the pattern prints.
func FuzzParse(f *testing.F) {
	c := calendar.Calendar{Zone: zone(f, "Australia/Lord_Howe"), FiscalStart: time.April, DayStart: 2 * time.Hour}
	near := instant(f, "2024-04-07")
	var patterns []*Pattern
	for i, text := range []string{
		"INV{yyMMddHH}{seq:3}", "{a}/{fy}Q{quarter}/{seq}", "{seq:2}{isoyear}{isoweek}{luhn}", "{a}-{b}-{yyyyMMdd}{seq:4}{mod97}", "{MMdd}{seq}",
	} {
		p := compile(f, text, Options{Calendar: c, Scope: []string{"a", "b"}, Widen: true, AllowRepeats: true})
		patterns = append(patterns, p)
		f.Add(uint8(i), p.At(near).Format([]string{"NY", "7"}, 42))
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		p := patterns[int(which)%len(patterns)]
		got, err := p.Parse(text, near)
		if err != nil {
			return
		}
		if s := p.At(got.Date); !strings.EqualFold(s.Format(got.Scope, got.Number), trim(text)) || s.Period != got.Period {
			t.Fatalf("%s: parsed %+v, which prints %q in %v", p, got, s.Format(got.Scope, got.Number), s.Period)
		}
	})
}
