package lock

import (
	"time"

	"github.com/ordo/ordo/internal/redisx"
)

// A load is the calls of one trip for one shard. lua/release.lua gives its encoding.
type load struct {
	shard  int
	groups []group
}

func (l load) fail(err error) {
	for _, g := range l.groups {
		g.fail(err)
	}
}

const (
	more  = 0x80 // marks a verb after which another request for the same lock follows
	asked = '='  // answers a claim that was granted as it asked
)

func (g group) loneRelease() bool { return len(g) == 1 && g[0].Request.verb == verbRelease }

func (s *redisStore) pack(l load) redisx.Run {
	args := make([]any, 2, 2+len(l.groups))
	input := append(make([]byte, 0, 16+64*len(l.groups)), 0, 0, flag(s.acceptBlind), flag(s.met[l.shard].Load()), byte(len(s.hashes)))
	for _, g := range l.groups {
		if g.loneRelease() {
			args, input = append(args, &g[0].Request.lock), append(input, g[0].Request.id[:]...)
		}
	}
	le.PutUint16(input, uint16(len(args)-2))
	for _, g := range l.groups {
		if g.loneRelease() {
			continue
		}
		args = append(args, &g[0].Request.lock)
		for i, c := range g {
			input = c.Request.pack(input, i+1 < len(g))
		}
	}
	args[0], args[1] = input, &s.channels
	return redisx.Run{Keys: s.hashes[l.shard:][:1], Args: args}
}

func (r *request) pack(b []byte, followed bool) []byte {
	b = append(b, byte(r.verb)+more*flag(followed), 0, 0)
	start := len(b)
	if r.hasTerms() {
		b = r.append(b)
	} else {
		b = append(b, r.id[:]...)
	}
	le.PutUint16(b[start-2:], uint16(len(b)-start))
	return b
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (s *redisStore) unpack(l load, reply reader) {
	if reply == "" { // to releases alone
		return
	}
	paused, stamped := time.Duration(reply.double())*time.Microsecond, reply.uint(1) == 1
	now, token := reply.double(), reply.double()
	if s.met[l.shard].Store(true); stamped {
		s.greeted.Store(false)
	}
	if paused > 0 {
		s.onPause(paused)
	}
	for _, g := range l.groups {
		for _, c := range g {
			switch {
			case c.Request.verb == verbRelease:
			case reply[0] == asked:
				reply = reply[1:]
				c.Result.entry = entry{terms: c.Request.terms, state: held, span: 1, touched: now, since: now, token: token}
			default:
				c.Result = answer{reply.entry(), paused}
			}
		}
	}
}
