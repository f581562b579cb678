package lock

import (
	"errors"

	"github.com/ordo/ordo/internal/errs"
)

// errHostLeft sends the seats in a lobby to ask for the lock afresh.
var errHostLeft = errors.New("the hold that was to be re-entered has ended")

// findHost returns the nearest seat in the caller's context that has the same lock.
func (s *seat) findHost() *seat {
	for h := s.hold.outer; h != nil; h = h.outer {
		if h.engine != s.hold.engine || h.released {
			continue
		}
		for i := range h.seats {
			if h.seats[i].lock == s.lock {
				return &h.seats[i]
			}
		}
	}
	return nil
}

// visit makes the seat the host's guest, now or after those that came before it.
func (s *seat) visit(host *seat, now moment) error {
	switch {
	case host.hold.loss != nil:
		return host.hold.loss
	case s.hold.rules.Limit < host.claim.line.limit:
		return errs.Invalid("%s is held shared in this context, and cannot be upgraded: two callers that tried would wait for each other", s)
	case host.guest == nil:
		host.admit(s)
	default:
		if host.lobby == nil {
			host.lobby = &line{engine: s.hold.engine, own: host.claim} // with no limit, it makes no claims
		}
		host.lobby.join(s, now)
	}
	return nil
}

func (s *seat) admit(guest *seat) {
	s.guest, guest.host, guest.claim, guest.token = guest, s, s.claim, s.token
	if s.hold.loss != nil {
		guest.hold.lose(s.hold.loss)
	}
	guest.hold.signal()
}

// leave gives up the seat of a released hold. If it has a guest, it stays until that has left too.
func (s *seat) leave(leaver *Hold, now moment) {
	if s.lobby != nil {
		s.lobby.failAll(errHostLeft)
	}
	if s.claim == nil || s.guest != nil {
		return
	}
	if !s.hold.draining {
		s.hold.engine.clock.clear(&s.alarm)
	}
	host := s.host
	if host == nil {
		s.claim.vacate(leaver, now)
		return
	}
	if host.guest = nil; host.hold.released {
		host.leave(leaver, now)
	} else if host.lobby != nil && host.lobby.first != nil {
		next := host.lobby.first
		host.lobby.remove(next)
		host.admit(next)
	}
}
