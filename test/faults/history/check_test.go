package history

import (
	"maps"
	"slices"
	"testing"
	"time"
)

const (
	ms, s = time.Millisecond, time.Second
	// The story's one fault, in its second round.
	opened, began, healed = 100 * s, 110 * s, 111 * s
)

// A story is a history with no flaw, in which the tests plant one. Their counter and fund are not otherwise used.
type story struct {
	History
	fault *Round
}

var counter, lock = Subject{Work: Hot, Index: 1}, Subject{Work: Hold, Index: 1}

func newStory() *story {
	t := &story{History: History{
		Processes: []Process{{Client: 0}, {Client: 1}},
		Rounds:    []Round{{Opened: s, Began: 2 * s, Healed: 3 * s}, {Opened: opened, Began: began, Healed: healed}, {Opened: 200 * s, Began: 201 * s, Healed: 202 * s}},
		Funds:     []Fund{{ID: 0}, {ID: 1}},

		RecoveryLimit: 20 * s,
	}}
	t.fault = &t.Rounds[1]
	var last int64
	for _, round := range t.Rounds {
		for i := range MinCalls {
			last++
			at := round.Healed + Instant(i)*2*ms
			for _, work := range append(Ordo.Steady(), Hold) {
				subject := Subject{Work: work}
				t.add(i%2, Event{Start: at, End: at + ms, Value: subject.Floor() + last, Subject: subject, Count: 1})
			}
			t.Journal = append(t.Journal, Entry{Transfer: last, Version: last, Token: last, At: at})
		}
	}
	return t
}

func (t *story) add(client int, e Event) {
	t.Processes[client].Events = append(t.Processes[client].Events, e)
}

func (t *story) take(client int, start Instant, first int64, count uint16) {
	t.add(client, Event{Start: start, End: start + 10*ms, Value: first, Subject: counter, Count: count})
}

// skip takes two numbers within a second, which makes the counter's peak, and one more after a gap.
func (t *story) skip(at Instant, gap int64) {
	t.take(0, at-2*s, 1, 1)
	t.take(0, at-1500*ms, 2, 1)
	t.take(0, at, 3+gap, 1)
}

func (t *story) hold(client int, start, end Instant, token int64) {
	t.add(client, Event{Start: start, End: end, Value: token, Subject: lock})
}

func (t *story) overlap(at Instant) {
	t.hold(0, at, at+s, 1)
	t.hold(1, at+500*ms, at+2*s, 2)
}

func (t *story) commit(version, token int64) {
	t.Journal = append(t.Journal, Entry{Transfer: -token, Fund: 1, Version: version, Token: token, At: began})
}

// drop removes events of the round with the fault, and leaves their numbers with an unknown outcome.
func (t *story) drop(match func(client int, e *Event) bool) {
	for _, p := range t.Processes {
		for i := range p.Events {
			if e := &p.Events[i]; e.Start >= opened && e.Start < t.Rounds[2].Opened && match(p.Client, e) {
				e.End = 0
			}
		}
	}
}

