package calendar

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func wantError(t *testing.T, input any, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%#v: got error %v, want one with %q", input, err, want)
	}
}

// Labels are stored in ledgers: a change to this table is a change of format.
func TestPeriodLabelsAndBounds(t *testing.T) {
	for _, tt := range []struct {
		c                     Calendar
		at, label, start, end string
	}{
		{Calendar{Reset: Hour}, "2020-02-28T13:59:59Z", "2020-02-28T13", "2020-02-28T13", "2020-02-28T14"},
		{Calendar{Reset: Day}, "2020-02-28T23:59:59.999Z", "2020-02-28", "2020-02-28T00", "2020-02-29T00"},
		{Calendar{Reset: Day}, "1969-12-31T23:59:59.5Z", "1969-12-31", "1969-12-31T00", "1970-01-01T00"},
		{Calendar{Reset: Week}, "2020-02-28T00:00:00Z", "2020-W09", "2020-02-24T00", "2020-03-02T00"},
		{Calendar{Reset: Week}, "2021-01-03T00:00:00Z", "2020-W53", "2020-12-28T00", "2021-01-04T00"},
		{Calendar{Reset: Week}, "2024-12-30T00:00:00Z", "2025-W01", "2024-12-30T00", "2025-01-06T00"},
		{Calendar{Reset: Month}, "2020-02-29T00:00:00Z", "2020-02", "2020-02-01T00", "2020-03-01T00"},
		{Calendar{Reset: Quarter}, "2020-12-31T00:00:00Z", "2020-Q4", "2020-10-01T00", "2021-01-01T00"},
		{Calendar{Reset: Year}, "2020-02-28T00:00:00Z", "2020", "2020-01-01T00", "2021-01-01T00"},
		{Calendar{Reset: Year, FiscalStart: time.January}, "2020-02-28T00:00:00Z", "2020", "2020-01-01T00", "2021-01-01T00"},
		{Calendar{Reset: Year, FiscalStart: time.April}, "2023-03-31T23:59:59Z", "FY2022", "2022-04-01T00", "2023-04-01T00"},
		{Calendar{Reset: Year, FiscalStart: time.April}, "2023-04-01T00:00:00Z", "FY2023", "2023-04-01T00", "2024-04-01T00"},
		{Calendar{Reset: Quarter, FiscalStart: time.February}, "2023-01-31T00:00:00Z", "FY2022-Q4", "2022-11-01T00", "2023-02-01T00"},
		{Calendar{Reset: Day, DayStart: 4 * time.Hour}, "2020-03-01T03:59:59Z", "2020-02-29", "2020-02-29T04", "2020-03-01T04"},
		{Calendar{Reset: Hour, DayStart: 4 * time.Hour}, "2020-03-01T03:00:00Z", "2020-03-01T03", "2020-03-01T03", "2020-03-01T04"},
		{Calendar{Reset: Year, FiscalStart: time.April, DayStart: 6 * time.Hour}, "2023-04-01T05:00:00Z", "FY2022", "2022-04-01T06", "2023-04-01T06"},
	} {
		tt.c.Zone = time.UTC
		p := tt.c.Period(instant(t, tt.at))
		if p.Label != tt.label || !p.Start.Equal(instant(t, tt.start+":00:00Z")) || !p.End.Equal(instant(t, tt.end+":00:00Z")) {
			t.Errorf("%+v at %s: got %v, want %s from %s to %s", tt.c, tt.at, p, tt.label, tt.start, tt.end)
		}
		if !p.Contains(p.Start) || p.Contains(p.End) || p.Contains(p.Start.Add(-1)) {
			t.Errorf("%v should contain its start and not its end", p)
		}
	}
}

func TestNeverIsOneEndlessPeriod(t *testing.T) {
	for _, reset := range []Reset{"", Never} {
		p := Calendar{Reset: reset}.Period(Date(2020, time.May, 1))
		if p != (Period{}) || !p.Contains(Date(9000, time.May, 1)) {
			t.Errorf("reset %q: got %v", reset, p)
		}
	}
}

func TestValidate(t *testing.T) {
	for want, c := range map[string]Calendar{
		`unknown reset "fortnight"`: {Reset: "fortnight"},
		"month 13":                  {FiscalStart: 13},
		"month -1":                  {FiscalStart: -1},
		"start at 24h":              {DayStart: 24 * time.Hour},
		"start at -1h":              {DayStart: -time.Hour},
		"start at 4ns":              {DayStart: 4},
		"splits an hour":            {Reset: Hour, DayStart: 90 * time.Minute},
		"less than a day":           {Zone: time.FixedZone("", -secondsPerDay)},
	} {
		wantError(t, c, c.Validate(), want)
	}
	for _, c := range []Calendar{{}, {Reset: Day, FiscalStart: time.December, DayStart: 24*time.Hour - time.Minute}} {
		if err := c.Validate(); err != nil {
			t.Error(err)
		}
	}
}

func TestParseReset(t *testing.T) {
	for text, want := range map[string]Reset{
		" ": "", "None": Never, "hourly": Hour, "\uFEFFDaily\r\n": Day, "WEEK": Week, "monthly": Month, "quarter": Quarter, "annual": Year,
	} {
		if got, err := ParseReset(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v, want %q", text, got, err, want)
		}
	}
	_, err := ParseReset("minute")
	wantError(t, "minute", err, "use hour, day")
}

func TestZoneNames(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "Local": "", "utc": "UTC", "Z": "UTC", "-00:00": "UTC", "UTC+8": "+08:00", "gmt -3": "-03:00", "+0530": "+05:30",
		"-00:44:30": "-00:44:30", "Etc/GMT+8": "-08:00", " asia/shanghai\r\n": "Asia/Shanghai", "america/new york": "America/New_York",
		"AMERICA/PORT-AU-PRINCE": "America/Port-au-Prince",
	} {
		z, err := LoadZone(text)
		if err != nil || ZoneName(z) != want {
			t.Errorf("%q: got %q, %v, want %q", text, ZoneName(z), err, want)
		}
		if z, err = LoadZone(want); err != nil || ZoneName(z) != want {
			t.Errorf("%q loads again as %q, %v", want, ZoneName(z), err)
		}
	}
	if got := ZoneName(time.FixedZone("CST", 8*3600)); got != "+08:00" {
		t.Errorf("a fixed zone is named %q", got)
	}
	for _, text := range []string{"Mars/Olympus", "CST", "+24", "+08:60", "../UTC", "Asia"} {
		_, err := LoadZone(text)
		wantError(t, text, err, "use an IANA name")
	}
}
