// Package history records what client processes did during faults, and judges
// Ordo's promises against that record.
//
// A call is written down before it is made, so the record survives kill -9 of its
// client. A call that failed or never returned has an unknown outcome: it may
// have taken its numbers, and proves nothing else. [Check] does no I/O.
package history

import (
	"time"
	_ "unsafe" // for go:linkname
)

// An Instant is a reading of CLOCK_MONOTONIC, which all processes of a machine share.
type Instant = time.Duration

// Now reads that clock. Package time hides its origin, and a system call would
// cost a good part of what a number does.
func Now() Instant { return Instant(nanotime()) }

//go:linkname nanotime runtime.nanotime
func nanotime() int64

// A Recipe is a way to get numbers and locks.
type Recipe uint8

// The recipes.
const (
	Ordo  Recipe = iota
	Plain        // INCR and SET NX
	recipes
)

func (r Recipe) String() string { return [recipes]string{"Ordo", "Plain INCR and SET NX"}[r] }

// Work is a kind of thing that clients do.
type Work uint8

// The kinds of work. Those before Hold take numbers.
const (
	Hot       Work = iota // single numbers from one busy counter
	Batch                 // ranges from another
	Parent                // counters with a floor, used in bursts and handed back in between
	Daily                 // a serial that is dated by the client's clock
	Quiet                 // counters that are seldom used
	Impatient             // calls that are often cancelled on the way
	Hold                  // a lock's context was live
	Transfer              // a call to change two funds under their locks
	Break                 // a connection to Redis failed, so its commands may be sent again

	// These are only ever marked, for a harness that is waiting for them.
	Linger        // a holder is keeping its lock until the fault is over
	Failure       // a call failed
	LedgerFailure // the ledger returned an error
	works
)

var workNames = [works]string{
	"hot", "batch", "parent", "daily", "quiet", "impatient", "hold", "transfer", "break", "linger", "failure", "ledger failure",
}

func (w Work) String() string { return workNames[w] }

func (w Work) takesNumbers() bool { return w < Hold }

// Steady returns the work that every client does all the time, and so must resume after a fault.
func (r Recipe) Steady() []Work {
	if r == Plain {
		return []Work{Hot, Transfer}
	}
	return []Work{Hot, Batch, Parent, Daily, Transfer}
}

// A Subject is one counter, or one fund and its lock.
type Subject struct {
	Recipe Recipe
	Work   Work
	Index  uint16
}

// Floor returns the number after which a counter starts.
func (s Subject) Floor() int64 {
	if s.Work == Parent {
		return 1000*int64(s.Index) + 41
	}
	return 0
}

// An Event is a call, or for [Hold] the span in which a context was seen to be live.
type Event struct {
	Start, End Instant // End is 0 if the client died first
	Value      int64   // the first number, a hold's token, or a transfer's id
	Subject
	Count  uint16 // of the numbers asked for
	Failed bool
}

func (e *Event) succeeded() bool { return e.End != 0 && !e.Failed }
func (e *Event) last() int64     { return e.Value + int64(e.Count) - 1 }

// A Process is the events of one run of a client.
type Process struct {
	Client int // a restarted client keeps its number
	Events []Event
}

// A Round is one fault, and the time around it until the next round opens.
type Round struct {
	Fault                 string
	Opened, Began, Healed Instant

	// The limits of the promises that apply. The zero values excuse nothing.
	Windows int   // how many times the fault can cost a counter its open window
	Split   bool  // clients could reach two primaries
	Frozen  []int // these clients were suspended

	Seamless bool // no call may fail
}

// met reports whether a call was under way during the fault.
func (r *Round) met(e *Event) bool { return e.Start <= r.Healed && e.End >= r.Began }

// An Entry is one fund's side of a transfer, as the database committed it.
type Entry struct {
	Recipe   Recipe
	Transfer int64
	Fund     int
	Version  int64 // one more than the transfer read
	Amount   int64
	Token    int64
	At       Instant
}

// A Fund is a row of the database after the run. It started at zero.
type Fund struct {
	Recipe  Recipe
	ID      int
	Balance int64
}

// A History is all that is known of one run.
type History struct {
	Processes []Process
	Rounds    []Round // in order, and at least one
	Journal   []Entry
	Funds     []Fund

	RecoveryLimit time.Duration // how soon after a fault every client must be served again
}