func TestCheck(t *testing.T) {
	const none = Promise("")
	for name, test := range map[string]struct {
		want  Promise
		plant func(*story)
	}{
		"nothing": {none, func(*story) {}},

		"a repeat":                    {Unique, func(t *story) { t.take(0, began, 1, 1); t.take(1, began, 1, 1) }},
		"ranges that share a number":  {Unique, func(t *story) { t.take(0, began, 1, 5); t.take(1, began, 5, 5) }},
		"a repeat with two primaries": {Unique, func(t *story) { t.fault.Split = true; t.take(0, began, 1, 1); t.take(1, began, 1, 1) }},
		"a number at the floor": {Unique, func(t *story) {
			t.add(0, Event{Start: began, End: healed, Value: 1041, Subject: Subject{Work: Parent, Index: 1}, Count: 1})
		}},
		"the value of a failed call": {none, func(t *story) {
			t.take(0, began, 1, 1)
			t.add(1, Event{Start: began, End: healed, Value: 1, Subject: counter, Count: 1, Failed: true})
		}},

		"a lower number later":            {Ordered, func(t *story) { t.take(0, began, 2, 1); t.take(1, began+11*ms, 1, 1) }},
		"a lower number at the same time": {none, func(t *story) { t.take(0, began, 2, 1); t.take(1, began+9*ms, 1, 1) }},
		"disorder with two primaries":     {none, func(t *story) { t.fault.Split = true; t.take(0, began, 2, 1); t.take(1, healed, 1, 1) }},
		"disorder from before the split":  {Ordered, func(t *story) { t.fault.Split = true; t.take(0, began-s, 2, 1); t.take(1, began, 1, 1) }},
		"disorder long after the split":   {Ordered, func(t *story) { t.fault.Split = true; t.take(0, began, 2, 1); t.take(1, healed+30*s, 1, 1) }},

		"a gap without a fault":               {Dense, func(t *story) { t.skip(healed, 1) }},
		"a gap at the start":                  {Dense, func(t *story) { t.take(0, began, 2, 1) }},
		"a lost window":                       {none, func(t *story) { t.fault.Windows = 1; t.skip(healed, 20) }},
		"more than a window":                  {Dense, func(t *story) { t.fault.Windows = 1; t.skip(healed, 21) }},
		"one window lost twice":               {Dense, func(t *story) { t.fault.Windows = 1; t.skip(healed, 15); t.take(0, healed+2*s, 34, 1) }},
		"a gap before the round":              {Dense, func(t *story) { t.fault.Windows = 1; t.skip(50*s, 1) }},
		"a gap in a later round":              {Dense, func(t *story) { t.fault.Windows = 1; t.skip(210*s, 1) }},
		"a gap in a quiet counter":            {Dense, func(t *story) { t.fault.Windows = 1; t.take(0, began-s, 1, 1); t.take(0, began+4*s, 3, 1) }},
		"a quiet counter's refill, cut short": {none, func(t *story) { t.fault.Windows = 1; t.take(0, began-4*s, 1, 1); t.take(0, began, 3, 1) }},
		"a killed call's own":                 {none, func(t *story) { t.add(1, Event{Start: began, Subject: counter, Count: 2}); t.skip(healed, 2) }},
		"more than a killed call's":           {Dense, func(t *story) { t.add(1, Event{Start: began, Subject: counter, Count: 2}); t.skip(healed, 3) }},
		"a re-sent call's own":                {none, func(t *story) { t.add(0, Event{Start: healed + ms, Subject: Subject{Work: Break}}); t.skip(healed, 1) }},
		"another client's re-send":            {Dense, func(t *story) { t.add(1, Event{Start: healed + ms, Subject: Subject{Work: Break}}); t.skip(healed, 1) }},
		"a break between the calls":           {Dense, func(t *story) { t.add(0, Event{Start: healed - ms, Subject: Subject{Work: Break}}); t.skip(healed, 1) }},

		"an overlap":                     {Exclusive, func(t *story) { t.overlap(began) }},
		"a hold inside a long one":       {Exclusive, func(t *story) { t.hold(0, s, healed, 1); t.hold(1, began, began, 2) }},
		"an overlap with a frozen one":   {none, func(t *story) { t.fault.Frozen = []int{0}; t.overlap(began) }},
		"an overlap beside a frozen one": {Exclusive, func(t *story) { t.fault.Frozen = []int{2}; t.overlap(began) }},
		"an overlap after the thaw":      {Exclusive, func(t *story) { t.fault.Frozen = []int{0}; t.overlap(healed + 2*s) }},
		"an overlap with two primaries":  {none, func(t *story) { t.fault.Split = true; t.overlap(began) }},
		"an overlap after the split":     {Exclusive, func(t *story) { t.fault.Split = true; t.overlap(healed + 6*s) }},
		"a token given twice":            {Rising, func(t *story) { t.hold(0, began, began+ms, 7); t.hold(1, healed, healed+ms, 7) }},

		"two writes of one version":     {Fenced, func(t *story) { t.fault.Split = true; t.commit(1, 1); t.commit(1, 2) }},
		"a commit after a higher token": {Fenced, func(t *story) { t.commit(1, 2); t.commit(2, 1) }},
		"money from nowhere":            {Fenced, func(t *story) { t.Funds[1].Balance = 1 }},
		"a confirmed transfer missing":  {Fenced, func(t *story) { t.Journal = t.Journal[1:] }},

		"a client that is never served again": {Recovers, func(t *story) {
			t.drop(func(client int, e *Event) bool { return client == 1 && e.Work == Daily })
		}},
		"a lock that nobody gets": {Recovers, func(t *story) { t.drop(func(_ int, e *Event) bool { return e.Work == Hold }) }},
		"a slow recovery":         {Recovers, func(t *story) { t.Rounds[2].Healed -= t.RecoveryLimit; t.Rounds[2].Opened = 150 * s }},
		"too little traffic":      {Exercised, func(t *story) { t.drop(func(_ int, e *Event) bool { return e.Start > healed+10*ms }) }},
		"an error where none may be": {Seamless, func(t *story) {
			t.fault.Seamless = true
			t.add(0, Event{Start: began, End: healed, Subject: counter, Count: 1, Failed: true})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			story := newStory()
			test.plant(story)
			broken := map[Promise]string{}
			for _, findings := range Check(&story.History) {
				maps.Copy(broken, findings[Ordo].Broken)
			}
			want := slices.DeleteFunc([]Promise{test.want}, func(p Promise) bool { return p == none })
			if !slices.Equal(slices.Collect(maps.Keys(broken)), want) {
				t.Errorf("the checker found %q; want %q", broken, want)
			}
		})
	}
}

func TestReportCountsByFault(t *testing.T) {
	story := newStory()
	story.take(0, began, 1, 1000)
	story.take(1, began, 998, 5)
	story.take(1, healed, 1010, 1)
	story.overlap(began)
	story.commit(1, 1)
	story.commit(1, 2)
	report := Report{}
	for i, findings := range Check(&story.History) {
		report.AddRound([]string{"calm", "fault"}[i%2], findings)
	}
	want := Tally{
		Faults: 1, Calls: 4*MinCalls + 3, Numbers: 4*MinCalls + 1006, Transfers: MinCalls,
		Repeats: 3, Overlaps: 1, LostUpdates: 1, Skipped: 7, Breaches: 4, NumbersBack: 3 * ms, LocksBack: 3 * ms,
	}
	if got := report["fault"][Ordo]; got != want {
		t.Errorf("the fault's tally is\n%+v; want\n%+v", got, want)
	}
	if total := report.Total(Ordo); total.Faults != 3 || total.Calls != 12*MinCalls+3 || total.Repeats != 3 {
		t.Errorf("the total is %+v", total)
	}
}
