package calendar

import (
	"strings"
	"testing"
	"time"
)

var dateSpellings = map[string][]string{
	"2023-03-31T00:00:00+08:00": {
		"2023-03-31", "\uFEFF 2023-03-31\r\n", "20230331", "2023/3/31", "2023.03.31", "2023年3月31日", "31/03/2023", "31.3.2023",
		"3/31/2023", "31 Mar 2023", "31-MAR-2023", "March 31, 2023", "3/31/2023 12:00 AM",
	},
	"2023-03-31T14:30:00+08:00": {
		"2023-03-31T14:30:00+08:00", "2023-03-31t06:30:00z", "2023-03-31 14:30", "2023-03-31 14:30:00 +0800", "2023-03-31 06:30:00+00",
		"2023-03-31 06:30 UTC", "2023-03-30T23:30:00-07:00", "3/31/2023 2:30 pm", "3/31/2023, 2:30:00\u202fPM", "31\u00a0Mar\u00a02023\t14:30",
	},
	"2023-03-31T14:30:00.25+08:00": {"2023-03-31T14:30:00.25", "2023-03-31T06:30:00,2500000000Z"},
	"2023-10-05T12:00:00+08:00":    {"5 Oct 2023 12:00 PM", "2023-10-05T12"},
	"2023-05-05T00:00:00+08:00":    {"05/05/2023"},
}

func TestParseDate(t *testing.T) {
	c := Calendar{Zone: zone(t, "Asia/Shanghai")}
	for want, spellings := range dateSpellings {
		for _, text := range spellings {
			if got, err := c.ParseDate(text); err != nil || !got.Equal(instant(t, want)) {
				t.Errorf("%q: got %v, %v, want %s", text, got, err, want)
			}
		}
	}
}

func TestParseDateFollowsTheCalendar(t *testing.T) {
	for _, tt := range []struct {
		zone       string
		dayStart   time.Duration
		text, want string
	}{
		{"UTC", 4 * time.Hour, "2023-03-31", "2023-03-31T04:00:00Z"},
		{"UTC", 4 * time.Hour, "2023-03-31 00:00", "2023-03-31T00:00:00Z"},
		{"America/Sao_Paulo", 0, "2018-11-04", "2018-11-04T01:00:00-02:00"},
		{"America/New_York", 0, "2024-03-10 02:30", "2024-03-10T03:00:00-04:00"},
		{"America/New_York", 0, "2024-11-03 01:30", "2024-11-03T01:30:00-04:00"},
		{"Europe/Berlin", 0, "2024-10-27 02:30", "2024-10-27T02:30:00+02:00"},
	} {
		got, err := Calendar{Zone: zone(t, tt.zone), DayStart: tt.dayStart}.ParseDate(tt.text)
		if err != nil || !got.Equal(instant(t, tt.want)) {
			t.Errorf("%+v: got %v, %v", tt, got, err)
		}
	}
}

func TestParseDateRefuses(t *testing.T) {
	c := Calendar{Zone: zone(t, "Pacific/Apia")}
	for text, want := range map[string]string{
		"":                      "is not a date: write it like 2023-03-31",
		"yesterday":             "is not a date",
		"2023-03":               "is not a date",
		"1680220800":            "is not a date",
		"01/02/2024":            "could be 2024-02-01 or 2024-01-02",
		"31/03/23":              "its year has two digits",
		"2023-02-29":            "not a date that exists",
		"2023-13-01":            "not a date that exists",
		"0000-01-01":            "not a date that exists",
		"45016":                 "spreadsheet's count of days",
		"2023-03-31 24:00":      "time of day that does not exist",
		"2023-03-31 13:00 PM":   "time of day that does not exist",
		"2023-03-31 14:30 CST":  `ends in "CST"`,
		"2011-12-30":            "never happened",
		strings.Repeat("1", 65): "longer than 64 bytes",
	} {
		_, err := c.ParseDate(text)
		wantError(t, text, err, want)
	}
}

