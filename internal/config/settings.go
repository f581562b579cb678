package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/pattern"
)

// Settings are what a caller says about a sequence, as typed. A zero field says nothing.
type Settings struct {
	Pattern, Zone, Reset          string
	Start, Max, Step, Offset      string
	FiscalStart                   string // a month's number or name
	DayStart                      string // such as 04:00
	Widen, AllowRepeats, Expiring bool
}

// Apply returns d with what the settings say in place of its own.
func (s Settings) Apply(d ordo.Definition) (ordo.Definition, error) {
	o := &d.Options
	o.Widen, o.AllowRepeats, o.Expiring = o.Widen || s.Widen, o.AllowRepeats || s.AllowRepeats, o.Expiring || s.Expiring
	d.Pattern = cmp.Or(s.Pattern, d.Pattern)
	return d, cmp.Or(
		set("zone", s.Zone, &o.Zone, calendar.LoadZone),
		set("reset", s.Reset, &o.Reset, calendar.ParseReset),
		set("start", s.Start, &o.Start, parseStart),
		set("maximum", s.Max, &o.Max, parsePositive),
		set("step", s.Step, &o.Step, parsePositive),
		set("offset", s.Offset, &o.Offset, parseInt),
		set("fiscal start", s.FiscalStart, &o.FiscalStart, parseMonth),
		set("day start", s.DayStart, &o.DayStart, parseTimeOfDay),
	)
}

func set[T any](what, text string, into *T, parse func(string) (T, error)) (err error) {
	if text == "" {
		return nil
	}
	if err := key.Check(what, text, pattern.MaxLength); err != nil {
		return err
	}
	if *into, err = parse(text); err != nil {
		return errs.Invalid("%s: %w", what, err)
	}
	return nil
}

// SettingsOf returns a definition's settings, spelled in one way.
func SettingsOf(d ordo.Definition) Settings {
	o := d.Options
	s := Settings{
		Pattern: cmp.Or(d.Pattern, pattern.Plain), Zone: calendar.ZoneName(o.Zone), Reset: string(o.Reset),
		Start: fmt.Sprint(cmp.Or(o.Start, 1)), Step: fmt.Sprint(cmp.Or(o.Step, 1)), Offset: fmt.Sprint(o.Offset),
		FiscalStart: cmp.Or(o.FiscalStart, 1).String(), DayStart: fmt.Sprintf("%02d:%02d", int(o.DayStart.Hours()), int(o.DayStart.Minutes())%60),
		Widen: o.Widen, AllowRepeats: o.AllowRepeats, Expiring: o.Expiring,
	}
	if o.Start == ordo.StartAtZero {
		s.Start = "0"
	}
	if o.Max != 0 {
		s.Max = fmt.Sprint(o.Max)
	}
	return s
}

// agree refuses settings that differ from d.
func (s Settings) agree(d ordo.Definition) error {
	said, err := s.Apply(d)
	if err != nil {
		return err
	}
	var differences []string
	compare := func(what string, defined, said any) {
		if defined == "" && said != "" {
			defined = "not set"
		}
		if defined != said {
			differences = append(differences, fmt.Sprintf("%s is %v, not %v", what, defined, said))
		}
	}
	a, b := SettingsOf(d), SettingsOf(said)
	compare("the pattern", a.Pattern, b.Pattern)
	compare("the zone", a.Zone, cmp.Or(b.Zone, a.Zone))
	compare("the reset", a.Reset, b.Reset)
	compare("the start", a.Start, b.Start)
	compare("the maximum", a.Max, b.Max)
	compare("the step", a.Step, b.Step)
	compare("the offset", a.Offset, b.Offset)
	compare("the fiscal year's first month", a.FiscalStart, b.FiscalStart)
	compare("the start of the day", a.DayStart, b.DayStart)
	compare("expiring", a.Expiring, b.Expiring)
	if a.Pattern != pattern.Plain { // which has no width, and no date to repeat
		compare("widen", a.Widen, b.Widen)
		compare("allow repeats", a.AllowRepeats, b.AllowRepeats)
	}
	if len(differences) > 0 {
		return errs.New(errs.ErrConflict, "sequence %q is defined differently: %s. Leave those settings out, or change them in the config file",
			d.Name, strings.Join(differences, "; "))
	}
	return nil
}
