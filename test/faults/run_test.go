package faults

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/test/faults/history"
)

const clients = 3

// A fault is something that goes wrong, and is put right again.
type fault struct {
	name   string
	limits history.Round     // what the promises excuse; inject may add to it
	breaks []history.Promise // for the plain recipes, or else the suite is blind
	inject func(*run)        // fails the test unless it can show that the fault bit
}

// A run is one lane being played.
type run struct {
	*testing.T
	site
	rand    *rand.Rand
	dir     string
	epoch   history.Instant
	clients [clients]*process
	all     []*process // with those that have ended
	played  []fault
	rounds  []history.Round
	round   *history.Round // the last of them
}

// A process is a client, seen from outside.
type process struct {
	*testenv.Child
	number int
	log    *history.Log
	orders orders
}

func (r *run) start(number int, o orders) {
	path := filepath.Join(r.dir, fmt.Sprint(len(r.all), ".log"))
	log, err := history.OpenLog(path)
	r.must(err)
	r.Cleanup(func() { log.Close() })
	child := clientRole.Start(r.T, settings{
		Number: number, Callers: *callers, Log: path, Epoch: r.epoch,
		Redis: r.endpoints[number], Ledger: r.ledger, Business: database{r.business.Driver, r.business.DSN}, Orders: o,
	})
	r.clients[number] = &process{child, number, log, o}
	r.all = append(r.all, r.clients[number])
}

// restart returns once a new process is making calls in place of one that has ended.
func (r *run) restart(p *process) {
	r.start(p.number, p.orders)
	r.await("a client to start", func() bool { return r.clients[p.number].log.Len() > 0 })
}

// stop lets a client finish its calls and close.
func (r *run) stop(p *process) {
	p.CloseStdin()
	r.must(p.Wait())
}

func (p *process) order(change func(*orders)) {
	change(&p.orders)
	line, _ := json.Marshal(p.orders)
	p.Send(string(line))
}

func (r *run) order(change func(*orders)) {
	for _, p := range r.clients {
		p.order(change)
	}
}

// play runs one round. The fault strikes while both recipes have numbers to lose, and a holder between its read and its write.
func (r *run) play(f fault) {
	r.played, r.rounds = append(r.played, f), append(r.rounds, f.limits)
	r.round = &r.rounds[len(r.rounds)-1]
	r.round.Fault, r.round.Opened = f.name, history.Now()
	r.order(func(o *orders) { o.Round = len(r.rounds) })
	r.awaitTraffic()
	r.pause(0, 500*time.Millisecond)
	r.order(func(o *orders) { o.Linger = true })
	r.holder(history.Ordo)
	r.holder(history.Plain)

	r.round.Began = history.Now()
	f.inject(r)
	r.round.Healed = history.Now()

	time.Sleep(time.Second) // for a rival to get in, if it can
	r.order(func(o *orders) { o.Linger = false })
	for _, recipe := range []history.Recipe{history.Ordo, history.Plain} {
		for _, work := range recipe.Steady() {
			r.awaitEach(recipe, work, r.round.Healed)
		}
	}
	r.awaitAny(history.Ordo, history.Hold, r.round.Healed)
	r.Logf("%-32s took %4.1f s, with %4.1f s of fault", f.name, (history.Now() - r.round.Opened).Seconds(), (r.round.Healed - r.round.Began).Seconds())
}

func (r *run) await(what string, cond func() bool) {
	r.Helper()
	if r.round != nil {
		what += fmt.Sprintf(", in round %d (%s)", len(r.rounds), r.round.Fault)
	}
	testenv.Eventually(r.T, what, cond)
}

// awaitAny returns a client that has done some work since an instant.
func (r *run) awaitAny(recipe history.Recipe, work history.Work, since history.Instant) *process {
	r.Helper()
	var i int
	r.await(fmt.Sprintf("any client's %v with %v", work, recipe), func() bool {
		i = slices.IndexFunc(r.clients[:], func(p *process) bool { return p.log.Marked(recipe, work) > since })
		return i >= 0
	})
	return r.clients[i]
}

// awaitEach waits until every client has done some work since an instant.
func (r *run) awaitEach(recipe history.Recipe, work history.Work, since history.Instant) {
	r.Helper()
	for _, p := range r.clients {
		r.await(fmt.Sprintf("client %d's %v with %v", p.number, work, recipe), func() bool { return p.log.Marked(recipe, work) > since })
	}
}

// awaitTraffic waits until every client has taken a good many more numbers, with both recipes.
func (r *run) awaitTraffic() {
	r.Helper()
	for range 3 {
		now := history.Now()
		r.awaitEach(history.Ordo, history.Hot, now)
		r.awaitEach(history.Plain, history.Hot, now)
	}
}

// holder returns the client that is lingering with the busy fund.
func (r *run) holder(recipe history.Recipe) *process {
	r.Helper()
	return r.awaitAny(recipe, history.Linger, history.Now())
}

// other returns a client that is not p.
func (r *run) other(p *process) *process {
	return r.clients[(p.number+1+r.rand.IntN(clients-1))%clients]
}

func (r *run) pause(least, most time.Duration) {
	time.Sleep(least + time.Duration(r.rand.Int64N(int64(most-least))))
}

// bit fails the test if the fault did not have an effect that it exists for.
func (r *run) bit(happened bool, what string, args ...any) {
	r.Helper()
	if !happened {
		r.Errorf("round %d (%s) did not bite: expected that %s", len(r.rounds), r.round.Fault, fmt.Sprintf(what, args...))
	}
}

func (r *run) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// judge stops the clients, and checks their history.
func (r *run) judge() history.Verdict {
	for _, p := range r.clients {
		p.CloseStdin()
	}
	for _, p := range r.clients {
		if err := p.Wait(); err != nil {
			r.Errorf("client %d did not end well: %v", p.number, err)
		}
	}
	h := history.History{Rounds: r.rounds, RecoveryLimit: *recoveryLimit}
	for _, p := range r.all {
		h.Processes = append(h.Processes, history.Process{Client: p.number, Events: p.log.Events()})
	}
	h.Funds, h.Journal = r.readBooks()

	verdict := history.Check(&h)
	for i, findings := range verdict {
		f := r.played[i]
		for promise, example := range findings[history.Ordo].Broken {
			r.Errorf("round %d (%s, from %v to %v) broke %q: %s",
				i+1, f.name, r.rounds[i].Began-r.rounds[0].Opened, r.rounds[i].Healed-r.rounds[0].Opened, promise, example)
		}
	}
	r.checkControl(verdict)
	return verdict
}

// checkControl requires each kind of fault to have been caught hurting the plain recipes, at least once.
func (r *run) checkControl(verdict history.Verdict) {
	type expectation struct {
		fault   string
		promise history.Promise
	}
	caught := map[expectation]bool{}
	for i, f := range r.played {
		for _, promise := range f.breaks {
			e := expectation{f.name, promise}
			caught[e] = caught[e] || verdict[i][history.Plain].Broken[promise] != ""
		}
	}
	for e, seen := range caught {
		if !seen {
			r.Errorf("the suite did not catch the plain recipes breaking %q under %q", e.promise, e.fault)
		}
	}
}
