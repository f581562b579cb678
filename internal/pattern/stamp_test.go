package pattern

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

func TestFormat(t *testing.T) {
	t.Parallel()
	in := func(name string, dayStart time.Duration) Options {
		return Options{Calendar: calendar.Calendar{Zone: zone(t, name), DayStart: dayStart}}
	}
	for _, tt := range []struct {
		pattern      string
		o            Options
		at           string
		n            int64
		want, period string
	}{
		{"{yyyyMMdd}{seq:6}", Options{}, "2020-02-28", 1, "20200228000001", "2020-02-28"},
		{"{yyyyMM}-{seq:3}", in("Asia/Jakarta", 0), "2021-01-31T23:48:00Z", 1, "202102-001", "2021-02"},
		{"{YYYYMMDD}{seq:6}", Options{}, "2023-12-31", 1, "20231231000001", "2023-12-31"},
		{"{YYYYMMDD}{seq:6}", Options{}, "2024-12-30", 1, "20241230000001", "2024-12-30"},
		{"INV{yyyyMM}{seq:5}", Options{}, "2017-05-15", 144, "INV20170500144", "2017-05"},
		{"{fy}/{seq:4}", fiscal(time.April), "2023-03-31", 813, "22-23/0813", "FY2022"},
		{"{fy}/{seq:4}", fiscal(time.April), "2023-04-01", 1, "23-24/0001", "FY2023"},
		{"{fy}/{seq:4}", fiscal(time.April), "2000-03-31", 1, "99-00/0001", "FY1999"},
		{"{fystart}-{fyend:2}/{seq}", fiscal(time.July), "2023-03-31", 1, "2022-23/1", "FY2022"},
		{"FY{fyend}Q{quarter}-{seq}", fiscal(time.October), "2022-10-01", 1, "FY2023Q1-1", "FY2022-Q1"},
		{"{fystart}{fyend}-{seq}", Options{}, "2022-10-01", 1, "20222022-1", "2022"},
		{"{isoyear}W{isoweek}-{seq}", Options{}, "2021-01-03", 1, "2020W53-1", "2020-W53"},
		{"{yyyyMMdd}-{seq}", resets(calendar.Year), "2020-02-28", 7, "20200228-7", "2020"},
		{"{MM}-{seq}", resets(calendar.Never), "2020-02-28", 7, "02-7", ""},
		{"A{seq:3}", Options{Calendar: calendar.Calendar{Reset: calendar.Day}, AllowRepeats: true}, "2020-02-28", 7, "A007", "2020-02-28"},
		{"{yyyymmddhh}{ SEQ : 2 }", Options{}, "2020-02-28T13:00:00Z", 1, "202002281301", "2020-02-28T13"},
		{"{dd.MM.yy}/{seq}", Options{}, "2020-02-28", 1, "28.02.20/1", "2020-02-28"},
		{"{yyyy年MM月}第{seq}号", Options{}, "2020-02-28", 1, "2020年02月第1号", "2020-02"},
		{"\uFEFF{{{seq}}}\r\n", Options{}, "2020-02-28", 0, "{0}", ""},
		{"{seq:4}", Options{}, "2020-02-28", 9999, "9999", ""},
		{"{seq:4}", Options{Widen: true}, "2020-02-28", 10000, "10000", ""},
		{"{seq}", Options{}, "2020-02-28", 201605131024011015, "201605131024011015", ""},
		{"{seq:40}", Options{}, "2020-02-28", math.MaxInt64, "0000000000000000000009223372036854775807", ""},
		{"{yyyyMMdd}-{seq}", in("UTC", 4*time.Hour), "2024-01-01T03:59:59Z", 1, "20231231-1", "2023-12-31"},
		{"{yyyyMMddHH}-{seq}", in("UTC", 4*time.Hour), "2024-01-01T03:00:00Z", 1, "2023123103-1", "2024-01-01T03"},
		{"{yyyyMMddHH}-{seq}", in("America/New_York", 0), "2024-11-03T01:30:00-04:00", 1, "2024110301-1", "2024-11-03T01"},
		{"{yyyyMMddHH}-{seq}", in("America/New_York", 0), "2024-11-03T01:30:00-05:00", 2, "2024110301-2", "2024-11-03T01"},
		{"{yyyyMMdd}-{seq}", in("America/New_York", 90*time.Minute), "2024-11-03T01:10:00-05:00", 1, "20241103-1", "2024-11-03"},
		{"{yyyyMMdd}-{seq}", in("America/Sao_Paulo", 0), "2018-11-04T03:00:00Z", 1, "20181104-1", "2018-11-04"},
	} {
		p, at := compile(t, tt.pattern, tt.o), instant(t, tt.at)
		if s := p.At(at); s.Format(nil, tt.n) != tt.want || s.Period.Label != tt.period {
			t.Errorf("%s at %s: got %q in %q, want %q in %q", tt.pattern, tt.at, s.Format(nil, tt.n), s.Period.Label, tt.want, tt.period)
		}
		checkRoundTrip(t, p, nil, tt.n, at, at)
	}
}

func TestYearsPastFourDigitsAreBracketed(t *testing.T) {
	p := compile(t, "{yyyy}{seq}", Options{})
	if got := p.At(calendar.Date(20201, time.May, 1)).Format(nil, 1); got != "[20201]1" {
		t.Errorf("got %q, which 2020 might print too", got)
	}
}

