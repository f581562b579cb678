package counter

import (
	"math"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/ledger"
)

func TestReservations(t *testing.T) {
	at := func(ceiling int64) ledger.Record { return ledger.Record{Version: 7, Number: ceiling} }
	for _, test := range []struct {
		name         string
		record       ledger.Record
		r            reservation
		start, limit int64 // equal if nothing is granted
	}{
		{"new", ledger.Record{}, reservation{need: 3}, 0, 3},
		{"above the floor", at(10), reservation{need: 1, floor: 41}, 41, 42},
		{"above the ceiling", at(50), reservation{need: 1, floor: 41}, 50, 51},
		{"a sixteenth of what is left", at(840), reservation{need: 1, want: 500}, 840, 850},
		{"all that is left, if needed", at(840), reservation{need: 160}, 840, 1000},
		{"nothing, if it does not fit", at(840), reservation{need: 161}, 840, 840},
		{"a withdrawn window is taken up again", at(20), reservation{need: 1, prior: window{version: 7, limit: 20, held: 5}}, 15, 16},
		{"but not after another grant", at(30), reservation{need: 1, prior: window{version: 5, limit: 20, held: 5}}, 30, 31},
		{"above a window that the ledger forgot", at(10), reservation{need: 1, prior: window{version: 9, limit: 20}}, 20, 21},
		{"nothing, without the floor", at(10), reservation{need: 1, requires: floored}, 10, 10},
	} {
		test.r.rules = &Rules{Max: 1000}
		after := test.record
		verdict := test.r.apply(&after, time.Time{})
		if start := test.r.start(test.record); start != test.start || after.Number != test.limit || (verdict == ledger.Write) != (start < test.limit) {
			t.Errorf("%s: got (%d, %d] and verdict %d, want (%d, %d]", test.name, start, after.Number, verdict, test.start, test.limit)
		}
	}
}

func TestTheWidestRangeDoesNotOverflow(t *testing.T) {
	var record ledger.Record
	reservation{rules: &Rules{Base: math.MinInt64, Max: math.MaxInt64}, need: 1, want: 8, floor: NoFloor}.apply(&record, time.Time{})
	if record.Number != math.MinInt64+8 {
		t.Errorf("got %d", record.Number)
	}
}

func TestWindowsFollowTheRate(t *testing.T) {
	for age, want := range map[time.Duration]int64{0: 400, windowTime / 2: 200, windowTime: 100, 2 * windowTime: 50, time.Minute: 0} {
		if got := (window{size: 100, age: age}).nextSize(); got != want {
			t.Errorf("after a window of 100 that lasted %v: got %d, want %d", age, got, want)
		}
	}
}
