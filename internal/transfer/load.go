package transfer

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	batchSize = 32_000
	// inFlight calls share trips to Redis and the ledger. Those of gapless counters queue for their pool.
	inFlight = 4000
	// maxKnown bounds the sequences that are remembered from batch to batch.
	maxKnown = 10_000
)

// LoadOptions adjust [Load].
type LoadOptions struct {
	// Rehearsal makes it a dry run. It is an empty, throwaway namespace, in
	// which the sequences that the real one lacks are defined.
	Rehearsal *Namespace
	// Tenant is for the records of per-tenant sequences that name none.
	Tenant string
	// Create defines an unknown name as a plain sequence, shaped like its first record.
	Create bool
	// Refused, if set, hears of each bad record, and the load goes on without it.
	Refused func(*Refusal)
	// Progress, if set, is called after each batch.
	Progress func(Tally)
}

// A Tally counts records by what became of them, or would have in a dry run.
type Tally struct {
	Defined   int // sequences that were new
	Advanced  int
	Unchanged int // already as far, or expired
	Refused   int
}

// Load advances a counter for each record, in constant memory. If it stops at a
// [Refusal], the counters before that record have been applied, and none after it.
func Load(ctx context.Context, into Namespace, records iter.Seq2[Record, error], options LoadOptions) (Tally, error) {
	l := loader{LoadOptions: options, namespace: into, known: map[string]*Sequence{}}
	var batch []row
	for record, err := range records {
		if err != nil {
			err = cmp.Or(l.load(ctx, batch), err)
			return l.tally, err
		}
		if batch = append(batch, row{Record: record}); len(batch) == batchSize {
			if err := l.load(ctx, batch); err != nil {
				return l.tally, err
			}
			batch = batch[:0]
		}
	}
	err := l.load(ctx, batch)
	return l.tally, err
}

type loader struct {
	LoadOptions
	namespace Namespace
	known     map[string]*Sequence
	tally     Tally
}

// load checks a whole batch before it moves any counter, so that it can stop exactly at a bad record.
func (l *loader) load(ctx context.Context, batch []row) error {
	if err := l.findSequences(ctx, batch); err != nil {
		return err
	}
	var counters []*row
	periods := periodCache{}
	for i := range batch {
		if r := &batch[i]; r.Flaw == nil && r.Definition == nil {
			if r.Flaw = r.prepare(l.Tenant, periods); r.Flaw == nil {
				counters = append(counters, r)
			}
		}
	}
	// In the ledger's order, a trip touches few pages. Of a counter's rows, the highest comes first.
	slices.SortFunc(counters, func(a, b *row) int { return cmp.Or(strings.Compare(a.counter, b.counter), cmp.Compare(b.Last, a.Last)) })
	if err := together(counters, func(r *row) error { return r.compare(ctx) }); err != nil {
		return err
	}

	accepted, refusal := l.accept(batch)
	moves := slices.DeleteFunc(counters, func(r *row) bool { return !r.accepted || !r.behind })
	moves = slices.CompactFunc(moves, func(a, b *row) bool { return a.counter == b.counter })
	if l.Rehearsal == nil {
		if err := together(moves, func(r *row) error { return r.advance(ctx) }); err != nil {
			return err
		}
	}
	l.tally.Advanced += len(moves)
	l.tally.Unchanged += accepted - len(moves)
	if l.Progress != nil {
		l.Progress(l.tally)
	}
	return refusal
}

// accept marks and counts the sound counters, as far as the refusal that ends the load.
func (l *loader) accept(batch []row) (accepted int, refusal error) {
	for i := range batch {
		switch r := &batch[i]; {
		case r.Flaw != nil && l.Refused == nil:
			return accepted, &Refusal{r.Record}
		case r.Flaw != nil:
			l.tally.Refused++
			l.Refused(&Refusal{r.Record})
		case r.Definition == nil:
			r.accepted = true
			accepted++
		}
	}
	return accepted, nil
}

// together makes a call for each item, many at a time, until one fails.
func together[T any](items []T, call func(T) error) error {
	var next atomic.Int64
	var workers errgroup.Group
	for range min(len(items), inFlight) {
		workers.Go(func() error {
			for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
				if err := call(items[i-1]); err != nil {
					next.Store(int64(len(items)))
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}
