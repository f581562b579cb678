package transfer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
)

// findSequences applies the batch's definitions, and gives each counter its sequence.
func (l *loader) findSequences(ctx context.Context, batch []row) error {
	byName := map[string][]*row{}
	for i := range batch {
		if r := &batch[i]; r.Flaw == nil {
			byName[r.Sequence] = append(byName[r.Sequence], r)
		}
	}
	var defined atomic.Int64
	err := together(slices.Collect(maps.Keys(byName)), func(name string) error {
		return l.findSequence(ctx, name, byName[name], &defined)
	})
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
			if missing == nil && len(rows) > inFlight {
				s.unused, missing = hasNoCounters(ctx, s)
			}
		}
		r.sequence = s
		if err := r.blame(missing); err != nil {
			return err
		}
	}
	return nil
}

func hasNoCounters(ctx context.Context, s *Sequence) (bool, error) {
	for _, err := range s.Counters(ctx, ordo.CounterQuery{}) {
		return false, err
	}
	return true, nil
}

// shape returns the plain sequence that the record fits.
func (r *row) shape(tenant string) *Definition {
	d := &Definition{PerTenant: r.Tenant != "" || tenant != "", Expiring: r.Expires != ""}
	for i := range r.Scope {
		d.Scope = append(d.Scope, jsonText(scopeColumn+strconv.Itoa(i+1)))
	}
	return d
}