// A host whose clock lags must not print its numbers with the others' stamp.
func TestCovers(t *testing.T) {
	t.Parallel()
	at := instant(t, "2024-11-03T01:30:00-04:00")
	for _, tt := range []struct {
		pattern     string
		reset       calendar.Reset
		from, until string
	}{
		{"{yyyyMMdd}{seq}", "", "2024-11-03T00:00:00-04:00", "2024-11-04T00:00:00-05:00"},
		{"{yyyyMMdd}{seq}", calendar.Never, "2024-11-03T00:00:00-04:00", "2024-11-04T00:00:00-05:00"},
		{"{seq}", calendar.Day, "2024-11-03T00:00:00-04:00", "2024-11-04T00:00:00-05:00"},
		{"{HH}{seq}", calendar.Year, "2024-11-03T01:00:00-04:00", "2024-11-03T02:00:00-05:00"},
		{"{seq}", calendar.Hour, "2024-11-03T01:00:00-04:00", "2024-11-03T02:00:00-05:00"},
	} {
		c := calendar.Calendar{Zone: zone(t, "America/New_York"), Reset: tt.reset}
		s := compile(t, tt.pattern, Options{Calendar: c, AllowRepeats: true}).At(at)
		if from, until := instant(t, tt.from), instant(t, tt.until); s.Covers(from.Add(-1)) || !s.Covers(from) || !s.Covers(until.Add(-1)) || s.Covers(until) {
			t.Errorf("%+v: covers %v to %v", tt, time.Unix(s.from, 0), time.Unix(s.until, 0))
		}
	}
	if !compile(t, "{seq}", Options{}).At(at).Covers(time.Time{}) {
		t.Error("a stamp with no date and no period should cover all time")
	}
}

func TestWhatAPeriodsTextsShare(t *testing.T) {
	for _, tt := range []struct {
		pattern      string
		reset        calendar.Reset
		prefix, like string
	}{
		{"{shop}-{yyyyMMdd}-{seq}X", calendar.Day, "NY-20200228-", "NY-20200228-%X"},
		{"{shop}-{yyyyMMdd}-{seq}X", calendar.Year, "NY-2020", "NY-2020____-%X"},
		{"{shop}-{yyyyMMdd}-{seq}X", calendar.Week, "NY-2020", "NY-2020____-%X"}, // the week ends in March
		{"{shop}-{yyyyMMdd}-{seq}X", calendar.Never, "NY-", "NY-________-%X"},
		{"{yyyyMMddHH}{seq}", calendar.Hour, "2020022800", "2020022800%"},
		{"{yyyyMMddHH}{seq}", calendar.Day, "20200228", "20200228__%"},
		{"{seq}/{yyyy}", calendar.Year, "", "%/2020"},
		{"5%{seq:4}/{shop}{yy}{mod97}", calendar.Year, "5%", "5_%/NY20__"},
	} {
		o := Options{Calendar: calendar.Calendar{Reset: tt.reset}, Scope: []string{"shop"}, AllowRepeats: true}
		s, scope := compile(t, tt.pattern, o).At(instant(t, "2020-02-28")), []string{"NY"}
		if s.PeriodPrefix(scope) != tt.prefix || s.PeriodLike(scope) != tt.like {
			t.Errorf("%+v: got %q and %q", tt, s.PeriodPrefix(scope), s.PeriodLike(scope))
		}
	}
}

func TestCheckDigitsOfPublishedNumbers(t *testing.T) {
	for _, tt := range []struct {
		pattern string
		n       int64
		want    string
	}{
		{"{seq}{luhn}", 7992739871, "79927398713"},
		{"{seq}{luhn}", 411111111111111, "4111111111111111"},             // a test card number
		{"{seq}{luhn}", 49015420323751, "490154203237518"},               // an IMEI
		{"US{seq:9}{luhn}", 37833100, "US0378331005"},                    // Apple's ISIN
		{"{seq}{mod97}", 794, "79444"},                                   // the example of ISO 7064
		{"WEST{seq}GB{mod97}", 12345698765432, "WEST12345698765432GB82"}, // IBAN GB82 WEST 1234 5698 7654 32
		{"{seq}DE{mod97}", 370400440532013000, "370400440532013000DE89"}, // IBAN DE89 3704 0044 0532 0130 00
		{"{seq}-rf-{mod97}", 539007547034, "539007547034-rf-18"},         // creditor reference RF18 5390 0754 7034
		{"506700GE1G29325QX{seq}{mod97}", 3, "506700GE1G29325QX363"},     // GLEIF's own LEI
		{"{seq}{mod97}", 32, "3202"},                                     // 3202 = 33*97 + 1
	} {
		if got := compile(t, tt.pattern, Options{}).At(time.Time{}).Format(nil, tt.n); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.pattern, got, tt.want)
		}
	}
}

var hotPatterns = []string{"{yyyyMMdd}{seq:6}", "INV-{shop}-{yyyyMM}-{seq}", "{yyyyMMdd}{seq:6}{luhn}", "{yyyyMMdd}{seq:6}{mod97}"}

var printed string // keeps results on the heap, as a caller would

func TestFormatAllocatesOnce(t *testing.T) {
	now, scope := time.Now(), []string{"NYC"}
	for _, text := range append(hotPatterns, strings.Repeat("A", 88)+"{seq:40}") {
		s := compile(t, text, scoped("shop")).At(now)
		allocations := testing.AllocsPerRun(100, func() {
			if s.Covers(now) {
				printed = s.Format(scope, 12345)
			}
		})
		if allocations != 1 {
			t.Errorf("%s: %v allocations for %q", text, allocations, printed)
		}
	}
}

func BenchmarkFormat(b *testing.B) {
	now, scope := time.Now(), []string{"NYC"}
	for _, text := range hotPatterns {
		s := compile(b, text, scoped("shop")).At(now)
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				if s.Covers(now) {
					printed = s.Format(scope, 12345)
				}
			}
		})
	}
}
