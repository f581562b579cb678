package calendar

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"
)

// clockChanges holds a period on or beside each kind of change.
var clockChanges = []struct {
	name, zone        string
	reset             Reset
	dayStart          time.Duration
	label, start, end string
}{
	{"a day of 23 hours", "America/New_York", Day, 0, "2024-03-10", "2024-03-10T00:00:00-05:00", "2024-03-11T00:00:00-04:00"},
	{"a day of 25 hours", "America/New_York", Day, 0, "2024-11-03", "2024-11-03T00:00:00-04:00", "2024-11-04T00:00:00-05:00"},
	{"before a skipped hour", "America/New_York", Hour, 0, "2024-03-10T01", "2024-03-10T01:00:00-05:00", "2024-03-10T03:00:00-04:00"},
	{"a repeated hour", "America/New_York", Hour, 0, "2024-11-03T01", "2024-11-03T01:00:00-04:00", "2024-11-03T02:00:00-05:00"},
	{"a repeated hour east of Greenwich", "Europe/Berlin", Hour, 0, "2024-10-27T02", "2024-10-27T02:00:00+02:00", "2024-10-27T03:00:00+01:00"},
	{"two repeated hours", "Antarctica/Troll", Hour, 0, "2024-10-27T02", "2024-10-27T02:00:00+02:00", "2024-10-27T03:00:00Z"},
	{"no midnight", "America/Sao_Paulo", Day, 0, "2018-11-04", "2018-11-04T01:00:00-02:00", "2018-11-05T00:00:00-02:00"},
	{"no midnight east of Greenwich", "Asia/Beirut", Day, 0, "2024-03-31", "2024-03-31T01:00:00+03:00", "2024-04-01T00:00:00+03:00"},
	{"no midnight on the first", "America/Asuncion", Month, 0, "2023-10", "2023-10-01T01:00:00-03:00", "2023-11-01T00:00:00-03:00"},
	{"two midnights", "America/Havana", Day, 0, "2024-11-03", "2024-11-03T00:00:00-04:00", "2024-11-04T00:00:00-05:00"},
	{"back across midnight", "America/St_Johns", Day, 0, "2010-11-07", "2010-11-07T00:00:00-02:30", "2010-11-08T00:00:00-03:30"},
	{"half an hour skipped", "Australia/Lord_Howe", Hour, 0, "2024-10-06T02", "2024-10-06T02:30:00+11:00", "2024-10-06T03:00:00+11:00"},
	{"half an hour repeated", "Australia/Lord_Howe", Hour, 0, "2024-04-07T01", "2024-04-07T01:00:00+11:00", "2024-04-07T02:00:00+10:30"},
	{"before a skipped day", "Pacific/Apia", Day, 0, "2011-12-29", "2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"},
	{"a day that turns in a skipped hour", "America/New_York", Day, 150 * time.Minute, "2024-03-10", "2024-03-10T03:00:00-04:00", "2024-03-11T02:30:00-04:00"},
	{"a day that turns in a repeated hour", "America/New_York", Day, 90 * time.Minute, "2024-11-03", "2024-11-03T01:30:00-04:00", "2024-11-04T01:30:00-05:00"},
	{"a day that turns as clocks go back", "America/New_York", Day, 2 * time.Hour, "2024-11-03", "2024-11-03T02:00:00-05:00", "2024-11-04T02:00:00-05:00"},
	{"a day that turns in a repeated half hour", "Australia/Lord_Howe", Day, 105 * time.Minute, "2024-04-07", "2024-04-07T01:45:00+11:00", "2024-04-08T01:45:00+10:30"},
}

func TestPeriodsThroughClockChanges(t *testing.T) {
	for _, tt := range clockChanges {
		t.Run(tt.name, func(t *testing.T) {
			c := Calendar{Zone: zone(t, tt.zone), Reset: tt.reset, DayStart: tt.dayStart}
			checkSpan(t, c, tt.label, instant(t, tt.start), instant(t, tt.end))
		})
	}
}

// checkSpan checks that a label holds from start to end, unbroken, and no longer.
func checkSpan(t *testing.T, c Calendar, label string, start, end time.Time) {
	t.Helper()
	for at := start; at.Before(end); at = at.Add(5 * time.Minute) {
		if p := c.Period(at); p.Label != label || !p.Start.Equal(start) || !p.End.Equal(end) {
			t.Fatalf("at %v: got %v, want %s from %v to %v", at, p, label, start, end)
		}
	}
	before, last, after := c.Period(start.Add(-1)), c.Period(end.Add(-1)), c.Period(end)
	if before.Label >= label || last.Label != label || after.Label <= label || !before.End.Equal(start) || !after.Start.Equal(end) {
		t.Errorf("the neighbours of %v are %v and %v", last, before, after)
	}
	if p, err := c.ParsePeriod(label); err != nil || p != last {
		t.Errorf("the label parses as %v, %v", p, err)
	}
}

// A compact zone file, such as Go embeds, ends in a rule that stands for all
// later changes. Ciudad Juárez set its clocks back on adopting a rule whose own
// change had passed weeks before.
func TestClocksSetBackByAChangeOfRules(t *testing.T) {
	changed := instant(t, "2022-11-30T06:00:00Z")
	var file bytes.Buffer
	for _, part := range []any{
		[]byte("TZif2"), [39]byte{}, // an empty version 1 block
		[]byte("TZif2"), [15]byte{}, []int32{0, 0, 0, 1, 2, 8}, // one change, two offsets, their names
		changed.Unix(), byte(1),
		int32(-6 * 3600), []byte{0, 0}, int32(-7 * 3600), []byte{0, 4},
		[]byte("CST\x00MST\x00\nMST7MDT,M3.2.0,M11.1.0\n"),
	} {
		if err := binary.Write(&file, binary.BigEndian, part); err != nil {
			t.Fatal(err)
		}
	}
	juarez, err := time.LoadLocationFromTZData("America/Ciudad_Juarez", file.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	c := Calendar{Zone: juarez, Reset: Day, DayStart: 23*time.Hour + 30*time.Minute}
	checkSpan(t, c, "2022-11-29", changed.Add(-30*time.Minute), instant(t, "2022-11-30T23:30:00-07:00"))
}
