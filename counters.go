package ordo

import (
	"context"
	"iter"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// A Counter is the state of one of a sequence's counters.
type Counter struct {
	Tenant  string
	Scope   []string
	Period  string    // its label
	Last    int64     // as [Sequence.Last] reports it
	Ceiling int64     // the highest number reserved; above Last while the counter is busy
	Used    float64   // the share of its range, from 0 to 1
	InRedis bool      // it has been used within [Config.IdleTime]
	Updated time.Time // when the ledger last changed it; zero if it is gapless
	Expires time.Time // zero if it has no deadline
	Cursor  string    // for [CounterQuery.After]
}

// A CounterQuery selects counters. The zero value selects all, of every tenant.
type CounterQuery struct {
	// Tenant and Scope give the first parts of the counters' identities, in full.
	Tenant string
	Scope  []string
	// Prefix gives the start of the part after those: the tenant, a scope part or the period.
	Prefix string
	// After continues a listing from the counter with this cursor.
	After string
	// IdleFor keeps only the counters that have not been used for this long.
	IdleFor time.Duration
}

// Counters yields the selected counters in a fixed order, reading a page at a time.
func (s *Sequence) Counters(ctx context.Context, q CounterQuery) iter.Seq2[Counter, error] {
	return func(yield func(Counter, error) bool) {
		for state, err := range s.states(ctx, q) {
			if err != nil {
				yield(Counter{}, err)
				return
			}
			parts := key.Split(state.Key)
			c := Counter{
				Tenant: parts[1], Scope: parts[2 : len(parts)-1], Period: parts[len(parts)-1],
				Last: s.lastAt(state.Number), Ceiling: s.lastAt(max(state.Number, state.Ceiling)),
				Used: s.used(state.Number), InRedis: state.InRedis,
				Updated: timeOrZero(state.Updated), Expires: timeOrZero(state.Expires), Cursor: state.Key[len(s.prefix):],
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

// Counter is [Sequence.Last], with the counter's period and the share of its range that is used.
// The other fields come only from [Sequence.Counters].
func (s *Sequence) Counter(ctx context.Context, scope ...string) (Counter, error) {
	t, err := s.target(ctx, scope)
	if err != nil {
		return Counter{}, err
	}
	value, err := s.value(ctx, &t)
	if err != nil {
		return Counter{}, err
	}
	return Counter{Tenant: t.tenant, Scope: scope, Period: t.stamp.Period.Label, Last: s.lastAt(value), Used: s.used(value)}, nil
}

// PruneAllowingRepeats removes the counters that [Sequence.Counters] would list, which start
// from their floors if they are used again. So numbers that were issued and never saved may recur.
// The sequence must have a floor and the query an IdleFor. It returns how many it removed.
func (s *Sequence) PruneAllowingRepeats(ctx context.Context, q CounterQuery) (int64, error) {
	switch {
	case !s.recorded.NeedsFloor && !s.hasOwnFloor():
		return 0, errs.Invalid("sequence %q has no floor, so a pruned counter would start again from its first number", s.name)
	case q.IdleFor <= 0:
		return 0, errs.Invalid("say for how long a counter must have been idle to be pruned")
	}
	var pruned atomic.Int64
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(1000) // they share trips to the ledger
	for state, err := range s.states(ctx, q) {
		deletes.Go(func() error {
			if err != nil {
				return err
			}
			deleted, err := s.client.counters.Prune(ctx, state)
			if deleted {
				pruned.Add(1)
			}
			return err
		})
	}
	err := deletes.Wait()
	return pruned.Load(), err
}

func (s *Sequence) states(ctx context.Context, q CounterQuery) iter.Seq2[counter.State, error] {
	return func(yield func(counter.State, error) bool) {
		prefix, err := s.queryPrefix(q)
		if err != nil {
			yield(counter.State{}, err)
			return
		}
		states := s.client.counters.List(ctx, &s.rules, prefix, s.prefix+q.After)
		if s.options.Gapless != nil {
			states = s.gaplessStates(ctx, prefix, s.prefix+q.After)
		}
		idleSince := time.Now().Add(-q.IdleFor)
		for state, err := range states {
			// Counters of another shape are left from an earlier definition of the name.
			selected := strings.Count(state.Key, "/") == len(s.options.Scope)+2 && (q.IdleFor == 0 || state.IdleSince(idleSince))
			if (selected || err != nil) && !yield(state, err) {
				return
			}
		}
	}
}

func (d *declaration) queryPrefix(q CounterQuery) (string, error) {
	allTenants := d.options.PerTenant && q.Tenant == ""
	switch {
	case len(q.Scope) > len(d.options.Scope):
		return "", d.checkScope(q.Scope)
	case allTenants && len(q.Scope) > 0:
		return "", errs.Invalid("%q is kept per tenant, so a search by scope needs a tenant", d.name)
	case q.IdleFor != 0 && d.options.Gapless != nil:
		return "", errs.Invalid("sequence %q is gapless, and does not record when its counters were used", d.name)
	case allTenants:
		return d.prefix + key.Join(q.Prefix), nil
	case !d.options.PerTenant:
		q.Tenant = ""
	}
	parts := append([]string{q.Tenant}, q.Scope...)
	return d.prefix + key.Join(append(parts, q.Prefix)...), nil
}

func timeOrZero(unixMilli int64) time.Time {
	if unixMilli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli)
}
