package counter

import (
	"context"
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
	return w.takes.Do(ctx, demand{key, n})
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

// sendTakes asks once for each distinct counter, and divides what it gets among the callers.
func (w *windows) sendTakes(ctx context.Context, calls []batch.Call[demand, share]) {
	type total struct {
		demand
		next, left, lowMark int64 // as the callers so far have left the window
		ok                  bool
		err                 error
	}
	var totals []total
	var positions map[string]int32 // stays nil while all callers want one counter
	totalOf := make([]int32, len(calls))
	for i := range calls {
		d := calls[i].Request
		position, found := int32(0), i > 0 && d.key == totals[0].key
		if i > 0 && !found {
			if positions == nil {
				positions = make(map[string]int32, len(calls)-i)
				totals = append(make([]total, 0, len(calls)-i+1), totals...)
			}
			if position, found = positions[d.key]; !found {
				position = int32(len(totals))
				positions[d.key] = position
			}
		}
		if !found {
			totals = append(totals, total{demand: demand{key: d.key}})
		}
		totals[position].n += d.n
		totalOf[i] = position
	}

	parcels := w.pack(len(totals),
		func(i int32) string { return totals[i].key },
		func(header []byte, i int32) []byte { return appendCount(header, totals[i].n) })
	w.send(ctx, takeScript, parcels, headSize, func(i int32, reply reader, err error) {
		t := &totals[i]
		if t.err = err; reply != "" {
			after := reply.head()
			t.left = after.left + t.n
			t.ok, t.next, t.lowMark = after.stamp != 0, after.limit-t.left, after.lowMark
		}
	})

	for i := range calls {
		t, n := &totals[totalOf[i]], calls[i].Request.n
		t.next, t.left = t.next+n, t.left-n
		calls[i].Result = share{last: t.next, ok: t.ok, low: t.left < t.lowMark && t.left+n >= t.lowMark}
		calls[i].Err = t.err
	}
}
