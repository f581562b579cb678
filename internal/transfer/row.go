package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/key"
)

// A row is a record on its way into a namespace.
type row struct {
	Record
	sequence *Sequence
	call     ordo.Call
	counter  string // its key
	behind   bool   // the counter is below Last
	accepted bool
}

// blame keeps an error that is the record's fault, and returns any other.
func (r *row) blame(err error) error {
	if errors.Is(err, ordo.ErrInvalid) || errors.Is(err, ordo.ErrConflict) || errors.Is(err, ordo.ErrUnknown) {
		r.Flaw, err = err, nil
	}
	return err
}

// A periodCache spares a batch from parsing one label for every row. It is keyed by name and spelling.
type periodCache map[[2]string]calendar.Period

// prepare checks what [row.compare] would not, and settles the tenant and the period's spelling.
func (r *row) prepare(tenant string, periods periodCache) (err error) {
	s := r.sequence
	if err := s.Check(s.Name, "number", r.Last); err != nil {
		return err
	}
	switch {
	case r.Expires != "" && !s.Options.Expiring:
		return fmt.Errorf("the counters of sequence %q do not expire; leave expires empty", s.Name)
	case s.Options.PerTenant:
		r.Tenant = cmp.Or(r.Tenant, tenant)
	case r.Tenant != "":
		return fmt.Errorf("sequence %q is not kept per tenant; leave the tenant empty", s.Name)
	}
	period, cached := periods[[2]string{s.Name, r.Period}]
	if !cached {
		if period, err = s.Calendar.ParsePeriod(r.Period); err != nil {
			return err
		}
		periods[[2]string{s.Name, r.Period}] = period
	}
	r.Period, r.call.Date = period.Label, period.Start
	r.counter = key.Join(slices.Concat([]string{s.Name, r.Tenant}, r.Scope, []string{r.Period})...)
	if r.Expires != "" {
		r.call.ExpiresAt, err = s.ParseDate(r.Expires)
	}
	return err
}

// compare finds out whether the counter is behind the record.
func (r *row) compare(ctx context.Context) error {
	s, deadline := r.sequence, r.call.ExpiresAt
	if s.unused && deadline.IsZero() && r.surelyValid() {
		r.behind = s.Base() < s.Align(r.Last) // which saves a quarter of a first import's work
		return nil
	}
	last, err := s.With(ordo.Call{Date: r.call.Date}).Last(ordo.WithTenant(ctx, r.Tenant), r.Scope...)
	if err != nil {
		return r.blame(err)
	}
	r.behind = last < s.Align(r.Last) && (deadline.IsZero() || deadline.After(time.Now()))
	if !r.behind || deadline.IsZero() {
		return nil
	}
	// An earlier deadline would restart the counter early, which is a move back.
	for counter, err := range s.Counters(ctx, ordo.CounterQuery{Tenant: r.Tenant, Scope: r.Scope}) {
		if err != nil {
			return err
		}
		if counter.Expires.IsZero() || counter.Expires.After(deadline) {
			r.call.ExpiresAt = time.Time{}
		}
	}
	return nil
}

// surelyValid reports whether the library would take the tenant and scope. If not, it is left to say why.
func (r *row) surelyValid() bool {
	o := &r.sequence.Options
	return len(r.Scope) == len(o.Scope) && o.PerTenant == (r.Tenant != "") && len(r.Tenant) <= key.MaxTenant && len(r.counter) <= key.MaxScope
}

func (r *row) advance(ctx context.Context) error {
	err := r.sequence.With(r.call).Advance(ordo.WithTenant(ctx, r.Tenant), r.Last, r.Scope...)
	if errors.Is(err, ordo.ErrInvalid) && !r.call.ExpiresAt.IsZero() {
		return nil // it expired since it was compared
	}
	return err
}
