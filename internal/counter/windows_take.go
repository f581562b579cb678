package counter

import (
	"context"
	"sync"
	"time"

	"github.com/ordo/ordo/internal/batch"
)

var takeScript = script("entry", "take")

// A demand asks for n numbers from a counter's window.
type demand struct {
	key string
	n   int64
}

// A share is what a demand got.
type share struct {
	last int64
	ok   bool // false if there is no window, or it is too short
	low  bool // this demand is the one that took the window below its low mark
}

func (w *windows) take(ctx context.Context, key string, n int64) (share, error) {
	return w.takes[w.conn.Shard(key)].Do(ctx, demand{key, n})
}

// A head is the part of a counter's entry that every take rewrites.
type head struct {
	stamp, left int64
	touched     time.Time
	limit       int64
	lowMark     int64
}

const headSize = 8 + 8 + timeSize + 8 + 1

func (r *reader) head() head {
	return head{stamp: r.count(), left: r.count(), touched: time.UnixMilli(r.next(timeSize)), limit: r.opaque(), lowMark: 1 << r.next(1) >> 1}
}

// A total is what the callers of one trip ask of one counter.
type total struct {
	demand
	next, left, lowMark int64 // as the callers so far have left the window
	ok                  bool
	err                 error
}

// A tally sums demands by counter. Trips reuse them.
type tally struct {
	totals    []total
	totalOf   []int // for each call
	positions map[string]int
}

var tallies = sync.Pool{New: func() any { return &tally{positions: map[string]int{}} }}

func (t *tally) count(calls []batch.Call[demand, share]) {
	t.totals, t.totalOf = append(t.totals[:0], total{demand: demand{key: calls[0].Request.key}}), t.totalOf[:0]
	clear(t.positions)
	for i := range calls {
		d, position := calls[i].Request, 0
		if d.key != t.totals[0].key { // so that one busy counter needs no map
			if position = t.positions[d.key]; position == 0 {
				position, t.totals = len(t.totals), append(t.totals, total{demand: demand{key: d.key}})
				t.positions[d.key] = position
			}
		}
		t.totals[position].n += d.n
		t.totalOf = append(t.totalOf, position)
	}
}

// sendTakes asks once for each distinct counter, and divides what it gets among the callers.
func (w *windows) sendTakes(ctx context.Context, shard int, calls []batch.Call[demand, share]) {
	sums := tallies.Get().(*tally)
	defer tallies.Put(sums)
	sums.count(calls)
	totals, totalOf := sums.totals, sums.totalOf

	w.send(ctx, trip{
		script: takeScript, shard: shard, items: len(totals), replySize: headSize,
		keyOf:    func(i int) *string { return &totals[i].key },
		describe: func(header []byte, i int) []byte { return appendCount(header, totals[i].n) },
		receive: func(i int, reply reader, err error) {
			t := &totals[i]
			if t.err = err; reply != "" {
				after := reply.head()
				t.left = after.left + t.n
				t.ok, t.next, t.lowMark = after.stamp != 0, after.limit-t.left, after.lowMark
			}
		},
	})

	for i := range calls {
		t, n := &totals[totalOf[i]], calls[i].Request.n
		t.next, t.left = t.next+n, t.left-n
		calls[i].Result = share{last: t.next, ok: t.ok, low: t.left < t.lowMark && t.left+n >= t.lowMark}
		calls[i].Err = t.err
	}
}
