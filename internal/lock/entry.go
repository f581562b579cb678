package lock

import (
	"encoding/binary"
	"math"
	"time"
)

// The constants of the protocol. Processes that disagree on them are not safe together.
const (
	grace    = 5 * time.Second // how long a shard that may have forgotten a holder grants nothing
	liveness = 3 * time.Second // how long a waiter keeps its place without asking
	maxQueue = 2048            // entries of one lock; further claims keep asking for a place

	// MaxHolders is the most holders that one lock can have at once.
	MaxHolders = 1024
)

// An id names an entry: the process to wake, then random bytes.
type id [16]byte

const processSize = 8

// terms are the part of an entry that its process writes.
type terms struct {
	id     id
	lease  time.Duration
	limit  uint16 // how many holders it tolerates, itself included
	turn   uint8  // how many tokens it asks for
	passed uint8  // how many times its process has passed it on
	behind uint16 // how many callers wait behind it in its process
	sent   moment // when the request left, on the clock of its process
	who    string // see [describe]
}

type state byte

const (
	absent  state = '-'
	waiting state = 'w'
	called  state = 'c' // granted during another's request, so its process may be dead
	held    state = 'h'
	broken  state = 'b' // by an operator; it keeps others out until its trust has run out
)

// An entry is a place in a lock's queue. Its times are Unix microseconds on the store's clock.
type entry struct {
	terms
	state   state
	span    uint8 // how many tokens are its own, from token up
	touched int64 // by the request that was sent at terms.sent
	since   int64
	token   int64
}

func (e *entry) holds() bool { return e.state != waiting && e.state != absent }

// life is how long the entry lasts after it was touched.
func (e *entry) life() time.Duration {
	switch e.state {
	case held:
		return e.lease
	case broken:
		return min(e.lease, grace)
	default:
		return min(e.lease, liveness)
	}
}

// age is how long it had been in its place when it was touched.
func (e *entry) age() time.Duration { return time.Duration(e.touched-e.since) * time.Microsecond }

func (e *entry) lapses() int64 { return e.touched + e.life().Microseconds() }

// window is how long no rival can enter after the entry was touched, even if the store loses it.
func (e *entry) window() time.Duration { return min(e.life(), grace) }

// margin is the part of the window that a holder leaves for drifting clocks, late timers and stopping its work.
func margin(lease time.Duration) time.Duration { return min(lease, grace) / 5 }

// The encoding, which lua/entry.lua shares. Scripts count in doubles.

var le = binary.LittleEndian

func (t *terms) append(b []byte) []byte {
	b = append(b, t.id[:]...)
	b = le.AppendUint32(b, uint32(t.lease.Milliseconds()))
	b = append(le.AppendUint16(b, t.limit), t.turn, t.passed)
	b = le.AppendUint64(le.AppendUint16(b, t.behind), uint64(t.sent))
	return append(append(b, byte(len(t.who))), t.who...)
}

func (e *entry) append(b []byte) []byte {
	b = append(b, byte(e.state), e.span)
	for _, n := range [...]int64{e.touched, e.since, e.token} {
		b = le.AppendUint64(b, math.Float64bits(float64(n)))
	}
	return e.terms.append(b)
}

// A reader is the rest of a packed text. Past the end it reads zeros.
type reader string

func (r *reader) text(size int) string {
	size = min(size, len(*r))
	text := (*r)[:size]
	*r = (*r)[size:]
	return string(text)
}

func (r *reader) uint(size int) uint64 {
	var bytes [8]byte
	copy(bytes[:], r.text(size))
	return le.Uint64(bytes[:])
}

func (r *reader) double() int64 { return int64(math.Float64frombits(r.uint(8))) }

func (r *reader) entry() (e entry) {
	if e.state = state(r.uint(1)); e.state == absent {
		return e
	}
	e.span, e.touched, e.since, e.token = uint8(r.uint(1)), r.double(), r.double(), r.double()
	copy(e.id[:], r.text(len(e.id)))
	e.lease = time.Duration(r.uint(4)) * time.Millisecond
	e.limit, e.turn, e.passed, e.behind = uint16(r.uint(2)), uint8(r.uint(1)), uint8(r.uint(1)), uint16(r.uint(2))
	e.sent = moment(r.uint(8))
	e.who = r.text(int(r.uint(1)))
	return e
}

// live returns the entries of a record that have not lapsed.
func live(record reader, now int64) (entries []entry) {
	for record != "" {
		if e := record.entry(); e.lapses() > now {
			entries = append(entries, e)
		}
	}
	return entries
}
