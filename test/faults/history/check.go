package history

import (
	"fmt"
	"slices"
	"sort"
)

// A Promise is something that a history can contradict.
type Promise string

// The promises, and what a run must show to count.
const (
	Unique    Promise = "unique"
	Ordered   Promise = "ordered"
	Dense     Promise = "dense"
	Exclusive Promise = "exclusive"
	Rising    Promise = "rising tokens"
	Fenced    Promise = "fenced"
	Recovers  Promise = "recovers"
	Seamless  Promise = "no error"
	Exercised Promise = "enough traffic"
)

// MinCalls is the fewest successful calls that make a round count.
const MinCalls = 50

// A Finding is what one recipe did in one round.
type Finding struct {
	Tally
	Broken map[Promise]string // the first counterexample to each
}

// A Verdict holds the findings by round and recipe.
type Verdict [][recipes]Finding

// Check judges both recipes by the same rules.
func Check(h *History) Verdict {
	c := checker{History: h, verdict: make(Verdict, len(h.Rounds)), breaks: make([][]Instant, len(h.Processes))}
	subjects := c.survey()
	for subject, calls := range subjects {
		switch {
		case subject.Work.takesNumbers():
			c.checkCounter(subject, calls)
		case subject.Work == Hold:
			c.checkLock(calls)
		}
	}
	c.checkJournal(subjects)
	c.checkService()
	return c.verdict
}

type checker struct {
	*History
	verdict Verdict
	breaks  [][]Instant // for each process, in order
}

// A call is an event, and the process that it happened in.
type call struct {
	*Event
	process int
}

func (c *checker) describe(e call) string {
	return fmt.Sprintf("%v/%d: %d (count %d) by client %d from %v to %v",
		e.Work, e.Index, e.Value, e.Count, c.Processes[e.process].Client, e.Start-c.Rounds[0].Opened, e.End-c.Rounds[0].Opened)
}

// roundAt returns the round that was open at an instant. The first covers what came before it.
func (c *checker) roundAt(t Instant) int {
	return max(sort.Search(len(c.Rounds), func(i int) bool { return c.Rounds[i].Opened > t })-1, 0)
}

func (c *checker) at(t Instant, r Recipe) *Finding { return &c.verdict[c.roundAt(t)][r] }

// breach takes a function, because the plain recipes break their promises too often to describe each time.
func (f *Finding) breach(p Promise, describe func() string) {
	if f.Broken == nil {
		f.Broken = map[Promise]string{}
	}
	if f.Broken[p] == "" {
		f.Broken[p] = describe()
	}
}

// survey counts the calls, and groups the events by subject.
func (c *checker) survey() map[Subject][]call {
	subjects := map[Subject][]call{}
	for p, process := range c.Processes {
		for i := range process.Events {
			switch e := (call{&process.Events[i], p}); {
			case e.Start == 0:
			case e.Work == Break:
				c.breaks[p] = append(c.breaks[p], e.Start)
			default:
				subjects[e.Subject] = append(subjects[e.Subject], e)
				c.count(e)
			}
		}
		slices.Sort(c.breaks[p])
	}
	return subjects
}

func (c *checker) count(e call) {
	round := c.roundAt(e.Start)
	switch f := &c.verdict[round][e.Recipe]; {
	case e.Work == Hold:
	case !e.succeeded():
		f.Unknown++
		if e.Failed && e.Work != Impatient && c.Rounds[round].Seamless {
			f.breach(Seamless, func() string { return "a call failed: " + c.describe(e) })
		}
	case e.Work == Transfer:
		f.Transfers++
	default:
		f.Calls++
		f.Numbers += int64(e.Count)
	}
}

// checkService finds, for each fault, when every client had again completed every kind of steady work.
func (c *checker) checkService() {
	type stream struct {
		round, client int
		recipe        Recipe
		work          Work
	}
	resumed, clients := map[stream]Instant{}, map[int]bool{}
	for _, process := range c.Processes {
		clients[process.Client] = true
		for i := range process.Events {
			e := &process.Events[i]
			if round := c.roundAt(e.Start); e.succeeded() && e.Start >= c.Rounds[round].Healed {
				if s := (stream{round, process.Client, e.Recipe, e.Work}); resumed[s] == 0 || e.End < resumed[s] {
					resumed[s] = e.End
				}
			}
		}
	}
	for i, round := range c.Rounds {
		for recipe := range recipes {
			f := &c.verdict[i][recipe]
			f.Faults = 1
			if f.Calls < MinCalls {
				f.breach(Exercised, func() string { return fmt.Sprintf("only %d calls succeeded", f.Calls) })
			}
			for client := range clients {
				for _, work := range recipe.Steady() {
					end, found := resumed[stream{i, client, recipe, work}]
					if took := end - round.Healed; !found || took > c.RecoveryLimit {
						f.breach(Recovers, func() string {
							return fmt.Sprintf("client %d completed no %v call within %v of the fault's end", client, work, c.RecoveryLimit)
						})
					}
					f.noteRecovery(work, end-round.Healed)
				}
			}
		}
	}
}
