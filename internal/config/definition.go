package config

import (
	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/pattern"
)

// Declare declares a serial or, if text is empty, a plain sequence that prints its bare numbers.
func Declare(client *ordo.Client, name, text string, options ordo.SequenceOptions) (*ordo.Serial, error) {
	if text != "" {
		return client.Serial(name, text, options)
	}
	sequence, err := client.Sequence(name, options)
	if err != nil {
		return nil, err
	}
	return &ordo.Serial{Sequence: sequence}, nil
}

// Compile returns the pattern that a definition would have, and touches no store.
func Compile(d ordo.Definition) (*pattern.Pattern, error) {
	o := d.Options
	p, err := pattern.CompileOptional(d.Pattern, pattern.Options{
		Calendar: calendar.Calendar{Zone: o.Zone, Reset: o.Reset, FiscalStart: o.FiscalStart, DayStart: o.DayStart},
		Scope:    o.Scope, Widen: o.Widen, AllowRepeats: o.AllowRepeats,
	})
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	return p, nil
}
