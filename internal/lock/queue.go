package lock

import "slices"

// A queue is one lock's entries at one time. Its rules are those of
// lua/queue.lua, for a store that runs no scripts and never loses data.
type queue struct {
	entries []entry
	token   int64 // the last that was issued
	now     int64
}

// serve applies the requests, and returns their answers and the entries to wake.
func (q *queue) serve(requests []request) (answers, woken []entry) {
	for i := range requests {
		q.apply(&requests[i])
	}
	woken = q.admit()
	for _, r := range requests {
		switch i := q.find(r.id); {
		case i >= 0 && q.entries[i].holds():
			if q.entries[i].state == called && r.verb == verbClaim {
				q.touch(&q.entries[i], &r) // it was admitted just now
			}
			answers = append(answers, q.entries[i])
		case len(q.entries) > 0 && (r.verb == verbClaim || r.verb == verbBreak):
			answers = append(answers, q.entries[0])
		default:
			answers = append(answers, entry{state: absent})
		}
	}
	return answers, woken
}

func (q *queue) find(id id) int {
	return slices.IndexFunc(q.entries, func(e entry) bool { return e.id == id })
}

func (q *queue) apply(r *request) {
	switch i := q.find(r.id); {
	case r.verb == verbBreak:
		for i := range q.entries {
			if q.entries[i].holds() {
				q.entries[i].state = broken
			}
		}
	case i < 0:
		if r.verb == verbClaim && len(q.entries) < maxQueue {
			q.entries = append(q.entries, entry{terms: r.terms, state: waiting, touched: q.now, since: q.now})
		}
	case r.verb == verbRelease:
		q.entries = slices.Delete(q.entries, i, i+1)
	default:
		q.touch(&q.entries[i], r)
	}
}

func (q *queue) touch(e *entry, r *request) {
	switch e.state {
	case broken:
		return
	case waiting:
		// Waiters ask often, since no message reaches them. Most of that need not be written.
		if r.verb != verbClaim || q.now-e.touched < e.life().Microseconds()/4 {
			return
		}
	default:
		e.state = held
	}
	if e.touched = q.now; r.hasTerms() {
		e.terms = r.terms
	}
}

// admit grants the lock to waiters, in order, while every holder tolerates one more.
func (q *queue) admit() (woken []entry) {
	limit := MaxHolders
	for i := range q.entries {
		e := &q.entries[i]
		if limit = min(limit, int(e.limit)); e.holds() {
			continue
		}
		if i >= limit {
			break
		}
		e.state, e.since = held, q.now
		e.token, e.span = max(q.token+1, q.now), e.turn
		q.token = e.token + int64(e.span) - 1
		if e.touched != q.now {
			e.state = called
			woken = append(woken, *e)
		}
	}
	return woken
}
