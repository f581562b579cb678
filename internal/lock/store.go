package lock

import (
	"context"
	"sync"
	"time"

	"github.com/ordo/ordo/internal/batch"
)

// A store keeps the queues.
type store interface {
	// shards is how many parts of the store may fail apart, and shardOf which of them has the lock.
	shards() int
	shardOf(lock string) int
	// send applies the requests for one shard, those for one lock in order, and fills in the answers.
	send(ctx context.Context, shard int, calls []call)
	// scan visits, in any order and perhaps twice, the locks whose keys start with prefix.
	scan(ctx context.Context, prefix string, visit func(lock string, entries []entry)) error
	// listen delivers wake-up messages until ctx ends.
	listen(ctx context.Context)
	// longestPoll is the longest that a waiter may go without asking.
	longestPoll() time.Duration
	// patience is how long a caller whose wait is over still waits for a first answer.
	patience() time.Duration
}

// A waker hears that an entry was called. The message may be late, or never come.
type waker func(entry)

type verb byte

// Each verb is safe to repeat.
const (
	// verbClaim joins the queue, or keeps a place in it. The answer is the entry
	// if it holds the lock, and otherwise the entry at the head.
	verbClaim verb = iota + 1
	// verbRenew extends a hold. The answer is the entry, unless it is absent.
	verbRenew
	// verbRelease removes the entry. It has no answer.
	verbRelease
	// verbBreak breaks every holder. The answer is the entry at the head.
	verbBreak
)

type request struct {
	verb  verb
	lock  string
	terms        // only the id, for a release or for renewing a detached grant
	claim *claim // that hears the answer, if any
}

func (r *request) hasTerms() bool { return r.lease != 0 }

type answer struct {
	entry
	paused time.Duration // how much of a grace period is left
}

type call = batch.Call[request, answer]

// A group is the calls of one trip for one lock, in order.
type group []*call

func (g group) lock() string { return g[0].Request.lock }

func (g group) fail(err error) {
	for _, c := range g {
		c.Err = err
	}
}

var placeMaps = sync.Pool{New: func() any { return map[string]int{} }}

func groupByLock(calls []call) []group {
	groups, alone := make([]group, 0, len(calls)), make([]*call, len(calls))
	places := placeMaps.Get().(map[string]int)
	defer placeMaps.Put(places)
	defer clear(places)
	for i := range calls {
		c := &calls[i]
		if place, seen := places[c.Request.lock]; seen {
			groups[place] = append(groups[place], c)
		} else {
			places[c.Request.lock], alone[i] = len(groups), c
			groups = append(groups, alone[i:i+1:i+1]) // most stay so, and cost no allocation
		}
	}
	return groups
}

// A refusal is an error from the store that asking again will not cure.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }
