package pattern

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/calendar"
)

const randomPatterns = 100

// The same search for a repeated text runs on both sides of Compile's verdict:
// it must find nothing in an accepted pattern, and something in a refused one.
func TestOnlyRefusedPatternsRepeat(t *testing.T) {
	t.Parallel()
	verdicts := map[bool]int{}
	for seed := range uint64(randomPatterns) {
		random := rand.New(rand.NewPCG(seed, 0))
		text, o := randomPattern(t, random)
		_, refusal := Compile(text, o)
		verdicts[refusal == nil]++
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			o.AllowRepeats = true
			p, scope := compile(t, text, o), []string{pick(random, "", "1", "20", "N-Y")}
			start := calendar.Date(1995+random.IntN(30), time.January, 1)
			if refusal != nil {
				if firstRepeat(p, scope, moments(p, start, 40*365)) == "" {
					t.Fatalf("%+v: nothing repeats, yet: %v", o, refusal)
				}
				return
			}
			if repeat := firstRepeat(p, scope, moments(p, start, 400)); repeat != "" {
				t.Fatalf("%s with %+v was accepted, but %s", text, o, repeat)
			}
			for at := range moments(p, start, 400) {
				if random.IntN(40) == 0 {
					near := at.AddDate(0, 0, random.IntN(7000)-3500)
					checkRoundTrip(t, p, scope, random.Int64N(p.Max())>>random.IntN(63), at, near)
				}
			}
		})
	}
	if min(verdicts[true], verdicts[false]) < randomPatterns/4 {
		t.Errorf("%d patterns accepted and %d refused: too few of one kind", verdicts[true], verdicts[false])
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomPattern returns a pattern whose only possible fault is that it repeats.
func randomPattern(t *testing.T, random *rand.Rand) (string, Options) {
	c := calendar.Calendar{
		Zone:        zone(t, pick(random, "UTC", "America/New_York", "America/Sao_Paulo", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia")),
		Reset:       pick(random, "", pick(random, units...)),
		FiscalStart: pick(random, 0, time.Month(1+random.IntN(12))),
		DayStart:    pick[time.Duration](random, 0, 0, 1, 2, 23) * time.Hour,
	}
	fields := []string{
		pick(random, "{seq}", "{seq:1}", "{seq:2}", "{seq:3}"),
		pick(random, "", "{yyyy}", "{yyyy}", "{yy}", "{fystart}", "{fyend:2}", "{isoyear}{isoweek}"),
		pick(random, "", "{MM}", "{MM}", "{quarter}", "{isoweek}"),
		pick(random, "", "{dd}"),
		pick(random, "", "", "{HH}"),
		pick(random, "", "{shop}"),
		pick(random, "", "-", "1", "INV"),
	}
	random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	text := strings.Join(fields, "") + pick(random, "", "", "{luhn}", "{mod97}")
	return text, Options{Calendar: c, Scope: []string{"shop"}, Widen: random.IntN(2) == 0}
}

// moments yields noon of each day, every half hour around each change of the
// clocks and the start, and then the start's anniversaries.
func moments(p *Pattern, start time.Time, days int) iter.Seq[time.Time] {
	start = start.In(p.calendar.Zone)
	return func(yield func(time.Time) bool) {
		var times []time.Time
		for day := range days {
			noon := time.Date(start.Year(), start.Month(), start.Day()+day, 12, 0, 0, 0, start.Location())
			times = append(times[:0], noon)
			if _, change := noon.ZoneBounds(); day == 0 || change.After(noon) && change.Sub(noon) < oneDay {
				for half := range 48 {
					times = append(times, noon.Add(time.Duration(half)*30*time.Minute))
				}
			}
			if day < 40 {
				times = append(times, start.AddDate(day, 0, 0))
			}
			for _, at := range times {
				if !yield(at) {
					return
				}
			}
		}
	}
}

// firstRepeat describes the first text that stands for two different numbers.
// It knows nothing of patterns but what they print.
func firstRepeat(p *Pattern, scope []string, moments iter.Seq[time.Time]) string {
	type issued struct {
		period string
		n      int64
	}
	seen := map[string]issued{}
	for at := range moments {
		s := p.At(at)
		// Past the width, these could pass for one another beside a date's digits.
		for _, n := range []int64{1, 11, 101, 111, 1011} {
			if n > p.Max() {
				break
			}
			text, this := s.Format(scope, n), issued{s.Period.Label, n}
			if first, ok := seen[text]; ok && first != this {
				return fmt.Sprintf("%q is both %v and %v", text, first, this)
			}
			seen[text] = this
		}
	}
	return ""
}

// checkRoundTrip prints n and parses it again, as if on another day.
func checkRoundTrip(t *testing.T, p *Pattern, scope []string, n int64, at, near time.Time) {
	t.Helper()
	s := p.At(at)
	text := s.Format(scope, n)
	if !s.Covers(at) || !s.Period.Contains(at) || !strings.HasPrefix(text, s.PeriodPrefix(scope)) {
		t.Fatalf("%s at %v: the stamp for %q has period %v and prefix %q", p, at, text, s.Period, s.PeriodPrefix(scope))
	}
	got, err := p.ParseIn(text, scope, near)
	if err != nil || got.Number != n || got.Period != s.Period {
		t.Fatalf("%s with %+v: %q is number %d of %v, but parses as %+v, %v", p, p.calendar, text, n, s.Period, got, err)
	}
	if again := p.At(got.Date).Format(scope, n); again != text {
		t.Fatalf("%s with %+v: %q parses to %v, which prints %q", p, p.calendar, text, got.Date, again)
	}
}
