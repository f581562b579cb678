package ordo

import (
	"context"
	"iter"
	"time"

	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/definition"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// A Definition is what the ledger records of a sequence. A tool that does not
// know the sequence passes these to [Client.Serial], or if it has no pattern to [Client.Sequence].
type Definition struct {
	Name    string
	Pattern string // empty if the sequence has none
	Options SequenceOptions
	// Floors and gapless tables belong to the application, so Options lacks them.
	NeedsFloor, Gapless bool
}

// Definition returns the named sequence's definition, or [ErrUnknown].
func (c *Client) Definition(ctx context.Context, name string) (Definition, error) {
	if err := c.checkSequenceName(name); err != nil {
		return Definition{}, err
	}
	return publicDefinition(definition.Get(ctx, c.ledger, name))
}

// Definitions yields the definitions whose names start with prefix. To continue
// an earlier listing, pass its last name as after.
func (c *Client) Definitions(ctx context.Context, prefix, after string) iter.Seq2[Definition, error] {
	return func(yield func(Definition, error) bool) {
		if c.ledger == nil {
			yield(Definition{}, errNoLedger)
			return
		}
		for d, err := range definition.List(ctx, c.ledger, prefix, after) {
			if !yield(publicDefinition(d, err)) {
				return
			}
		}
	}
}

// ForgetDefinitionAllowingRepeats lets the name be defined anew. Its counters
// are kept, but a definition with another scope, period or kind uses other
// counters, which start again. Stop the processes that use the name first.
func (c *Client) ForgetDefinitionAllowingRepeats(ctx context.Context, name string) error {
	if err := c.checkSequenceName(name); err != nil {
		return err
	}
	return definition.Delete(ctx, c.ledger, name)
}

var errNoLedger = errs.Invalid("numbers need a ledger, because Redis alone can lose them; set Config.Ledger")

func (c *Client) checkSequenceName(name string) error {
	if c.ledger == nil {
		return errNoLedger
	}
	return key.Check("sequence's name", name, key.MaxName)
}

func publicDefinition(d definition.Definition, err error) (Definition, error) {
	if err != nil {
		return Definition{}, err
	}
	zone, err := recordedZone(d)
	return Definition{
		Name: d.Name, Pattern: d.Pattern, NeedsFloor: d.NeedsFloor, Gapless: d.Kind == definition.Gapless,
		Options: SequenceOptions{
			PerTenant: d.PerTenant, Scope: d.Scope, Start: d.Start, Max: d.Max, Step: d.Step, Offset: d.Offset,
			Reset: d.Reset, Zone: zone, FiscalStart: d.FiscalStart, DayStart: d.DayStart, Expiring: d.Kind == definition.Expiring,
			Widen: d.Widen, AllowRepeats: d.AllowRepeats,
		},
	}, err
}

func recordedZone(d definition.Definition) (*time.Location, error) {
	if d.Zone == "" {
		return nil, nil
	}
	zone, err := calendar.LoadZone(d.Zone)
	if err != nil {
		return nil, errs.Invalid("this machine has no data for %s, the zone of sequence %q; install tzdata, or import time/tzdata", d.Zone, d.Name)
	}
	return zone, nil
}
