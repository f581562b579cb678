package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/errs"
)

// moving returns the body of a command that moves a counter, and prints where it then stands.
func (a *app) moving(selected *selection, move func(context.Context, counter) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return a.withCounter(cmd.Context(), selected, args, func(ctx context.Context, c counter) error {
			if err := move(ctx, c); err != nil {
				return err
			}
			last, err := c.Last(ctx, c.scope...)
			if err == nil {
				_, err = fmt.Println(last)
			}
			return err
		})
	}
}

func addToFlag(cmd *cobra.Command) *int64 {
	to := new(int64)
	parsedFlag(cmd, to, "to", "", "the counter's last number becomes `N`; give it without a date or prefix", parseDecimal)
	_ = cmd.MarkFlagRequired("to")
	return to
}

// requireConsent makes a command refuse to run without --allow-repeats.
func requireConsent(cmd *cobra.Command, risk string) {
	allowed := cmd.Flags().Bool("allow-repeats", false, "accept that "+risk)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if dryRun, _ := cmd.Flags().GetBool("dry-run"); !*allowed && !dryRun {
			return errs.Invalid("after %s, %s; add --allow-repeats if that is meant", cmd.Name(), risk)
		}
		return nil
	}
}

func (a *app) advance() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advance NAME [SCOPE...] --to N",
		Short: "Move a counter forward",
		Long: `Make the next number N+1, unless higher ones may have been issued. A counter never
moves back. Prints its last number. A new name is recorded as by "ordo next".`,
		Example: `  ordo advance order-line 1042 --to 24
  ordo advance invoice --format 'INV{yyyyMM}{seq:5}' --period 2017-05 --to 143`,
		Args: needs("NAME"),
	}
	var selected selection
	selected.addDefiningFlags(cmd)
	selected.addPeriodFlags(cmd)
	to := addToFlag(cmd)
	cmd.RunE = a.moving(&selected, func(ctx context.Context, c counter) error { return c.Advance(ctx, *to, c.scope...) })
	return cmd
}

func (a *app) resync() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resync NAME [SCOPE...]",
		Short: "Move a counter forward to its floor",
		Long: `Move a counter forward to its floor, as is needed after rows were imported behind it.
The floor is the query in the config file, or --floor. Prints the counter's last number.`,
		Example: `  ordo resync order-line 1042 --config ordo.yaml`,
		Args:    needs("NAME"),
	}
	selected := selection{access: config.Existing}
	selected.addPeriodFlags(cmd)
	selected.addFloorFlag(cmd)
	cmd.RunE = a.moving(&selected, func(ctx context.Context, c counter) error { return c.Resync(ctx, c.scope...) })
	return cmd
}

func (a *app) rewind() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rewind NAME [SCOPE...] --to N --allow-repeats",
		Short:   "Move a counter back, so that numbers repeat",
		Long:    `Make the next number N+1, even if that has been issued. Prints the counter's last number.`,
		Example: `  ordo rewind ticket --to 0 --allow-repeats`,
		Args:    needs("NAME"),
	}
	selected := selection{access: config.Existing}
	selected.addPeriodFlags(cmd)
	to := addToFlag(cmd)
	requireConsent(cmd, "numbers above --to are issued again")
	cmd.RunE = a.moving(&selected, func(ctx context.Context, c counter) error { return c.RewindAllowingRepeats(ctx, *to, c.scope...) })
	return cmd
}

func (a *app) forget() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NAME [SCOPE...] --allow-repeats",
		Short: "Remove a counter, or a sequence's settings",
		Long: `Remove a counter, which then starts again as a new one.

With --definition, remove the name's recorded settings instead, so that it can be
defined anew. Its counters are kept, but settings with another scope or period use
other counters, which start again. Stop the processes that use the name first.`,
		Example: `  ordo forget order-line 1042 --allow-repeats
  ordo forget order --definition --allow-repeats`,
		Args: needs("NAME"),
	}
	selected := selection{access: config.Existing}
	selected.addPeriodFlags(cmd)
	requireConsent(cmd, "numbers may be issued again")
	definition := cmd.Flags().Bool("definition", false, "remove the sequence's settings, and no counter")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*definition {
			return a.withCounter(cmd.Context(), &selected, args, func(ctx context.Context, c counter) error {
				return c.ForgetAllowingRepeats(ctx, c.scope...)
			})
		}
		if len(args) > 1 || a.tenant != "" || selected.at != "" || selected.call.Period != "" {
			return errs.Invalid("a definition belongs to every tenant, scope and period; give --definition the name alone")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), a.timeout)
		defer cancel()
		return a.with(ctx, forNumbers, func(s *session) error { return s.ForgetDefinitionAllowingRepeats(ctx, args[0]) })
	}
	return cmd
}

func (a *app) prune() *cobra.Command {
	const risk = "numbers that were issued and never saved may recur"
	cmd := &cobra.Command{
		Use:   "prune NAME [SCOPE...] --idle DURATION",
		Short: "Remove long-idle counters that have a floor",
		Long: `Remove the ledger's rows for counters that have long been idle, and print how many.
The sequence must have a floor, from which such a counter starts if it is used again.
So ` + risk + `.`,
		Example: `  ordo prune order-line --idle 90d --dry-run
  ordo prune order-line --idle 90d --allow-repeats`,
		Args: needs("NAME"),
	}
	out := newTable(cmd)
	var idle time.Duration
	parsedFlag(cmd, &idle, "idle", "", "remove the counters unused for this `DURATION`, such as 90d", parseSpan)
	_ = cmd.MarkFlagRequired("idle")
	dryRun := cmd.Flags().Bool("dry-run", false, "list the counters, and remove none")
	requireConsent(cmd, risk)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		return a.with(ctx, forNumbers, func(s *session) error {
			c, err := a.counter(ctx, s, &selection{access: config.Existing}, args)
			if err != nil {
				return err
			}
			query := ordo.CounterQuery{Tenant: a.tenant, Scope: c.scope, IdleFor: idle}
			if !*dryRun {
				pruned, err := c.PruneAllowingRepeats(ctx, query)
				if err != nil && pruned == 0 {
					return err
				}
				return cmp.Or(err, out.only(field{"pruned", pruned}))
			}
			if d, err := s.catalog.Definition(ctx, c.name); err != nil || !d.NeedsFloor {
				return cmp.Or(err, errs.Invalid("sequence %q has no floor, so none of its counters can be pruned", c.name))
			}
			count, err := listCounters(ctx, c, query, out)
			if err = cmp.Or(err, out.flush()); err == nil {
				tell("counters that would be pruned: %d; afterwards, %s", count, risk)
			}
			return err
		})
	}
	return cmd
}
