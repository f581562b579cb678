// Package ledger says what Ordo needs from durable storage: versioned records
// that are read and swapped in batches. Every rule about what a record means
// lives above this package, so a new kind of ledger has little to get right.
//
// The ledger is authoritative. What it has confirmed it must keep, and when it
// cannot tell whether a write took effect it must return an error.
package ledger

import (
	"context"
	"time"
)

// A Record is one row of the ledger. Times are Unix milliseconds on the ledger's own clock.
type Record struct {
	Key     string // printable ASCII, at most key.MaxEncoded bytes, compared exactly
	Version int64  // random and new with every write; 0 if there is no such record
	Number  int64
	Data    string // UTF-8 without NUL, up to a megabyte
	Updated int64
	Expires int64 // 0 for never
}

// Exists reports whether the record is stored.
func (r Record) Exists() bool { return r.Version != 0 }

// Expired reports whether the record's deadline has passed.
func (r Record) Expired(now time.Time) bool { return r.Expires != 0 && r.Expires <= now.UnixMilli() }

// A Swap stores New if the record with its key still has version Old.
// Old is 0 to create a record, and New.Version is 0 to delete one.
type Swap struct {
	Old int64
	New Record
}

// A Ledger stores records. A client that freezes in the middle of a call must
// not hold up the others for more than a few seconds.
type Ledger interface {
	// Info describes the ledger, with no I/O.
	Info() Info
	// Read returns the latest committed record for each of the distinct keys, in
	// the same order, expired or not, and the time. A missing record has only its Key.
	Read(ctx context.Context, keys []string) ([]Record, time.Time, error)
	// Swap applies each of the swaps, which have distinct keys, atomically and
	// apart from the others. It reports which were applied, once those are durable.
	Swap(ctx context.Context, swaps []Swap) ([]bool, error)
	// Scan returns, in byte order, the first limit records, expired or not, whose
	// keys start with prefix and sort above after. It costs no more than it returns.
	Scan(ctx context.Context, prefix, after string, limit int) ([]Record, error)
	// Purge deletes the records that have expired.
	Purge(ctx context.Context) error
	// Diagnose checks the settings on which durability depends.
	Diagnose(ctx context.Context) []Finding
}

// KeyRange returns the bounds, from <= key < to, of the printable ASCII keys
// that start with prefix and sort above after. They let a Scan use an index.
func KeyRange(prefix, after string) (from, to string) {
	return max(prefix, after+"\x01"), prefix + "\x7f"
}

// Info describes a ledger.
type Info struct {
	ID    string // 16 random hex digits, chosen when the ledger was created
	Kind  string // "PostgreSQL", "MySQL", "SQLite" or "Redis"
	Local bool   // only processes on this machine can reach it
}

// A Finding is the result of one check.
type Finding struct {
	Check  string // what was looked at, in a word or two
	Detail string // what was found
	Remedy string // what to change; empty if all is well
	Fatal  bool   // a promise does not hold until it is changed
}
