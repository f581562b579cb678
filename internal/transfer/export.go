package transfer

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/ordo/ordo"
)

// ExportOptions adjust [Export].
type ExportOptions struct {
	// Names and Tenant select sequences and counters. The default is all.
	Names  []string
	Tenant string
	// JSON writes JSON Lines instead of CSV.
	JSON bool
	// Elsewhere hears of each gapless sequence whose database is not known here.
	// Its definition is written, and its counters stay where they are.
	Elsewhere func(name string)
}

// A writer is one of the file formats.
type writer interface {
	write(Record) error
	flush() error
}

// Export writes each sequence's definition and then its counters, and returns how many counters
// there were. It gives a counter's ceiling, which covers whatever Redis may yet issue from it.
func Export(ctx context.Context, from Namespace, out io.Writer, o ExportOptions) (counters int, err error) {
	scopeParts := 0
	for d, err := range o.definitions(ctx, from) {
		if err != nil {
			return 0, err
		}
		scopeParts = max(scopeParts, len(d.Options.Scope))
	}
	var w writer = newJSONWriter(out)
	if !o.JSON {
		w = newCSVWriter(out, scopeParts)
	}
	for d, err := range o.definitions(ctx, from) {
		if err != nil {
			return counters, err
		}
		if err := w.write(Record{Sequence: d.Name, Definition: definitionOf(d)}); err != nil {
			return counters, err
		}
		serial, err := from.Find(ctx, d.Name)
		if d.Gapless && errors.Is(err, ordo.ErrConflict) {
			o.Elsewhere(d.Name)
			continue
		} else if err != nil {
			return counters, err
		}
		for c, err := range serial.Counters(ctx, ordo.CounterQuery{Tenant: o.Tenant}) {
			if err == nil {
				err = w.write(recordOf(d.Name, c))
			}
			if err != nil {
				return counters, err
			}
			counters++
		}
	}
	return counters, w.flush()
}

func recordOf(name string, c ordo.Counter) Record {
	r := Record{Sequence: name, Tenant: c.Tenant, Scope: c.Scope, Period: c.Period, Last: c.Ceiling}
	if !c.Expires.IsZero() {
		r.Expires = c.Expires.UTC().Format(time.RFC3339Nano)
	}
	return r
}

func (o ExportOptions) definitions(ctx context.Context, from Namespace) iter.Seq2[ordo.Definition, error] {
	return func(yield func(ordo.Definition, error) bool) {
		for _, name := range o.Names {
			if !yield(from.Client.Definition(ctx, name)) {
				return
			}
		}
		if len(o.Names) > 0 {
			return
		}
		for d, err := range from.Client.Definitions(ctx, "", "") {
			if selected := o.Tenant == "" || d.Options.PerTenant; (selected || err != nil) && !yield(d, err) {
				return
			}
		}
	}
}
