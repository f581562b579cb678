package ordo

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/pattern"
)

// A Serial is a [Sequence] whose numbers are printed by a pattern.
type Serial struct {
	*Sequence
}

// Serial declares a serial, such as "INV-{yyyyMM}-{seq:5}". A pattern holds literal
// text, date fields, scope parts by name, one {seq} or {seq:WIDTH}, and perhaps a check
// digit; docs/patterns.md lists them. One that could print the same text twice is refused.
func (c *Client) Serial(name, pattern string, options SerialOptions) (*Serial, error) {
	if pattern == "" {
		return nil, errs.Invalid("serial %q has no pattern; give one with {seq} in it, or declare a sequence", name)
	}
	sequence, err := c.declare(name, pattern, options)
	if err != nil {
		return nil, err
	}
	return &Serial{sequence}, nil
}

// With returns a view of the serial whose calls have these settings.
func (s *Serial) With(call Call) *Serial { return &Serial{s.Sequence.With(call)} }

// Next issues the counter's next number, printed.
func (s *Serial) Next(ctx context.Context, scope ...string) (string, error) {
	last, stamp, err := s.issue(ctx, 1, scope)
	if err != nil {
		return "", err
	}
	return stamp.Format(scope, last), nil
}

// Take issues the counter's next n numbers, all or none, with one date.
func (s *Serial) Take(ctx context.Context, n int64, scope ...string) (Batch, error) {
	last, stamp, err := s.issue(ctx, n, scope)
	if err != nil {
		return Batch{}, err
	}
	return Batch{Numbers: s.rangeTo(last, n), Period: Period(stamp.Period), stamp: stamp, scope: slices.Clone(scope)}, nil
}

// A Batch is a run of serial numbers, which are printed as they are asked for.
type Batch struct {
	Numbers Range
	Period  Period // of their counter
	stamp   *pattern.Stamp
	scope   []string
}

// All yields the printed numbers in order.
func (b Batch) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for n := range b.Numbers.All() {
			if b.stamp == nil || !yield(b.stamp.Format(b.scope, n)) {
				return
			}
		}
	}
}

// Parsed is what a printed number says.
type Parsed struct {
	Number int64
	Date   time.Time // the start of the finest unit printed; zero if none is
	Period Period
	Scope  []string // "" for the parts that are not printed
}

// Parse undoes the printing, and verifies the check digits. Give the scope if it is
// known: a text is then refused if it prints another. A two-digit year is taken as the nearest.
func (s *Serial) Parse(text string, scope ...string) (Parsed, error) {
	var p pattern.Parsed
	var err error
	if len(scope) == 0 {
		p, err = s.pattern.Parse(text, time.Now())
	} else {
		p, err = s.pattern.ParseIn(text, scope, time.Now())
	}
	if err != nil {
		return Parsed{}, errs.Invalid("%w", err)
	}
	return Parsed{Number: p.Number, Date: p.Date, Period: Period(p.Period), Scope: p.Scope}, nil
}
