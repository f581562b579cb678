package lock

import (
	"slices"
	"time"

	"github.com/ordo/ordo/internal/errs"
)

type lineKey struct {
	lock  string
	limit int
	lease time.Duration
}

// A line is the seats of this process that wait for one lock on the same terms.
// Its claims belong to no seat: a grant goes to whichever is first by then.
type line struct {
	lineKey
	engine   *Engine
	detached *detached // set on the private line of a detached grant

	first, last *seat
	waiters     int
	overdue     bool // the wait of some seat may be over

	// len(asking) == min(waiters, limit-granted), oldest first, except on a line for re-entry.
	asking    []*claim
	onlyAsker [1]*claim // spares most lines an allocation
	granted   int
	contended bool // it has had two seats at once, so its claims ask for a whole turn

	rival       *Holder // who the store last said is in the way
	own         *claim  // the last that was granted
	trouble     error   // the store's last answer, if that was an error
	pausedUntil moment
}

func (l *line) join(s *seat, now moment) {
	if s.line, s.prev = l, l.last; l.last == nil {
		l.first = s
	} else {
		l.last.next = s
	}
	l.last = s
	l.waiters++
	l.contended = l.contended || l.waiters+l.granted > 1
	l.balance(nil, now)

	s.deadline = now + s.hold.waitLeft
	if s.hold.patient() {
		s.deadline += max(l.pausedUntil-now, 0)
	}
	s.review(now)
}

func (l *line) remove(s *seat) {
	if s.prev == nil {
		l.first = s.next
	} else {
		s.prev.next = s.next
	}
	if s.next == nil {
		l.last = s.prev
	} else {
		s.next.prev = s.prev
	}
	s.line, s.prev, s.next = nil, nil, nil
	l.waiters--
	l.engine.clock.clear(&s.alarm)
}

// balance makes or drops claims until there is one for each seat that could be served.
// leaver, if not nil, will want to know when the dropped ones are gone.
func (l *line) balance(leaver *Hold, now moment) {
	for len(l.asking) > l.waiters {
		l.asking[len(l.asking)-1].drop(leaver, now)
	}
	for len(l.asking) < min(l.waiters, l.limit-l.granted) && !l.engine.closed() {
		l.addClaim(now)
	}
	if l.waiters+l.granted == 0 && l.engine.lines[l.lineKey] == l {
		delete(l.engine.lines, l.lineKey)
	}
}

func (l *line) stopAsking(c *claim) {
	i := slices.Index(l.asking, c)
	l.asking = slices.Delete(l.asking, i, i+1)
}

// serve gives a granted claim to the first seat.
func (l *line) serve(c *claim, now moment) {
	s := l.first
	l.remove(s)
	s.claim, s.token, c.seat = c, c.token+int64(c.passed), s
	l.own, l.rival = c, nil
	s.hold.signal()
	l.balance(nil, now)
}

// fail ends a seat's wait.
func (l *line) fail(s *seat, err error, now moment) {
	l.remove(s)
	s.err = err
	s.hold.signal()
	if l.trouble != nil {
		l.balance(nil, now) // the store is not worth waiting for
	} else {
		l.balance(s.hold, now)
	}
}

func (l *line) failAll(err error) {
	for l.last != nil {
		l.fail(l.last, err, now())
	}
}

// unanswered returns the oldest claim of which the store has said nothing yet.
func (l *line) unanswered() *claim {
	if i := slices.IndexFunc(l.asking, func(c *claim) bool { return !c.answered }); i >= 0 {
		return l.asking[i]
	}
	return nil
}

// review fails a waiting seat if its time is up, and otherwise sets its alarm.
// A lock is not called busy before the store has been heard.
func (s *seat) review(now moment) {
	l := s.line
	if now < s.deadline {
		l.engine.clock.set(&s.alarm, s.deadline)
		return
	}
	switch c, patience := l.unanswered(), l.engine.store.patience(); {
	case c == nil:
		l.fail(s, l.obstacle(s, now), now)
	case now < c.since+patience:
		l.overdue = true
		l.engine.clock.set(&s.alarm, c.since+patience)
	default:
		l.trouble = errs.New(errs.ErrUnavailable, "the request for %s had no answer in %v", s, patience)
		l.fail(s, l.trouble, now)
	}
}

// failOverdue is called when the store's answers have left seats waiting.
func (l *line) failOverdue(now moment) {
	if !l.overdue {
		return
	}
	l.overdue = false
	for s := l.last; s != nil; {
		prev := s.prev
		if s.deadline <= now {
			l.fail(s, l.obstacle(s, now), now)
		}
		s = prev
	}
}

func (l *line) obstacle(s *seat, now moment) error {
	if l.trouble != nil {
		return l.trouble
	}
	busy := &Busy{Name: s.hold.rules.Name, Key: s.key, Holder: l.rival, Paused: max(l.pausedUntil-now, 0)}
	if l.rival == nil && l.own != nil && l.own.seat != nil {
		busy.Holder = l.own.holder()
	}
	return busy
}

// pause keeps a grace period from counting against the seats' waits.
func (l *line) pause(left time.Duration, now moment) {
	extra := now + left - max(l.pausedUntil, now)
	if left == 0 || extra < resolution {
		return
	}
	l.pausedUntil = now + left
	for s := l.first; s != nil; s = s.next {
		if s.hold.patient() {
			s.deadline = max(s.deadline, now) + extra
			s.review(now)
		}
	}
}
