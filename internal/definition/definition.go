// Package definition keeps, in the ledger, what all callers of a sequence must
// agree on. Callers that disagreed would use different counters for the same
// documents, and so issue the same numbers.
package definition

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
)

// A Kind says where a sequence's counters live.
type Kind string

// The kinds.
const (
	Cached   Kind = "cached"
	Expiring Kind = "expiring"
	Gapless  Kind = "gapless"
)

// A Definition is a sequence as the ledger records it.
type Definition struct {
	Name string `json:"-"`

	// Callers must agree on these, and on the length of Scope.
	Kind        Kind           `json:"kind"`
	PerTenant   bool           `json:"perTenant,omitzero"`
	Scope       []string       `json:"scope,omitzero"`
	Reset       calendar.Reset `json:"reset"`
	FiscalStart time.Month     `json:"fiscalStart"`
	DayStart    time.Duration  `json:"dayStart,omitzero"`
	Step        int64          `json:"step"`
	Offset      int64          `json:"offset,omitzero"`

	// The first caller that gives these sets them for good.
	Zone       string `json:"zone,omitzero"`
	NeedsFloor bool   `json:"needsFloor,omitzero"`

	// The latest caller that gives these sets them, for the callers that give none.
	Start        int64  `json:"start,string,omitzero"`
	Max          int64  `json:"max,string,omitzero"`
	Pattern      string `json:"pattern,omitzero"`
	Widen        bool   `json:"widen,omitzero"`
	AllowRepeats bool   `json:"allowRepeats,omitzero"`
}

// merge returns what is to be recorded once a caller has declared d.
func (d Definition) merge(recorded Definition) (Definition, error) {
	var differences []string
	compare := func(what string, recorded, declared any) {
		if recorded != declared {
			differences = append(differences, fmt.Sprintf("%s is %v, not %v", what, recorded, declared))
		}
	}
	compare("its kind", recorded.Kind, d.Kind)
	compare("per tenant", recorded.PerTenant, d.PerTenant)
	compare("the number of scope parts", len(recorded.Scope), len(d.Scope))
	compare("the reset", recorded.Reset, d.Reset)
	compare("the fiscal year's first month", recorded.FiscalStart, d.FiscalStart)
	compare("the start of the day", recorded.DayStart, d.DayStart)
	compare("the step", recorded.Step, d.Step)
	compare("the offset", recorded.Offset, d.Offset)
	d.Zone = cmp.Or(d.Zone, recorded.Zone)
	compare("the zone", cmp.Or(recorded.Zone, d.Zone), d.Zone)
	if len(differences) > 0 {
		return d, errs.New(errs.ErrConflict, "the ledger records sequence %q differently: %s. Use the recorded settings. "+
			"To change them safely, use a new name with a floor or a start above the numbers in use",
			d.Name, strings.Join(differences, "; "))
	}

	d.NeedsFloor = d.NeedsFloor || recorded.NeedsFloor
	d.Start, d.Max = cmp.Or(d.Start, recorded.Start), cmp.Or(d.Max, recorded.Max)
	if d.Max != 0 && d.Start > d.Max {
		return d, errs.New(errs.ErrConflict, "sequence %q would start at %d, above its maximum of %d; give both", d.Name, d.Start, d.Max)
	}
	if d.Pattern == "" && recorded.Pattern != "" {
		// The pattern may print scope parts by their names.
		d.Pattern, d.Scope, d.Widen, d.AllowRepeats = recorded.Pattern, recorded.Scope, recorded.Widen, recorded.AllowRepeats
	}
	return d, nil
}

const prefix = "sequence/"

func recordKey(name string) string { return prefix + key.Join(name) }

func decode(record ledger.Record) (Definition, error) {
	d := Definition{Name: key.Split(record.Key)[1]}
	if !record.Exists() {
		return d, errs.New(errs.ErrUnknown, "the ledger has no sequence %q", d.Name)
	}
	return d, errs.Unavailable("ledger", json.Unmarshal([]byte(record.Data), &d))
}

func (d Definition) over(record ledger.Record) (Definition, error) {
	if !record.Exists() {
		return d, nil
	}
	recorded, err := decode(record)
	if err != nil {
		return d, err
	}
	return d.merge(recorded)
}

// Declare records d unless it disagrees with the ledger, and returns it with what it left open filled in.
func Declare(ctx context.Context, store *ledger.Store, d Definition) (Definition, error) {
	change, err := store.Update(ctx, recordKey(d.Name), func(record *ledger.Record, _ time.Time) ledger.Verdict {
		merged, err := d.over(*record)
		data, _ := json.Marshal(merged)
		if err != nil || record.Data == string(data) {
			return ledger.Keep
		}
		record.Data = string(data)
		return ledger.Write
	})
	if err != nil {
		return d, err
	}
	return d.over(change.Before)
}

// Get reads a definition.
func Get(ctx context.Context, store *ledger.Store, name string) (Definition, error) {
	record, err := store.Get(ctx, recordKey(name))
	if err != nil {
		return Definition{}, err
	}
	return decode(record)
}

// Delete removes a definition.
func Delete(ctx context.Context, store *ledger.Store, name string) error {
	change, err := store.Update(ctx, recordKey(name), func(*ledger.Record, time.Time) ledger.Verdict { return ledger.Delete })
	if err == nil && !change.Made() {
		_, err = decode(change.Before)
	}
	return err
}

// List yields the definitions whose names start with start, from the one that follows the name after.
func List(ctx context.Context, store *ledger.Store, start, after string) iter.Seq2[Definition, error] {
	return func(yield func(Definition, error) bool) {
		for record, err := range store.Scan(ctx, recordKey(start), recordKey(after)) {
			var d Definition
			if err == nil {
				d, err = decode(record)
			}
			if !yield(d, err) || err != nil {
				return
			}
		}
	}
}
