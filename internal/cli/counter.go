package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
)

// A selection is what a command's flags say about the counter that it works on.
type selection struct {
	access     config.Access
	settings   config.Settings
	call       ordo.Call
	at, expiry string // dates are read later, in the sequence's zone
}

func (s *selection) addPeriodFlags(cmd *cobra.Command) {
	parsedFlag(cmd, &s.at, "at", "", "the document's own `DATE`, such as 2023-03-31 or 2023-03-31T14:30:00+08:00", parseText)
	parsedFlag(cmd, &s.call.Period, "period", "", "the period by its `LABEL`, such as 2023-03, instead of --at", parseText)
}

func (s *selection) addFloorFlag(cmd *cobra.Command) {
	parsedFlag(cmd, &s.call.Floor, "floor", "", "`N` is the highest number known to be in use", func(text string) (*int64, error) {
		floor, err := parseDecimal(text)
		return &floor, err
	})
}

// addDefiningFlags is for the commands that may be the first to use a name.
func (s *selection) addDefiningFlags(cmd *cobra.Command) {
	s.access = config.Amend
	text := func(into *string, name, usage string) { parsedFlag(cmd, into, name, "", usage, parseText) }
	text(&s.settings.Pattern, "format", "`PATTERN` that prints the numbers, such as 'INV-{yyyyMM}-{seq:5}'")
	text(&s.settings.Zone, "zone", "time `ZONE` of dates and periods, such as Asia/Shanghai (default: the machine's)")
	text(&s.settings.Reset, "reset", "restart each `PERIOD`: hour, day, week, month, quarter, year or never (default: the finest in --format)")
	text(&s.settings.Start, "start", "a new counter's first number `N` (default 1)")
	text(&s.settings.Max, "max", "issue no number above `N`")
	text(&s.settings.Step, "step", "issue only every `N`th number")
	text(&s.settings.Offset, "offset", "issue the numbers that leave `N` when divided by --step")
	text(&s.settings.FiscalStart, "fiscal-start", "the fiscal year's first `MONTH`, such as 4 or April")
	text(&s.settings.DayStart, "day-start", "`TIME` at which the business day turns, such as 04:00")
	text(&s.expiry, "expire", "start the counter again after `WHEN`: a duration such as 90m or 7d, or a date")
	cmd.Flags().BoolVar(&s.settings.Widen, "widen", false, "outgrow the width of {seq:WIDTH}, instead of failing")
	cmd.Flags().BoolVar(&s.settings.AllowRepeats, "allow-repeats", false, "accept a pattern that prints the same text in two periods")
}

// A counter is one that the arguments NAME [SCOPE...] and a selection have picked.
type counter struct {
	*ordo.Serial
	name    string
	scope   []string
	catalog *config.Catalog
}

// withCounter runs work on the selected counter, within the timeout.
func (a *app) withCounter(ctx context.Context, s *selection, args []string, work func(context.Context, counter) error) error {
	return a.with(ctx, forNumbers, func(session *session) error {
		ctx, cancel := context.WithTimeout(ctx, a.timeout)
		defer cancel()
		c, err := a.counter(ctx, session, s, args)
		if err != nil {
			return err
		}
		return work(ctx, c)
	})
}

func (a *app) counter(ctx context.Context, session *session, s *selection, args []string) (c counter, err error) {
	c = counter{name: args[0], scope: args[1:], catalog: session.catalog}
	request := config.Request{Name: c.name, Parts: len(c.scope), Tenant: a.tenant != "", Access: s.access, Settings: s.settings}
	request.Expiring = s.expiry != ""
	if c.Serial, err = c.catalog.Serial(ctx, request); err != nil {
		return c, err
	}
	call := s.call
	if s.at != "" {
		if call.Date, err = c.ParseDate(s.at); err != nil {
			return c, err
		}
	}
	if s.expiry != "" {
		if call.ExpiresIn, err = parseSpan(s.expiry); err != nil {
			if call.ExpiresAt, err = c.ParseDate(s.expiry); err != nil {
				return c, fmt.Errorf("%w, or give --expire a duration such as 90m", err)
			}
		}
	}
	c.Serial = c.With(call)
	return c, nil
}
