package ordo

import "time"

// An Event is something worth counting, for [Config.Observe]. It never carries
// a tenant, scope or key, so its fields are safe as metric labels.
type Event struct {
	Kind     EventKind
	Name     string // of the sequence or lock; empty if the event concerns a store
	Count    int64
	Duration time.Duration
	Used     float64 // the share of a counter's range that is used, from 0 to 1
	Err      error
}

// An EventKind says what happened, and so which fields of the [Event] are set.
type EventKind int

// The kinds of event.
const (
	EventIssued         EventKind = iota + 1 // a call for Count numbers took Duration; sets Used, or Err
	EventRefilled                            // Count numbers were reserved in the ledger, which took Duration
	EventSkipped                             // Count reserved numbers were given up
	EventRedisLoss                           // Redis was seen to have lost data or changed its history
	EventLedgerRestored                      // the ledger was seen to be behind what it had confirmed
	EventLockWaited                          // an acquire took Duration; Err is set if it failed
	EventLockHeld                            // a hold ended after Duration; Err is set if it was lost
)

// counterObserver turns what the counter engine does into events.
type counterObserver struct{ *Client }

func (o counterObserver) Refilled(name string, count int64, took time.Duration) {
	o.observe(Event{Kind: EventRefilled, Name: name, Count: count, Duration: took})
}

func (o counterObserver) Skipped(name string, count int64) {
	o.observe(Event{Kind: EventSkipped, Name: name, Count: count})
}

func (o counterObserver) RedisLost()      { o.observe(Event{Kind: EventRedisLoss}) }
func (o counterObserver) LedgerRestored() { o.observe(Event{Kind: EventLedgerRestored}) }
