package counter

import (
	"context"
	"math/bits"
	"time"

	"github.com/ordo/ordo/internal/batch"
)

var stepScript = script("entry", "steps")

// A step is one atomic change to a counter's entry. lua/steps.lua says what each kind does.
type step struct {
	kind    stepKind
	key     string
	ticket  int64
	seal    int64
	n       int64
	grant   grant
	touched time.Time
	force   bool
}

type stepKind byte

const (
	claimStep stepKind = iota + 1
	renewStep
	installStep
	releaseStep
	withdrawStep
	removeStep
	peekStep
)

type status byte

const (
	unbound status = iota // the shard does not belong to this ledger, or the server hides its history
	done
	taken   // the step took its n numbers, which end at the window's last
	claimed // the step holds the ticket
	busy    // someone else does
	gone    // the step's ticket is no longer there
)

type outcome struct {
	status  status
	window  window
	skipped int64 // unused numbers that the step threw away
	seal    int64 // that the server put on the ticket
}

const outcomeSize = 1 + 9*8

// minAhead is the smallest window that is worth fetching ahead for.
const minAhead = 16

func (s *step) append(header []byte) []byte {
	size := s.grant.limit - s.grant.start
	var force, lowMark byte
	if s.force {
		force = 1
	}
	if size >= minAhead {
		lowMark = byte(bits.Len64(uint64(size / 2)))
	}
	header = append(header, byte(s.kind), force, lowMark)
	header = appendTime(header, s.touched)
	for _, value := range [...]int64{s.ticket, s.grant.start, s.grant.limit, s.grant.version} {
		header = appendOpaque(header, value)
	}
	return appendCount(appendCount(appendCount(header, size), s.n), s.seal)
}

func (w *windows) submit(s step) batch.Pending[step, outcome] {
	return w.steps[w.conn.Shard(s.key)].Submit(s)
}

func (w *windows) do(ctx context.Context, s step) (outcome, error) {
	return w.steps[w.conn.Shard(s.key)].Do(ctx, s)
}

func (w *windows) sendSteps(ctx context.Context, shard int, calls []batch.Call[step, outcome]) {
	w.send(ctx, trip{
		script: stepScript, shard: shard, items: len(calls), replySize: outcomeSize, trailer: []any{w.owner, ticketTime.Milliseconds()},
		keyOf:    func(i int) *string { return &calls[i].Request.key },
		describe: func(header []byte, i int) []byte { return calls[i].Request.append(header) },
		receive: func(i int, reply reader, err error) {
			if calls[i].Err = err; reply != "" {
				calls[i].Result = reply.outcome()
				w.noteStamp(shard, reply.count())
			}
		},
	})
}

func (r *reader) outcome() outcome {
	return outcome{
		status: status(r.next(1)),
		window: window{
			version: r.opaque(), limit: r.opaque(), left: r.count(), held: r.count(),
			size: r.count(), age: time.Duration(r.count()) * time.Millisecond,
		},
		skipped: r.count(), seal: r.count(),
	}
}
