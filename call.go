package ordo

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/pattern"
)

// A Call holds the settings that belong to one call, for [Sequence.With].
type Call struct {
	// Date is the document's own date. It takes the clock's place in choosing the period and printing the date.
	Date time.Time
	// Period chooses the period by its label, such as "2020-02", instead of by Date.
	Period string
	// Floor, if set, is the highest number that the caller knows to be in use. The numbers taken are above it.
	Floor *int64
	// IdempotencyKey makes a repeated call return the first one's numbers, for [Config.IdempotencyTime].
	IdempotencyKey string
	// ExpiresAt or ExpiresIn sets the deadline of an Expiring counter as it is taken from or moved.
	ExpiresAt time.Time
	ExpiresIn time.Duration
}

// With returns a view of the sequence whose calls have these settings.
func (s *Sequence) With(call Call) *Sequence {
	return &Sequence{declaration: s.declaration, call: &call, floor: s.floor}
}

// A target is the counter that a call is about.
type target struct {
	key, tenant string
	at          time.Time // the one reading of the clock behind both the period and the printed date
	stamp       *pattern.Stamp
	rules       *counter.Rules
}

// A period is a stamp, and the key of its counter if there is no tenant or scope.
type period struct {
	stamp *pattern.Stamp
	key   string
}

func (d *declaration) periodAt(t time.Time) *period {
	stamp := d.pattern.At(t)
	return &period{stamp, d.counterKey("", nil, stamp)}
}

// counterKey returns NAME/TENANT/SCOPE.../PERIOD.
func (d *declaration) counterKey(tenant string, scope []string, stamp *pattern.Stamp) string {
	k := key.Append(append(make([]byte, 0, 128), d.prefix...), tenant)
	for _, part := range scope {
		k = key.Append(append(k, '/'), part)
	}
	return string(key.Append(append(k, '/'), stamp.Period.Label))
}

// target checks a call's arguments, and finds its counter.
func (s *Sequence) target(ctx context.Context, scope []string) (t target, err error) {
	if err := s.checkScope(scope); err != nil {
		return t, err
	}
	if t.tenant, err = s.client.tenantFor(ctx, s.name, s.options.PerTenant); err != nil {
		return t, err
	}
	t.rules = &s.rules
	if s.call != nil {
		if t.at, err = s.date(); err != nil {
			return t, err
		}
		if t.rules, err = s.rulesWithDeadline(); err != nil {
			return t, err
		}
	}

	p := s.current.Load()
	if !s.timeless {
		live := t.at.IsZero()
		if live {
			t.at = time.Now()
		}
		if !p.stamp.Covers(t.at) {
			if p = s.periodAt(t.at); live {
				s.current.Store(p)
			}
		}
	}
	if t.stamp, t.key = p.stamp, p.key; t.tenant != "" || len(scope) > 0 {
		t.key = s.counterKey(t.tenant, scope, t.stamp)
	}
	return t, nil
}

func (d *declaration) checkScope(scope []string) error {
	if names := d.options.Scope; len(scope) != len(names) {
		parts := "parts"
		if len(names) == 1 {
			parts = "part"
		}
		return errs.Invalid("sequence %q takes %d scope %s [%s], and the call gives %d", d.name, len(names), parts, strings.Join(names, ", "), len(scope))
	}
	size := 0
	for _, part := range scope {
		size += len(part)
	}
	if size > key.MaxScope {
		return errs.Invalid("the scope is %d bytes long; the limit is %d", size, key.MaxScope)
	}
	return nil
}

// date returns the time that the call names, or zero.
func (s *Sequence) date() (time.Time, error) {
	date, label := s.call.Date, s.call.Period
	switch year := date.Year(); {
	case year < 1 || year > 9999:
		return date, errs.Invalid("the date is in the year %d; use 1 to 9999", year)
	case label == "":
		return date, nil
	case !date.IsZero():
		return date, errs.Invalid("give a date or a period, not both")
	}
	named, err := s.pattern.Calendar().ParsePeriod(label)
	if err != nil {
		return date, errs.Invalid("sequence %q: %w", s.name, err)
	}
	return named.Start, nil
}

func (s *Sequence) rulesWithDeadline() (*counter.Rules, error) {
	at, in := s.call.ExpiresAt, s.call.ExpiresIn
	switch {
	case at.IsZero() && in == 0:
		return &s.rules, nil
	case !s.options.Expiring:
		return nil, errs.Invalid("sequence %q was not defined as expiring, so its counters take no deadline", s.name)
	case in < 0 || in > 0 && !at.IsZero():
		return nil, errs.Invalid("give the expiry as a time or as a positive duration")
	}
	rules := s.rules
	rules.Deadline = func(now time.Time) time.Time { return cmp.Or(at, now.Add(in)) }
	return &rules, nil
}

// ParseDate reads a document's date as people write it. Without an offset, it is in the sequence's zone.
func (s *Sequence) ParseDate(text string) (time.Time, error) {
	date, err := s.pattern.Calendar().ParseDate(text)
	if err != nil {
		return date, errs.Invalid("%w", err)
	}
	return date, nil
}
