package faults

import (
	"slices"
	"time"

	"github.com/ordo/ordo/test/faults/history"
)

// The faults of the clients.

// A victim chooses a client, and returns when it is at the worst place.
type victim func(*run) *process

func lockHolder(r *run) *process { return r.holder(history.Ordo) }

func refiller(r *run) *process {
	return r.catch(trap{Counter: []string{"hot", "line", ""}[r.rand.IntN(3)]})
}

func handerBack(r *run) *process { return r.catch(trap{HandBack: true}) }

// catch returns the first client to report that it has stopped in the trap.
func (r *run) catch(t trap) *process {
	t.Committed = r.rand.IntN(2) == 0
	r.order(func(o *orders) { o.Trap = &t })
	var i int
	r.await("a client to fall into the trap", func() bool {
		i = slices.IndexFunc(r.clients[:], func(p *process) bool { return slices.Contains(p.Lines(), trappedLine(len(r.rounds))) })
		return i >= 0
	})
	return r.clients[i]
}

func kill(choose victim) func(*run) {
	return func(r *run) {
		p := choose(r)
		p.Kill()
		p.orders.Trap = nil
		for _, survivor := range r.clients {
			if survivor != p {
				survivor.order(func(o *orders) { o.Trap = nil })
			}
		}
		r.restart(p)
	}
}

// freeze suspends a client for longer than its tickets and leases last. It then carries on where it was.
func freeze(choose victim) func(*run) {
	return func(r *run) {
		p := choose(r)
		r.round.Began, r.round.Frozen = history.Now(), []int{p.number}
		p.Freeze()
		events := p.log.Len()
		r.order(func(o *orders) { o.Trap, o.Linger = nil, false })
		r.pause(lease, lease+time.Second)
		r.awaitAny(history.Ordo, history.Hold, r.round.Began)
		r.bit(p.log.Len() == events, "the frozen client would do nothing")
		p.Thaw()
	}
}

// redeploy replaces each client in turn, with no kill.
func redeploy(r *run) {
	for _, p := range r.clients {
		r.stop(p)
		r.restart(p)
		r.awaitEach(history.Ordo, history.Hot, history.Now())
	}
}

// skewClocks sets one client's date ahead and another's behind, and later steps them back and forward again.
func skewClocks(r *run) {
	ahead := r.clients[r.rand.IntN(clients)]
	behind := r.other(ahead)
	ahead.order(func(o *orders) { o.Skew = time.Duration(r.rand.Int64N(int64(2 * day))) })
	behind.order(func(o *orders) { o.Skew = -day - time.Duration(r.rand.Int64N(int64(day))) })
	r.pause(dayTime, 2*dayTime)
	r.await("a client to number a day that another has left", func() bool { return ahead.latestDay() > behind.latestDay() })
	r.order(func(o *orders) { o.Skew = 0 })
}

func (p *process) latestDay() uint16 {
	for _, e := range slices.Backward(p.log.Events()) {
		if e.Work == history.Daily && e.End != 0 && !e.Failed {
			return e.Index
		}
	}
	return 0
}

func nothing(r *run) { r.pause(time.Second, 2*time.Second) }
