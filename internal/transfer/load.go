package transfer

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

const (
	// batchSize is how many calls are in flight. They share trips to Redis and the ledger.
	batchSize = 4000
	// gaplessCalls is far fewer, since each takes a connection to the application's database.
	gaplessCalls = 4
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
	batch := make([]row, 0, batchSize)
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
	if err := together(ctx, counters, (*row).compare); err != nil {
		return err
	}

	moves, refusal := l.choose(batch)
	if l.Rehearsal == nil {
		if err := together(ctx, moves, (*row).advance); err != nil {
			return err
		}
	}
	l.tally.Advanced += len(moves)
	if l.Progress != nil {
		l.Progress(l.tally)
	}
	return refusal
}

// choose returns the rows to apply: for each counter that is behind, its highest.
func (l *loader) choose(batch []row) (_ []*row, refusal error) {
	highest := make(map[string]*row, len(batch))
	for i := 0; i < len(batch) && refusal == nil; i++ {
		switch r := &batch[i]; {
		case r.Flaw != nil && l.Refused == nil:
			l.tally.Refused++
			refusal = &Refusal{r.Record}
		case r.Flaw != nil:
			l.tally.Refused++
			l.Refused(&Refusal{r.Record})
		case r.Definition != nil:
		case !r.behind:
			l.tally.Unchanged++
		default:
			counter := key.Join(append([]string{r.Sequence, r.Tenant, r.Period}, r.Scope...)...)
			rival := highest[counter]
			if rival != nil {
				l.tally.Unchanged++
			}
			if rival == nil || rival.Last < r.Last {
				highest[counter] = r
			}
		}
	}
	return slices.Collect(maps.Values(highest)), refusal
}

func together(ctx context.Context, rows []*row, call func(*row, context.Context) error) error {
	var cached, gapless errgroup.Group
	gapless.SetLimit(gaplessCalls)
	for _, r := range rows {
		group := &cached
		if r.sequence.Gapless {
			group = &gapless
		}
		group.Go(func() error { return call(r, ctx) })
	}
	return errors.Join(cached.Wait(), gapless.Wait())
}

// findSequences applies the batch's definitions, and gives each counter its sequence.
func (l *loader) findSequences(ctx context.Context, batch []row) error {
	byName := map[string][]*row{}
	for i := range batch {
		if r := &batch[i]; r.Flaw == nil {
			byName[r.Sequence] = append(byName[r.Sequence], r)
		}
	}
	var group errgroup.Group
	var defined atomic.Int64
	for name, rows := range byName {
		group.Go(func() error { return l.findSequence(ctx, name, rows, &defined) })
	}
	err := group.Wait()
	l.tally.Defined += int(defined.Load())

	if len(l.known) > maxKnown {
		clear(l.known)
	}
	for name, rows := range byName {
		if s := rows[len(rows)-1].sequence; s != nil {
			l.known[name] = s
		}
	}
	return err
}

func (l *loader) findSequence(ctx context.Context, name string, rows []*row, defined *atomic.Int64) error {
	home := l.namespace
	if l.Rehearsal != nil {
		if _, err := home.Client.Definition(ctx, name); errors.Is(err, ordo.ErrUnknown) {
			home = *l.Rehearsal
		}
	}
	define := func(file *Definition) error {
		d, err := file.named(name)
		if err != nil {
			return errs.Invalid("the definition: %w", err)
		}
		added, err := home.define(ctx, d)
		if added && err == nil {
			defined.Add(1)
		}
		return err
	}

	s, missing := l.known[name], error(nil)
	for _, r := range rows {
		if r.Definition != nil {
			if err := r.blame(define(r.Definition)); err != nil {
				return err
			}
			missing = nil
			continue
		}
		if s == nil && missing == nil {
			s, missing = home.Sequence(ctx, name)
			if errors.Is(missing, ordo.ErrUnknown) && l.Create && r.Period == "" {
				if missing = define(r.shape(l.Tenant)); missing == nil {
					s, missing = home.Sequence(ctx, name)
				}
			}
			if errors.Is(missing, ordo.ErrUnknown) {
				missing = errs.New(ordo.ErrUnknown, "there is no sequence %q. Define it in the config file or the application, "+
					"or above this line; --create does so for one without periods", name)
			}
		}
		r.sequence = s
		if err := r.blame(missing); err != nil {
			return err
		}
	}
	return nil
}

// shape returns the plain sequence that the record fits.
func (r *row) shape(tenant string) *Definition {
	d := &Definition{PerTenant: r.Tenant != "" || tenant != "", Expiring: r.Expires != ""}
	for i := range r.Scope {
		d.Scope = append(d.Scope, jsonText(scopeColumn+strconv.Itoa(i+1)))
	}
	return d
}
