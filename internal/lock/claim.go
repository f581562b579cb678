package lock

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo/internal/errs"
)

const (
	// A claim passes from seat to seat until either is used up. Then its line goes to the back of the queue.
	turnGrants = 128
	turnTime   = 10 * time.Millisecond

	shortestPoll = 10 * time.Millisecond
	releaseRetry = 200 * time.Millisecond
)

type phase uint8

const (
	asking  phase = iota
	holding       // and renewing
	lost          // its holder has been told, and has the margin in which to stop
	leaving       // until the store confirms the release, or the entry must have lapsed
	gone
)

// A claim is this process's side of an entry in the store.
type claim struct {
	line  *line
	id    id
	alarm alarm
	phase phase
	since moment // when it entered that phase

	// inFlight is true while a verbClaim is on its way. A release that overtook
	// it would leave an entry behind, so a release waits for its answer.
	inFlight bool
	answered bool

	trust        atomic.Int64 // the moment until which no rival can hold the lock, less the margin
	token        int64
	span, passed uint8
	seat         *seat // that has it now
	leaver       *Hold // that waits for its release
}

func (l *line) addClaim(now moment) {
	c := &claim{line: l, since: now}
	if c.alarm.owner = c; l.detached != nil {
		c.id = l.detached.holder.forLock(l.lock)
	} else {
		c.id = l.engine.newID()
	}
	l.engine.claims[c.id], l.asking = c, append(l.asking, c)
	c.ask(now)
}

func (c *claim) terms(now moment) terms {
	l := c.line
	t := terms{id: c.id, lease: l.lease, limit: uint16(l.limit), turn: 1, passed: c.passed, sent: now, who: l.engine.who}
	if len(l.asking) == 0 || l.asking[0] == c {
		t.behind = uint16(min(max(l.waiters-len(l.asking), 0), math.MaxUint16))
	}
	if l.contended {
		t.turn = turnGrants
	}
	if l.detached != nil {
		t.who = l.detached.who
	}
	return t
}

func (c *claim) submit(verb verb, terms terms) {
	l := c.line
	l.engine.tripsOf(l.lock).Post(request{verb: verb, lock: l.lock, terms: terms, claim: c})
}

func (c *claim) ask(now moment) {
	c.line.engine.clock.clear(&c.alarm)
	c.inFlight = true
	c.submit(verbClaim, c.terms(now))
}

func (c *claim) ringAt(at moment) { c.line.engine.clock.set(&c.alarm, at) }

func (c *claim) ring(now moment) {
	switch c.phase {
	case asking:
		c.ask(now)
	case holding:
		if c.trusted(now) {
			// Without waiting for the last renewal, which may be stuck on a dead connection.
			c.submit(verbRenew, c.terms(now))
			c.ringAt(min(now+margin(c.line.lease)/2, moment(c.trust.Load())))
		}
	case lost:
		c.drop(nil, now)
		c.line.balance(nil, now)
	case leaving:
		c.submit(verbRelease, terms{id: c.id})
	}
}

// hear takes the store's answer to one of the claim's requests.
func (c *claim) hear(call *call, now moment) {
	verb := call.Request.verb
	if verb == verbClaim {
		c.inFlight = false
	}
	switch {
	case verb == verbClaim && c.phase == asking:
		c.hearPlace(&call.Result, call.Err, now)
	case verb == verbClaim && c.phase == leaving:
		c.ring(now)
	case verb == verbRenew && c.phase == holding && call.Err == nil:
		c.hearRenewal(&call.Result.entry, now)
	case verb == verbRelease && c.phase == leaving:
		if call.Err == nil || refused(call.Err) || now > c.since+c.line.lease || c.line.engine.closed() {
			c.forget()
		} else {
			c.dismissLeaver()
			c.ringAt(now + releaseRetry)
		}
	}
}

func refused(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}

var errLateGrant = errs.New(errs.ErrUnavailable, "the lock was granted too late to be trusted; the store is too slow for this lease")

func (c *claim) hearPlace(a *answer, err error, now moment) {
	l := c.line
	c.answered, l.trouble = true, err
	switch mine := a.id == c.id; {
	case refused(err):
		l.failAll(err)
		return
	case err != nil:
	case mine && a.state == broken:
		c.drop(nil, now)
		l.balance(nil, now)
		return
	case mine && a.holds():
		if c.accept(&a.entry, now) {
			return
		}
		l.trouble = errLateGrant
	default:
		if l.rival = nil; a.holds() {
			l.rival = new(a.holder())
		}
		l.engine.listen()
		l.pause(a.paused, now)
	}
	// A short wait is polled closely, so that it stays short where no message comes.
	poll := min(max((now-c.since)/2, shortestPoll), l.engine.store.longestPoll(), l.lease/4)
	if a.paused > 0 {
		poll = min(poll, a.paused)
	}
	c.ringAt(now + poll)
	l.failOverdue(now)
}

