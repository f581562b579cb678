package ordo

import (
	"cmp"
	"slices"
	"time"

	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/definition"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/pattern"
)

// SequenceOptions define a [Sequence]. The zero value is one counter that gives 1, 2, 3.
// Where Start, Max or Zone is left out, the one recorded for the name is used.
type SequenceOptions struct {
	// PerTenant keeps counters for each tenant. Every call must then have one; see [WithTenant].
	PerTenant bool
	// Scope names the parts that select a counter, such as "order". Every call gives a value for each.
	Scope []string
	// Floor continues from the application's own table.
	Floor Floor

	// Start is a new counter's first number: 1 by default, and 0 with [StartAtZero].
	Start int64
	// Max is the highest number to issue.
	Max int64
	// Step and Offset issue only the numbers that leave Offset when divided by Step.
	Step, Offset int64

	// Reset starts new counters every period. A serial's default is its finest date field.
	Reset Reset
	// Zone is where periods and dates are reckoned. The default is the machine's.
	Zone *time.Location
	// FiscalStart is the first month of the year and of its first quarter.
	FiscalStart time.Month
	// DayStart is the time of day at which the business day turns.
	DayStart time.Duration
	// Expiring lets calls give a counter a deadline, after which it starts again; see [Call].
	// Such counters are served by the ledger, which keeps the deadline.
	Expiring bool

	// Block has each process take this many numbers at a time and hand them out
	// from memory. They stay unique, but are neither ordered nor dense.
	Block int64
	// LedgerFallback serves from the ledger while Redis is down, with order and density suspended.
	LedgerFallback bool
	// Gapless takes each number in the transaction given to [WithTx], so that a rollback gives it back.
	Gapless GaplessTable

	// TextFloor is for a serial whose table holds the printed numbers. It replaces Floor.
	TextFloor TextFloor
	// Widen lets a serial outgrow the width of {seq:WIDTH}, instead of failing with [ErrExhausted].
	Widen bool
	// AllowRepeats accepts a pattern that prints the same text in two periods, as daily queue tickets do.
	AllowRepeats bool
}

// SerialOptions define a [Serial].
type SerialOptions = SequenceOptions

// A GaplessTable holds counters in the application's own database. Package gapless opens one.
type GaplessTable = ledger.Gapless

// StartAtZero is the Start of a counter whose first number is 0.
const StartAtZero = definition.StartAtZero

// A Reset says how often counters restart.
type Reset = calendar.Reset

// The resets. Weeks are ISO weeks. Quarters and years follow FiscalStart.
const (
	Never     = calendar.Never
	Hourly    = calendar.Hour
	Daily     = calendar.Day
	Weekly    = calendar.Week
	Monthly   = calendar.Month
	Quarterly = calendar.Quarter
	Yearly    = calendar.Year
)

// Within these limits, the numbers that one trip to Redis asks for stay exact in Lua.
const (
	maxSpan = 1e12 // a count, or a block, times the step
	maxStep = 1e6
)

func (o SequenceOptions) withDefaults() SequenceOptions {
	o.Scope = slices.Clone(o.Scope)
	o.Step = cmp.Or(o.Step, 1)
	o.FiscalStart = cmp.Or(o.FiscalStart, time.January)
	return o
}

// compile checks the options, alone and against the pattern, which is empty if there is none.
func (o SequenceOptions) compile(text string) (*pattern.Pattern, error) {
	if len(o.Scope) > key.MaxParts {
		return nil, errs.Invalid("the scope has %d parts; the limit is %d", len(o.Scope), key.MaxParts)
	}
	for i, name := range o.Scope {
		if err := key.Check("name of a scope part", name, key.MaxName); err != nil {
			return nil, err
		} else if slices.Contains(o.Scope[:i], name) {
			return nil, errs.Invalid("two scope parts are named %q", name)
		}
	}
	p, err := pattern.CompileOptional(text, pattern.Options{
		Calendar: calendar.Calendar{Zone: o.Zone, Reset: o.Reset, FiscalStart: o.FiscalStart, DayStart: o.DayStart},
		Scope:    o.Scope, Widen: o.Widen, AllowRepeats: o.AllowRepeats,
	})
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	switch n := o.numbering(p); {
	case o.Step < 1 || o.Step > maxStep:
		return nil, errs.Invalid("the step is %d; use 1 to %d", o.Step, int64(maxStep))
	case o.Offset < 0 || o.Offset >= o.Step:
		return nil, errs.Invalid("the offset is %d; with a step of %d, use 0 to %d", o.Offset, o.Step, o.Step-1)
	case o.Block < 0 || o.Block > maxSpan/o.Step:
		return nil, errs.Invalid("the block size is %d; use 0 to %d", o.Block, maxSpan/o.Step)
	case n.First < 0 && p.String() != pattern.Plain:
		return nil, errs.Invalid("the start is %d, and a pattern cannot print a negative number", n.First)
	case n.First > n.Max:
		return nil, errs.Invalid("the start, %d, is above the highest number, %d; lower it, or raise the maximum or the width", n.First, n.Max)
	case o.Floor != nil && o.TextFloor != nil:
		return nil, errs.Invalid("give Floor or TextFloor, not both")
	case o.Expiring && (p.Calendar().Reset != Never || o.Block > 0):
		return nil, errs.Invalid("counters that expire can have neither a reset period nor blocks")
	case o.Gapless != nil && (o.Expiring || o.Block > 0 || o.LedgerFallback):
		return nil, errs.Invalid("gapless counters can have no expiry, blocks or fallback")
	}
	return p, nil
}

func (o SequenceOptions) numbering(p *pattern.Pattern) definition.Numbering {
	return definition.NewNumbering(o.Start, o.Max, o.Step, o.Offset, p)
}

// definition returns what the ledger is to record of the options.
func (o SequenceOptions) definition(name, text string, p *pattern.Pattern) definition.Definition {
	d := definition.Definition{
		Name: name, Kind: definition.Cached, PerTenant: o.PerTenant, Scope: o.Scope,
		Reset: p.Calendar().Reset, FiscalStart: o.FiscalStart, DayStart: o.DayStart, Zone: calendar.ZoneName(o.Zone),
		Step: o.Step, Offset: o.Offset, Start: o.Start, Max: o.Max, NeedsFloor: o.Floor != nil || o.TextFloor != nil,
	}
	if text != "" {
		d.Pattern, d.Widen, d.AllowRepeats = p.String(), o.Widen, o.AllowRepeats
	}
	if o.Gapless != nil {
		d.Kind = definition.Gapless
	} else if o.Expiring {
		d.Kind = definition.Expiring
	}
	return d
}