var labelSpellings = []struct {
	reset     Reset
	fiscal    time.Month
	label     string
	spellings []string
	refused   map[string]string
}{
	{Never, 0, "", []string{" "}, map[string]string{"2020": "never restarts"}},
	{
		Hour, 0, "2020-02-28T13",
		[]string{"2020022813", "2020-02-28 13:00:00", "2/28/2020 1:00 PM"},
		map[string]string{"2020-02-28": "has no hour", "2020-02-28 13:30": "not the start", "2020-03-08T02": "never happened", "2020022824": "does not exist"},
	},
	{
		Day, 0, "2020-02-28",
		[]string{"'2020-02-28", "20200228", "2/28/2020", "2/28/20", "28 Feb 2020", "2020-02-28 00:00:00"},
		map[string]string{"": "is empty", "2/3/2020": "ambiguous", "20-02-28": "ambiguous", "43889": "count of days", "2020-02-28T00:00Z": "offset", "2020-02": "like 2020-08-28"},
	},
	{Week, 0, "2020-W09", []string{"2020w9"}, map[string]string{"2021-W53": "not a week of 2021", "2020-W00": "not a week", "2020-09": "not an ISO week"}},
	{
		Month, 0, "2020-02",
		[]string{"202002", "Feb-20", "February 2020", "2/2020", "2020年2月", "2020-02-01 00:00:00", "2/1/2020", "1/2/2020"},
		map[string]string{"20-02": "four-digit year", "202013": "not a month", "2020-02-28": "not the start"},
	},
	{Quarter, 0, "2020-Q1", []string{"2020 q1"}, map[string]string{"2020": "not a quarter", "2020-Q5": "not a quarter"}},
	{Quarter, time.April, "FY2020-Q4", []string{"fy 2020q4"}, map[string]string{"2020-Q4": "ambiguous"}},
	{Year, 0, "2020", []string{"2020.00"}, map[string]string{"FY2020": "no fiscal year is set", "2020-Q1": "not a year"}},
	{Year, time.April, "FY2020", []string{"fy2020"}, map[string]string{"2020": "starts in April"}},
}

func TestParsePeriod(t *testing.T) {
	for _, tt := range labelSpellings {
		c := Calendar{Zone: zone(t, "America/New_York"), Reset: tt.reset, FiscalStart: tt.fiscal, DayStart: 4 * time.Hour}
		for _, text := range append(tt.spellings, tt.label) {
			if p, err := c.ParsePeriod(text); err != nil || p.Label != tt.label || p != c.Period(p.Start) {
				t.Errorf("%s %q: got %v, %v, want %s", tt.reset, text, p, err, tt.label)
			}
		}
		for text, want := range tt.refused {
			_, err := c.ParsePeriod(text)
			wantError(t, text, err, want)
		}
	}
}

func FuzzParseDate(f *testing.F) {
	for _, spellings := range dateSpellings {
		for _, text := range spellings {
			f.Add(text)
		}
	}
	c := Calendar{Zone: zone(f, "Australia/Lord_Howe"), DayStart: 2 * time.Hour}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := c.ParseDate(text)
		if err != nil {
			return
		}
		if want, err := time.Parse(time.RFC3339, text); err == nil && !got.Equal(want) {
			t.Fatalf("got %v, but package time reads %v", got, want)
		}
		if utc := got.UTC(); utc.Year() >= 1 && utc.Year() <= 9999 {
			if again, err := c.ParseDate(utc.Format(time.RFC3339Nano)); err != nil || !again.Equal(got) {
				t.Fatalf("%v parses again as %v, %v", got, again, err)
			}
		}
	})
}

func FuzzParsePeriod(f *testing.F) {
	for _, tt := range labelSpellings {
		for _, text := range append(tt.spellings, tt.label) {
			f.Add(text, uint8(tt.fiscal))
		}
	}
	lordHowe := zone(f, "Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, text string, fiscal uint8) {
		for _, reset := range []Reset{Hour, Day, Week, Month, Quarter, Year} {
			c := Calendar{Zone: lordHowe, Reset: reset, FiscalStart: time.Month(fiscal % 13), DayStart: 2 * time.Hour}
			p, err := c.ParsePeriod(text)
			if err != nil {
				continue
			}
			if again, err := c.ParsePeriod(p.Label); err != nil || again != p || c.Period(p.Start) != p || c.Period(p.End.Add(-1)) != p {
				t.Fatalf("%s: %v parses again as %v, %v, and starts in %v", reset, p, again, err, c.Period(p.Start))
			}
		}
	})
}