// hearCall takes a wake-up message. That is the grant itself, unless it is stale
// or the claim is for a detached grant, which needs its whole lease.
func (c *claim) hearCall(e *entry, now moment) {
	if c.phase == asking && (c.line.detached != nil || !c.accept(e, now)) && !c.inFlight {
		c.ask(now)
	}
}

// accept starts the claim's turn, unless too little of the grant's trust is left.
func (c *claim) accept(e *entry, now moment) bool {
	l := c.line
	if e.sent+e.window()-2*margin(l.lease) <= now {
		return false
	}
	l.stopAsking(c)
	l.granted++
	l.trouble = nil
	c.phase, c.since, c.token, c.span = holding, now, e.token, e.span
	c.extend(e)
	if l.detached != nil {
		l.detached.first = min(l.detached.first, e.sent-e.age())
	}
	l.serve(c, now)
	if l.overdue && l.unanswered() == nil {
		l.failOverdue(now)
	}
	return true
}

func (c *claim) extend(e *entry) {
	if trust := e.sent + e.window() - margin(e.lease); trust > moment(c.trust.Load()) {
		c.trust.Store(int64(trust))
		renewal := e.sent + e.window()/3
		c.ringAt(renewal - renewal%(e.window()/256)) // on a grid, so that renewals share trips
	}
}

var (
	errNotRenewed = errs.New(errs.ErrLost, "the lock was lost: it could not be renewed in time")
	errGone       = errs.New(errs.ErrLost, "the lock was lost: the store no longer has it")
	errBroken     = errs.New(errs.ErrLost, "the lock was lost: an operator broke it")
	errMaxHold    = errs.New(errs.ErrLost, "the lock was lost: it was held for longer than MaxHold")
)

// loss says what the answer to a renewal means.
func (e *entry) loss() error {
	switch e.state {
	case held:
		return nil
	case broken:
		return errBroken
	default:
		return errGone
	}
}

func (c *claim) hearRenewal(e *entry, now moment) {
	if err := e.loss(); err != nil {
		c.lose(err, now)
	} else if c.trusted(now) {
		c.extend(e)
	}
}

// trusted reports whether the claim still holds the lock, and notices if its trust has run out.
func (c *claim) trusted(now moment) bool {
	if now >= moment(c.trust.Load()) {
		c.lose(errNotRenewed, now)
	}
	return c.phase == holding
}

// lose ends the contexts of the claim's holders.
func (c *claim) lose(cause error, now moment) {
	if c.phase != holding {
		return
	}
	c.phase = lost
	c.ringAt(now + margin(c.line.lease))
	for s := c.seat; s != nil; s = s.guest {
		s.hold.lose(cause)
	}
}

// vacate takes the claim back from its seat, and passes it on or gives it up.
func (c *claim) vacate(leaver *Hold, now moment) {
	l := c.line
	c.seat = nil
	switch {
	case c.phase > lost:
	case l.waiters > 0 && c.passed+1 < c.span && now < c.since+turnTime && c.trusted(now):
		c.passed++
		l.serve(c, now)
	default:
		c.drop(leaver, now)
		l.balance(nil, now)
	}
}

// drop takes the claim out of its line, and then out of the store.
func (c *claim) drop(leaver *Hold, now moment) {
	if c.phase == asking {
		c.line.stopAsking(c)
	} else {
		c.line.granted--
	}
	c.phase, c.since = leaving, now
	c.line.engine.clock.clear(&c.alarm)
	if c.leaver = leaver; leaver != nil {
		leaver.leaving++
	}
	if !c.inFlight {
		c.ring(now)
	}
}

func (c *claim) dismissLeaver() {
	if h := c.leaver; h != nil {
		c.leaver = nil
		if h.leaving--; h.leaving == 0 {
			h.stopDraining()
		}
	}
}

// forget is the end of a claim.
func (c *claim) forget() {
	e := c.line.engine
	c.phase = gone
	c.dismissLeaver()
	e.clock.clear(&c.alarm)
	delete(e.claims, c.id)
	if e.closed() && len(e.claims) == 0 {
		close(e.drained)
	}
}
