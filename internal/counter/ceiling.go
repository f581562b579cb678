package counter

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/ledger"
)

// This file is the arithmetic on a counter's ledger record, with no I/O. The
// record's Number is the ceiling: no number above it has been issued. Its Data
// is the counter's origin.

// NoFloor is the floor of a table with no rows.
const NoFloor = math.MinInt64

// An origin says what a counter's ceiling is known to cover.
type origin string

const (
	unchecked origin = ""      // nothing: the counter is new, or was only advanced
	plain     origin = "plain" // it started when its sequence needed no floor
	floored   origin = "floor" // it has been lifted to its floor
	// Without Redis the record also holds the ticket of the caller that reads the floor.
	floorTicket = "ticket "
)

// covers reports whether a record with this origin can serve a caller that requires the other.
func (o origin) covers(required origin) bool {
	return o == floored || o == required || required == unchecked
}

func ticketUntil(deadline time.Time) string {
	return floorTicket + strconv.FormatInt(deadline.UnixMilli(), 10)
}

func hasLiveTicket(record ledger.Record, now time.Time) bool {
	text, found := strings.CutPrefix(record.Data, floorTicket)
	deadline, _ := strconv.ParseInt(text, 10, 64)
	return found && now.UnixMilli() < deadline
}

// A window is the numbers in (limit-left, limit], as Redis knew them.
type window struct {
	version int64 // of the ledger record that granted limit; 0 if there is no window
	limit   int64
	left    int64 // may still be issued
	held    int64 // were withdrawn and never will be; left or held is 0
	size    int64 // of the latest grant
	age     time.Duration
}

func (w window) exists() bool { return w.version != 0 }

// last is the latest number issued from the window.
func (w window) last() int64 { return w.limit - w.left - w.held }

// outruns reports whether the window has numbers that the record does not
// cover, as it has after the ledger was restored from a backup.
func (w window) outruns(record ledger.Record) bool {
	return w.exists() && (!record.Exists() || record.Number < w.limit-w.held)
}

// ceiling returns the highest number that may have been issued, or may yet be.
func (w window) ceiling(record ledger.Record, base int64) int64 {
	if record.Exists() && record.Version != w.version {
		base = max(base, record.Number)
	}
	if w.exists() {
		base = max(base, w.limit-w.held)
	}
	return base
}

// windowTime is how long a window is meant to last. With the part that is
// fetched ahead, about twice that much traffic is open at worst.
const windowTime = 4 * time.Second

// maxWindow keeps a window's size exact in Lua's floating point.
const maxWindow = 1 << 50

// quietTime is how old a window must be for the next to hold only what is asked for.
const quietTime = 10 * time.Second

// nextSize follows the counter's rate. On a burst it gives 2, 6, 24, 96: gently at first, since most bursts are short.
func (w window) nextSize() int64 {
	if w.age >= quietTime {
		return 0
	}
	growth := min(float64(w.size+1), 4, float64(windowTime)/float64(max(w.age, 1)))
	return min(int64(float64(w.size)*growth), maxWindow)
}

// A reservation is a request for numbers from the ledger.
type reservation struct {
	rules      *Rules
	need, want int64 // it takes need numbers or none, and up to want if there is plenty of room
	prior      window
	floor      int64
	requires   origin // it takes nothing from a record that does not cover this
	sets       origin
}

// start returns the number after which the grant begins.
func (r reservation) start(record ledger.Record) int64 {
	return max(r.prior.ceiling(record, r.rules.Base), r.floor)
}

func (r reservation) apply(record *ledger.Record, now time.Time) ledger.Verdict {
	if !origin(record.Data).covers(r.requires) {
		return ledger.Keep
	}
	start := r.start(*record)
	var room uint64 // the span from a negative start can pass MaxInt64
	if start < r.rules.Max {
		room = uint64(r.rules.Max) - uint64(start)
	}
	size := max(r.need, min(r.want, int64(room/16)))
	if size == 0 || uint64(size) > room {
		return ledger.Keep
	}
	return r.rules.write(record, start+size, r.sets, now)
}

// write stores a new ceiling, unless the caller's deadline for the counter has passed.
func (r *Rules) write(record *ledger.Record, ceiling int64, sets origin, now time.Time) ledger.Verdict {
	if r.overdue(now) {
		return ledger.Keep
	}
	if r.Deadline != nil {
		record.Expires = r.Deadline(now).UnixMilli()
	}
	if !origin(record.Data).covers(sets) {
		record.Data = string(sets)
	}
	record.Number = ceiling
	return ledger.Write
}

func (r *Rules) overdue(now time.Time) bool {
	return r.Deadline != nil && r.Deadline(now).UnixMilli() <= now.UnixMilli()
}
