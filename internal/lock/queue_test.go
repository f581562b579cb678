package lock

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// TestQueueKeepsItsRules sends random requests, some of them twice, as time passes.
func TestQueueKeepsItsRules(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	q := queue{now: 1}
	var lastToken int64
	grants := 0
	for range 20_000 {
		q.now += random.Int64N(200_000)
		q.entries = live(pack(q.entries), q.now)
		who := byte(random.IntN(8))
		r := request{
			verb:  []verb{verbClaim, verbClaim, verbClaim, verbRenew, verbRenew, verbRelease, verbRelease, verbBreak}[random.IntN(8)],
			terms: terms{id: id{who}, lease: 10 * time.Second, limit: []uint16{1, 2, 3, MaxHolders}[who%4], turn: 1 + who},
		}
		q.serve([]request{r})
		if once := slices.Clone(q.entries); r.verb == verbClaim || r.verb == verbRelease {
			if q.serve([]request{r}); !slices.Equal(once, q.entries) {
				t.Fatalf("a repeat of %+v changed %+v to %+v", r, once, q.entries)
			}
		}

		holders := slices.IndexFunc(q.entries, func(e entry) bool { return !e.holds() })
		if holders < 0 {
			holders = len(q.entries)
		}
		if holders == 0 && len(q.entries) > 0 {
			t.Fatalf("a free lock has waiters: %+v", q.entries)
		}
		for i, e := range q.entries {
			switch {
			case e.holds() && (i >= holders || holders > int(e.limit)):
				t.Fatalf("entry %d jumped the queue, or has too much company: %+v", i, q.entries)
			case e.holds() && e.since == q.now:
				if grants++; e.token <= lastToken {
					t.Fatalf("token %d came after %d", e.token, lastToken)
				}
				lastToken = e.token + int64(e.span) - 1
			}
		}
	}
	if grants < 1000 {
		t.Errorf("only %d grants were checked", grants)
	}
}

func pack(entries []entry) reader {
	var packed []byte
	for _, e := range entries {
		packed = e.append(packed)
	}
	return reader(packed)
}

func TestEntrySurvivesEncoding(t *testing.T) {
	want := entry{
		terms: terms{id: id{1, 15: 2}, lease: 24 * time.Hour, limit: MaxHolders, turn: 128, passed: 127, behind: 65535, sent: never, who: describe("a b\x00")},
		state: held, span: 128, touched: 1<<53 - 1, since: 1_800_000_000_000_001, token: 1_800_000_000_000_003,
	}
	if got := live(pack([]entry{want, want}), 0); !slices.Equal(got, []entry{want, want}) || got[0].holder().Description != "a b\x00" {
		t.Errorf("got %+v, want two of %+v", got, want)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(string(pack([]entry{{terms: terms{lease: time.Second, who: describe("")}, state: held}})))
	f.Fuzz(func(t *testing.T, record string) {
		entries := live(reader(record), 0)
		if stateOf("", entries); len(entries) > len(record) {
			t.Errorf("%d bytes gave %d entries", len(record), len(entries))
		}
	})
}
