// Package audit compares a sequence with the table that holds its numbers.
//
// It trusts neither the order of the rows nor the database's collation, which
// may merge scopes that are distinct. Rows are not kept: a number costs one bit
// where numbers are dense, and a counter costs its key.
//
// It may run beside live traffic. A counter is read after the rows to see whether
// it lags, and before them to see whether its latest numbers are missing.
package audit

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/transfer"
)

// A Kind is a way in which a table and a sequence can disagree.
type Kind string

// The kinds.
const (
	Repeat     Kind = "repeat"     // First is in Count rows
	Gap        Kind = "gap"        // the Count numbers from First to Last are in none
	Lag        Kind = "lag"        // the counter is at First, and the table at Last
	Unreadable Kind = "unreadable" // row number Count is not of this sequence; Cause says why
)

// A Finding is one disagreement. Its numbers are the counter's, not printed ones.
type Finding struct {
	Kind Kind
	Counter
	First, Last int64
	Count       uint64
	Cause       error
}

// A Counter identifies one of a sequence's counters.
type Counter struct {
	Tenant string
	Scope  []string
	Period string
}

func (c Counter) key() string { return key.Join(append([]string{c.Tenant, c.Period}, c.Scope...)...) }

func counterOf(k string) Counter {
	parts := key.Split(k)
	return Counter{Tenant: parts[0], Period: parts[1], Scope: parts[2:]}
}

// An Audit is one comparison. Its counts are complete once [Audit.Findings] has ended.
type Audit struct {
	Sequence *transfer.Sequence
	DB       *sql.DB
	// Query returns the tenant, each scope part, a date and the number, as far as the sequence needs them.
	Query string
	// Tenant, if set, is that of all the rows, and the query has no column for it.
	Tenant string
	// Plain says that the table holds a serial's numbers without their pattern.
	Plain bool

	Rows     int
	Counters int
	// Unstarted counters will start from their floor, so they do not lag.
	Unstarted int
}

// Findings yields the unreadable rows as it meets them, and then the rest, counter by counter.
func (a *Audit) Findings(ctx context.Context) iter.Seq2[Finding, error] {
	return func(yield func(Finding, error) bool) {
		if err := a.run(ctx, func(f Finding) bool { return yield(f, nil) }); err != nil {
			yield(Finding{}, err)
		}
	}
}

func (a *Audit) run(ctx context.Context, report func(Finding) bool) (err error) {
	var before map[string]int64
	if a.Sequence.Gapless {
		if before, err = a.readCounters(ctx, func(string) bool { return true }); err != nil {
			return err
		}
	}
	table := newNumbers()
	for row, err := range a.rows(ctx) {
		if err != nil {
			return fmt.Errorf("the query: %w", err)
		}
		a.Rows++
		switch counter, number, err := row.read(); {
		case row.unnumbered():
		case err == nil:
			table.add(counter.key(), number)
		case !report(Finding{Kind: Unreadable, Count: uint64(a.Rows), Cause: err}):
			return nil
		}
	}
	after, err := a.readCounters(ctx, table.has)
	if err != nil {
		return err
	}
	for k, numbers := range table.counters() {
		a.Counters++
		for finding := range a.compare(k, numbers, before, after) {
			if finding.Counter = counterOf(k); !report(finding) {
				return nil
			}
		}
	}
	return nil
}

// readCounters returns the last numbers of the wanted counters, by key.
func (a *Audit) readCounters(ctx context.Context, wanted func(key string) bool) (map[string]int64, error) {
	lasts := map[string]int64{}
	for c, err := range a.Sequence.Counters(ctx, ordo.CounterQuery{Tenant: a.Tenant}) {
		if err != nil {
			return nil, err
		}
		if k := (Counter{c.Tenant, c.Scope, c.Period}).key(); wanted(k) {
			lasts[k] = c.Last
		}
	}
	return lasts, nil
}

// compare yields the findings of one counter, from its numbers in order and how often each occurs.
func (a *Audit) compare(k string, numbers iter.Seq2[int64, uint64], before, after map[string]int64) iter.Seq[Finding] {
	s := a.Sequence
	return func(yield func(Finding) bool) {
		// gap reports the numbers above from, and up to to, that the sequence would have issued.
		gap := func(from, to int64) bool {
			from, to = s.Align(from), s.Align(to)
			step := s.Options.Step
			return to <= from || yield(Finding{Kind: Gap, First: from + step, Last: to, Count: uint64(to-from) / uint64(step)})
		}
		highest := s.Base()
		for n, rows := range numbers {
			if n > highest && !gap(highest, n-1) || rows > 1 && !yield(Finding{Kind: Repeat, First: n, Last: n, Count: rows}) {
				return
			}
			highest = max(highest, n)
		}
		if committed, gapless := before[k]; gapless && !gap(highest, committed) {
			return
		}
		last, started := after[k]
		if !started {
			last = s.Base()
		}
		if !started && s.NeedsFloor {
			a.Unstarted++
		} else if last < s.Align(highest) {
			yield(Finding{Kind: Lag, First: last, Last: highest})
		}
	}
}
