package pattern

import (
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/ordo/ordo/internal/calendar"
)

// compile is Compile, in UTC unless the options name a zone.
func compile(t testing.TB, text string, o Options) *Pattern {
	t.Helper()
	if o.Calendar.Zone == nil {
		o.Calendar.Zone = time.UTC
	}
	p, err := Compile(text, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

// instant reads RFC 3339, or a date as its midnight in UTC.
func instant(t testing.TB, text string) time.Time {
	t.Helper()
	if len(text) == len(time.DateOnly) {
		text += "T00:00:00Z"
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func resets(r calendar.Reset) Options { return Options{Calendar: calendar.Calendar{Reset: r}} }
func fiscal(m time.Month) Options     { return Options{Calendar: calendar.Calendar{FiscalStart: m}} }
func scoped(parts ...string) Options  { return Options{Scope: parts} }

func wantError(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.80q: got error %v, want one with %q", input, err, want)
	}
}

var mistakes = []struct {
	pattern string
	o       Options
	want    string
}{
	{"", Options{}, "has no place for the number: add {seq}"},
	{"INV{yyyy}", Options{}, "has no place for the number"},
	{"INV{seq", Options{}, `column 4: "{" is never closed`},
	{"{yyyy{seq}", Options{}, `column 1: "{" is never closed`},
	{"{seq}}", Options{}, `column 6: "}" closes no field`},
	{"订单{date}{seq}", Options{}, `column 3: "{date}" is not a field: use seq`},
	{"{seq}{}", Options{}, `column 6: "{}" is not a field`},
	{"{Branch}{seq}", scoped("branch"), `or a scope part ["branch"]`},
	{"{seq}-{seq:2}", Options{}, `column 7: "{seq:2}" is a second number`},
	{"A{seq:0}", Options{}, `column 2: "{seq:0}" needs a width from 1 to 40`},
	{"A{seq:41}", Options{}, "needs a width from 1 to 40"},
	{"A{seq:06d}", Options{}, "needs a width from 1 to 40"},
	{"A{yyy}{seq}", Options{}, `column 2: "{yyy}" has "yyy"`},
	{"{yyyyMMMdd}{seq}", Options{}, `has "MMM"`},
	{"{yyyyMd}{seq}", Options{}, `has "M"`},
	{"{yyyyMMddHHmm}{seq}", Options{}, "where it means minutes"},
	{"{YYYYMMDDHHMM}{seq}", Options{}, "where it means minutes"},
	{"{yyyyMMdd}{HH}:{mm}{seq}", Options{}, `column 16: "{mm}" has mm next to the hour`},
	{"{yyyyMMddHHss}{seq}", Options{}, "has seconds"},
	{"A{isoyear}{MM}{seq}", Options{}, "column 2: {isoyear} is the year of an ISO week"},
	{"A{fy}{seq}", Options{}, `column 2: "{fy}" prints the two years that a fiscal year spans`},
	{"A{luhn}{seq}", Options{}, `column 2: "{luhn}" checks the text before it`},
	{"{seq}{luhn}{mod97}", Options{}, `column 12: "{mod97}" is a second check`},
	{"{quarter}{seq}", scoped("quarter"), "both a scope part and a built-in field"},
	{"{seq}{luhn}", scoped("luhn"), "both a scope part and a built-in field"},
	{"{seq} ", Options{}, `column 6: " " is white space`},
	{"A\n{seq}", Options{}, `column 2: "\n" is not printable`},
	{"A\xff{seq}", Options{}, `column 2: "\xff" is not printable`},
	{strings.Repeat("A", 252) + "{seq}", Options{}, "257 bytes long: the limit is 256"},
	{"{seq}", resets("sometimes"), "unknown reset"},
	{"{HH}{seq}", Options{Calendar: calendar.Calendar{Reset: calendar.Never, DayStart: time.Minute}}, "splits an hour"},

	{"{yyyy}-{seq:4}", resets(calendar.Month), `would print "2024-0001" on 2024-01-01 and again on 2024-02-01, because the counter restarts each month: print {yyyyMM}, set the reset to year, or allow repeats`},
	{"{MMdd}{seq:2}", Options{}, `"010101" on 2024-01-01 and again on 2025-01-01`},
	{"{seq}", resets(calendar.Day), "print {yyyyMMdd}, set the reset to never"},
	{"{yyyyMMdd}{seq}", resets(calendar.Hour), "on 2024-01-01 at 00:00 and again on 2024-01-01 at 01:00"},
	{"{yyyy}{isoweek}{seq}", Options{}, "again on 2024-12-30, because the counter restarts each week: print {isoyear} and {isoweek}"},
	{"{yyyyMM}{seq}", resets(calendar.Week), "set the reset to month"},
	{"{quarter}{seq}", Options{}, "print {yyyy} and {quarter}"},
	{"{yyyy}{seq}", fiscal(time.April), "again on 2024-04-01, because the counter restarts each fiscal year: print {fy}"},
	{"{shop}-{dd}{seq}", scoped("shop"), `"<shop>-011"`},
}

func TestCompileExplainsMistakes(t *testing.T) {
	t.Parallel()
	for _, tt := range mistakes {
		_, err := Compile(tt.pattern, tt.o)
		wantError(t, tt.pattern, err, tt.want)
	}
}

func TestMax(t *testing.T) {
	for text, want := range map[string]int64{
		"{seq:1}": 9, "{seq:4}": 9999, "{seq:4}{luhn}": 9999, "{seq:18}": 999_999_999_999_999_999,
		"{seq:19}": math.MaxInt64, "{seq:40}": math.MaxInt64, "{seq}": math.MaxInt64,
	} {
		if got := compile(t, text, Options{}).Max(); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
		if got := compile(t, text, Options{Widen: true}).Max(); got != math.MaxInt64 {
			t.Errorf("%s, widened: got %d", text, got)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, text := range []string{"{seq", "{{{seq:3}}}", "{shop}/{fy}/{seq:4}{mod97}", "{yyyy年MM月dd日HH}{seq}", "{isoyear:2}W{isoweek}{seq}{luhn}", "{MM}{quarter}{seq}"} {
		f.Add(text, uint8(4), true, int64(813), int32(1680220800))
	}
	f.Fuzz(func(t *testing.T, text string, month uint8, widen bool, n int64, unix int32) {
		c := calendar.Calendar{Zone: time.UTC, FiscalStart: time.Month(month % 13)}
		// The search for repeats is slow, and has a property test of its own.
		p, err := Compile(text, Options{Calendar: c, Scope: []string{"shop"}, Widen: widen, AllowRepeats: true})
		if err == nil {
			at := time.Unix(int64(unix), 0)
			checkRoundTrip(t, p, []string{"7"}, min(n&math.MaxInt64, p.Max()), at, at)
		}
	})
}
