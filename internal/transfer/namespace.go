package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/definition"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/pattern"
)

// A Namespace is a client, and the way to find its sequences by name.
type Namespace struct {
	Client *ordo.Client
	// Find returns a sequence as the config file or the ledger defines it, or [ordo.ErrUnknown].
	Find func(ctx context.Context, name string) (*ordo.Serial, error)
}

// A Sequence is a serial together with what the ledger records of it.
type Sequence struct {
	*ordo.Serial
	ordo.Definition
	definition.Numbering
	Calendar calendar.Calendar
	unused   bool // it had no counters when a large load began
}

// Sequence finds a sequence by its name.
func (n Namespace) Sequence(ctx context.Context, name string) (*Sequence, error) {
	serial, err := n.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	d, err := n.Client.Definition(ctx, name)
	if err != nil {
		return nil, err
	}
	p, err := config.Compile(d)
	if err != nil {
		return nil, err
	}
	o := d.Options
	return &Sequence{Serial: serial, Definition: d, Numbering: definition.NewNumbering(o.Start, o.Max, o.Step, o.Offset, p), Calendar: p.Calendar()}, nil
}

// Printed reports whether the sequence prints more than its bare numbers.
func (s *Sequence) Printed() bool { return cmp.Or(s.Pattern, pattern.Plain) != pattern.Plain }

// Restarts reports whether the sequence has periods.
func (s *Sequence) Restarts() bool { return s.Calendar.Reset != ordo.Never }

// define records a definition from a file, and reports whether it was new. One
// that the namespace has already is kept, if it divides its counters in the same way.
func (n Namespace) define(ctx context.Context, d ordo.Definition) (added bool, err error) {
	own, err := n.Client.Definition(ctx, d.Name)
	if !errors.Is(err, ordo.ErrUnknown) {
		return false, cmp.Or(err, sameCounters(own, d))
	}
	configured, err := n.Sequence(ctx, d.Name)
	if errors.Is(err, ordo.ErrUnknown) {
		return true, n.record(d)
	} else if err != nil {
		return false, err
	}
	if err := sameCounters(configured.Definition, d); err != nil {
		return false, err
	}
	// What the config file leaves open stays as it was.
	own = configured.Definition
	own.NeedsFloor = own.NeedsFloor || d.NeedsFloor
	own.Options.Zone = cmp.Or(own.Options.Zone, d.Options.Zone)
	own.Options.Start, own.Options.Max = cmp.Or(own.Options.Start, d.Options.Start), cmp.Or(own.Options.Max, d.Options.Max)
	return true, n.record(own)
}

// record declares a sequence for the ledger's sake alone. The floor and the
// gapless table belong to the application, so stand-ins mark that it has them.
func (n Namespace) record(d ordo.Definition) error {
	if d.NeedsFloor {
		d.Options.Floor = func(context.Context, []string) (int64, error) { return 0, ordo.ErrNeedsFloor }
	}
	if d.Gapless {
		d.Options.Gapless = struct{ ordo.GaplessTable }{}
	}
	_, err := config.Declare(n.Client, d.Name, d.Pattern, d.Options)
	return err
}

func sameCounters(own, file ordo.Definition) error {
	p, err := config.Compile(file)
	if err != nil {
		return err
	}
	file.Options.Reset = p.Calendar().Reset
	if own.Options.Zone == nil || file.Options.Zone == nil || file.Options.Zone == time.Local {
		own.Options.Zone, file.Options.Zone = nil, nil
	}
	if here, there := division(own.Options), division(file.Options); here != there {
		return errs.New(ordo.ErrConflict, "sequence %q has (%s) here, and (%s) in the file, so their counters do not correspond; rename it in the file",
			own.Name, here, there)
	}
	return nil
}

// division describes the settings that decide which counter serves a call.
func division(o ordo.SequenceOptions) string {
	text := fmt.Sprintf("per tenant: %t, scope parts: %d, reset: %s", o.PerTenant, len(o.Scope), o.Reset)
	if o.Reset != ordo.Never {
		text += fmt.Sprintf(", zone: %s, first month: %s, day starts: %s",
			cmp.Or(calendar.ZoneName(o.Zone), "any"), cmp.Or(o.FiscalStart, time.January), o.DayStart)
	}
	return text
}
