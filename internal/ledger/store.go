package ledger

import (
	"context"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/ordo/ordo/internal/batch"
	"github.com/ordo/ordo/internal/errs"
)

const (
	// One trip at a time: two would race for the same records, and undo each other's work.
	lanes       = 1
	tripLimit   = 2000
	tripTimeout = 10 * time.Second
	firstPage   = 128 // most readers want one screen
	laterPages  = 1000
)

// A Store is one namespace of a [Ledger], with group commit. Its keys leave the
// namespace out, and to its users an expired record does not exist.
type Store struct {
	ledger  Ledger
	prefix  string
	batcher *batch.Batcher[request, Change]
	life    context.Context
	abort   context.CancelFunc
}

// An Edit says what becomes of a record, which it may change in place. It can
// run several times, on another goroutine and after its caller has given up, so
// it must have no other effect.
type Edit func(record *Record, now time.Time) Verdict

// A Verdict is the outcome of an [Edit].
type Verdict int

// The verdicts.
const (
	Keep   Verdict = iota // leave the record as it was
	Write                 // store it, under a new version
	Delete                // remove it
)

// A Change is a record before and after an [Edit], and the time that the Edit saw.
type Change struct {
	Before, After Record
	Now           time.Time
}

// Made reports whether the record was written or deleted.
func (c Change) Made() bool { return c.Before.Version != c.After.Version }

type request struct {
	key  string
	edit Edit
}

// NewStore returns the part of the ledger whose keys start with prefix.
func NewStore(ledger Ledger, prefix string) *Store {
	s := &Store{ledger: ledger, prefix: prefix}
	s.life, s.abort = context.WithCancel(context.Background())
	s.batcher = batch.New(lanes, tripLimit, s.send)
	return s
}

// Close waits for the edits under way.
func (s *Store) Close() { s.batcher.Close() }

// Abort fails the edits under way and all later ones, so that Close has nothing to wait for.
func (s *Store) Abort() { s.abort() }

// Info describes the ledger.
func (s *Store) Info() Info { return s.ledger.Info() }

// Update applies the edit atomically. After an error it may or may not have been applied.
func (s *Store) Update(ctx context.Context, key string, edit Edit) (Change, error) {
	return s.batcher.Do(ctx, request{key, edit})
}

// Get reads one record.
func (s *Store) Get(ctx context.Context, key string) (Record, error) {
	change, err := s.Update(ctx, key, func(*Record, time.Time) Verdict { return Keep })
	return change.Before, err
}

// Pages yields, in order, the records whose keys start with prefix and sort above after.
func (s *Store) Pages(ctx context.Context, prefix, after string) iter.Seq2[[]Record, error] {
	return Pages(ctx, s.ledger.Scan, s.prefix, prefix, after)
}

// Scan is [Store.Pages], one record at a time.
func (s *Store) Scan(ctx context.Context, prefix, after string) iter.Seq2[Record, error] {
	return Records(s.Pages(ctx, prefix, after))
}

// Records yields the records of the pages.
func Records(pages iter.Seq2[[]Record, error]) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for page, err := range pages {
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, record := range page {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

// Pages pages through the Scan of a [Ledger] or a [Gapless], within one namespace.
func Pages(ctx context.Context, scan func(context.Context, string, string, int) ([]Record, error), namespace, prefix, after string) iter.Seq2[[]Record, error] {
	return func(yield func([]Record, error) bool) {
		after := namespace + after
		for size := firstPage; ; size = laterPages {
			page, err := scan(ctx, namespace+prefix, after, size)
			if err != nil {
				yield(nil, unavailable(err))
				return
			}
			live, now := page[:0], time.Now()
			for _, record := range page {
				after, record.Key = record.Key, record.Key[len(namespace):]
				if !record.Expired(now) {
					live = append(live, record)
				}
			}
			if !yield(live, nil) || len(page) < size {
				return
			}
		}
	}
}

// Purge frees the space of expired records.
func (s *Store) Purge(ctx context.Context) error { return unavailable(s.ledger.Purge(ctx)) }

// Diagnose checks the settings on which durability depends.
func (s *Store) Diagnose(ctx context.Context) []Finding { return s.ledger.Diagnose(ctx) }

func unavailable(err error) error { return errs.Unavailable("ledger", err) }

type call = batch.Call[request, Change]

// send reads the records, edits them and swaps them in. It starts again with
// those that another process changed in between.
func (s *Store) send(ctx context.Context, calls []call) {
	ctx, cancel := context.WithTimeout(ctx, tripTimeout)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	open := make(map[string][]*call, len(calls))
	for i := range calls {
		key := s.prefix + calls[i].Request.key
		open[key] = append(open[key], &calls[i])
	}
	for len(open) > 0 {
		if err := s.attempt(ctx, open); err != nil {
			for _, calls := range open {
				for _, c := range calls {
					c.Result, c.Err = Change{}, unavailable(err)
				}
			}
			return
		}
	}
}

// attempt removes from open the keys that it has settled.
func (s *Store) attempt(ctx context.Context, open map[string][]*call) error {
	keys := make([]string, 0, len(open))
	for key := range open {
		keys = append(keys, key)
	}
	records, now, err := s.ledger.Read(ctx, keys)
	if err != nil {
		return err
	}
	var swaps []Swap
	for _, stored := range records {
		if edited, changed := applyEdits(stored, now, open[stored.Key]); changed {
			swaps = append(swaps, Swap{Old: stored.Version, New: edited})
		} else {
			delete(open, stored.Key)
		}
	}
	if len(swaps) == 0 {
		return nil
	}
	applied, err := s.ledger.Swap(ctx, swaps)
	if err != nil {
		return err
	}
	for i, swap := range swaps {
		if applied[i] {
			delete(open, swap.New.Key)
		}
	}
	return nil
}

// applyEdits runs the edits for one record in turn, and returns what is to be stored.
func applyEdits(stored Record, now time.Time, calls []*call) (_ Record, changed bool) {
	missing := Record{Key: calls[0].Request.key}
	record := stored
	record.Key = missing.Key
	for _, c := range calls {
		if record.Expired(now) {
			record = missing
		}
		c.Result = Change{Before: record, After: record, Now: now}
		switch c.Request.edit(&c.Result.After, now) {
		case Write:
			// A random version cannot come round again after a delete or a restored backup.
			c.Result.After.Version, c.Result.After.Updated = rand.Int64()|1, now.UnixMilli()
		case Delete:
			c.Result.After = missing
		case Keep:
			c.Result.After = record
		}
		record = c.Result.After
		changed = changed || c.Result.Made()
	}
	record.Key = stored.Key
	return record, changed && (stored.Exists() || record.Exists())
}
