package numbers_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
)

func TestSerialsPrintTheirOwnDate(t *testing.T) {
	t.Parallel()
	c := embeddedFleet(t).client()
	for _, test := range []struct{ pattern, zone, at, want string }{
		{"{yyyyMMdd}{seq:6}", "Asia/Shanghai", "2020-02-27T16:00:00Z", "20200228000001"},
		{"{yyyyMM}-{seq:3}", "Asia/Jakarta", "2021-01-31T23:48:00Z", "202102-001"},
		{"{YYYYMMDD}{seq:6}", "UTC", "2023-12-31T12:00:00Z", "20231231000001"},
	} {
		serial := must(c.Serial(test.pattern, test.pattern, ordo.SerialOptions{Zone: must(time.LoadLocation(test.zone))}))
		equal(t, must(serial.With(on(test.at)).Next(t.Context())), test.want)
	}

	before := time.Now().Format("20060102")
	today := must(must(c.Serial("today", "{yyyyMMdd}{seq:6}", ordo.SerialOptions{})).Next(t.Context()))
	if today != before+"000001" && today != time.Now().Format("20060102")+"000001" {
		t.Fatalf("got %s on %s", today, before)
	}
}

func TestALaggingHostContinuesYesterday(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, options := f.Context(), ordo.SerialOptions{Zone: time.UTC}
		ahead, lagging := f.serial("{yyyyMMdd}{seq:6}", options), f.serial("{yyyyMMdd}{seq:6}", options)
		equal(f, must(ahead.With(on("2020-02-28T23:59:59Z")).Next(ctx)), "20200228000001")
		equal(f, must(ahead.With(on("2020-02-29T00:00:00Z")).Next(ctx)), "20200229000001")
		equal(f, must(lagging.With(on("2020-02-28T23:59:58Z")).Next(ctx)), "20200228000002")
	})
}

func TestAFullWidthTakesNothing(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, tickets := f.Context(), f.serial("T{seq:4}", ordo.SerialOptions{})
		must(tickets.Take(ctx, 9998))
		refused(f, failure(tickets.Take(ctx, 3)), ordo.ErrExhausted, "9999", "widen")
		equal(f, must(tickets.Next(ctx)), "T9999")
		refused(f, failure(tickets.Next(ctx)), ordo.ErrExhausted)

		// Changing the literal text, or widening, keeps the counter.
		wider := f.serial("No. {seq:4}", ordo.SerialOptions{Widen: true})
		equal(f, strings.Join(slices.Collect(must(wider.Take(ctx, 2)).All()), ","), "No. 10000,No. 10001")
		refused(f, failure(tickets.Next(ctx)), ordo.ErrExhausted)
	})
}

func TestAdvancingAPastPeriod(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, invoices := f.Context(), f.serial("INV{yyyyMM}{seq:5}", ordo.SerialOptions{Zone: time.UTC})
		may := invoices.With(ordo.Call{Period: "2017-05"})
		refused(f, may.Advance(ctx, 20170500143), ordo.ErrInvalid, "without a date")
		check(may.Advance(ctx, 143))
		text := must(invoices.With(on("2017-05-20T10:00:00Z")).Next(ctx))
		equal(f, text, "INV20170500144")
		parsed := must(invoices.Parse(text))
		equal(f, parsed.Number, 144)
		equal(f, parsed.Period.Label, "2017-05")
		refused(f, failure(invoices.Parse("INV20171300144")), ordo.ErrInvalid)
	})
}

func TestADocumentOfTheOldFiscalYear(t *testing.T) {
	inBothModes(t, func(f *fleet) {
		ctx, invoices := f.Context(), f.serial("{fy}/{seq:4}", ordo.SerialOptions{Zone: time.UTC, FiscalStart: time.April})
		must(invoices.With(on("2022-12-01T00:00:00Z")).Take(ctx, 812))
		equal(f, must(invoices.With(on("2023-04-03T00:00:00Z")).Next(ctx)), "23-24/0001")
		equal(f, must(invoices.With(ordo.Call{Date: must(invoices.ParseDate("2023-03-31"))}).Next(ctx)), "22-23/0813")
	})
}

func TestARepeatingPatternMustBeMeant(t *testing.T) {
	t.Parallel()
	c, options := embeddedFleet(t).client(), ordo.SerialOptions{Reset: ordo.Monthly}
	refused(t, failure(c.Serial("ticket", "{yyyy}-{seq:3}", options)), ordo.ErrInvalid, "-001")
	options.AllowRepeats = true
	tickets := must(c.Serial("ticket", "{yyyy}-{seq:3}", options))
	equal(t, must(tickets.With(on("2020-02-15T00:00:00Z")).Next(t.Context())), "2020-001")
	equal(t, must(tickets.With(on("2020-03-15T00:00:00Z")).Next(t.Context())), "2020-001")
}

func TestCallersOfANameMustAgree(t *testing.T) {
	t.Parallel()
	f, ctx := embeddedFleet(t), t.Context()
	const pattern = "{yyyyMMdd}{seq:6}"
	f.serial(pattern, ordo.SerialOptions{Zone: must(time.LoadLocation("Pacific/Kiritimati"))})
	c := f.client()
	for difference, options := range map[string]ordo.SerialOptions{
		"per tenant": {PerTenant: true}, "scope parts": {Scope: []string{"shop"}}, "reset": {Reset: ordo.Monthly},
		"zone": {Zone: time.UTC}, "step": {Step: 2}, "fiscal": {FiscalStart: time.April}, "start of the day": {DayStart: 4 * time.Hour},
	} {
		refused(t, failure(c.Serial("order", pattern, options)), ordo.ErrConflict, difference, "new name")
	}

	noon := on("2020-02-28T12:00:00Z") // the 29th in the recorded zone
	equal(t, must(f.serial(pattern, ordo.SerialOptions{}).With(noon).Next(ctx)), "20200229000001")
	equal(t, must(must(c.Sequence("order", ordo.SequenceOptions{Reset: ordo.Daily})).With(noon).Next(ctx)), 2)
	recorded := must(c.Definition(ctx, "order"))
	equal(t, must(f.serial(recorded.Pattern, recorded.Options).With(noon).Next(ctx)), "20200229000003")

	check(c.ForgetDefinitionAllowingRepeats(ctx, "order"))
	equal(t, must(f.serial("{seq}", ordo.SerialOptions{Scope: []string{"shop"}}).Next(ctx, "a")), "1")
}

func TestOnlyASequenceWithNoPatternRestartsFreely(t *testing.T) {
	t.Parallel()
	c, daily := embeddedFleet(t).client(), ordo.SerialOptions{Reset: ordo.Daily}
	refused(t, failure(c.Serial("order", "{seq}", daily)), ordo.ErrInvalid, "allow repeats")
	refused(t, failure(c.Serial("order", "", daily)), ordo.ErrInvalid, "no pattern")
	must(c.Sequence("plain", daily))
	equal(t, must(c.Definition(t.Context(), "plain")).Pattern, "")

	daily.AllowRepeats = true
	must(c.Serial("ticket", "{seq}", daily))
	recorded := must(c.Definition(t.Context(), "ticket"))
	must(c.Serial(recorded.Name, recorded.Pattern, recorded.Options))
}
