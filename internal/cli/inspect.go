package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
)

func (a *app) list() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list [NAME [SCOPE...]]",
		Short: "List the sequences, or the counters of one",
		Long: `List the sequences. With a name, list its counters: those of every tenant unless
--tenant is given, and those whose scope starts with the parts given.`,
		Example: `  ordo list
  ordo list order-line --prefix 10 --json`,
	}
	out := newTable(cmd)
	prefix := cmd.Flags().String("prefix", "", "keep those whose name, or whose next tenant, scope part or period, starts with `TEXT`")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		return a.with(ctx, forNumbers, func(s *session) error {
			if len(args) == 0 {
				return cmp.Or(listSequences(ctx, s.catalog, *prefix, out), out.flush())
			}
			c, err := a.counter(ctx, s, &selection{access: config.Existing}, args)
			if err != nil {
				return err
			}
			_, err = listCounters(ctx, c, ordo.CounterQuery{Tenant: a.tenant, Scope: c.scope, Prefix: *prefix}, out)
			return cmp.Or(err, out.flush())
		})
	}
	return cmd
}

func listSequences(ctx context.Context, catalog *config.Catalog, prefix string, out *table) error {
	for d, err := range catalog.Definitions(ctx, prefix, "") {
		if err == nil {
			err = out.row(outline(d)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func outline(d ordo.Definition) []field {
	s := config.SettingsOf(d)
	return []field{
		{"name", d.Name}, {"pattern", config.SettingsOf(d).Pattern}, {"scope_names", d.Options.Scope}, {"per_tenant", d.Options.PerTenant},
		{"reset", s.Reset}, {"zone", s.Zone},
	}
}

func listCounters(ctx context.Context, of counter, query ordo.CounterQuery, out *table) (count int64, _ error) {
	for c, err := range of.Counters(ctx, query) {
		if err == nil {
			err = out.row(
				field{"tenant", c.Tenant}, field{"scope", c.Scope}, field{"period", c.Period}, field{"last", c.Last}, field{"used", share(c.Used)},
				field{"in_redis", c.InRedis}, field{"updated", c.Updated}, field{"expires", c.Expires})
		}
		if err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}

func (a *app) show() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NAME [SCOPE...]",
		Short: "Show a sequence's settings and a counter's last number",
		Long: `Show a sequence's settings and a counter's last number, without taking one.
If the sequence needs a scope or a tenant and neither is given, show only its settings.`,
		Example: `  ordo show order --at 2023-03-31
  ordo show order-line 1042 --json`,
		Args: needs("NAME"),
	}
	out, selected := newTable(cmd), selection{access: config.Existing}
	selected.addPeriodFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withCounter(cmd.Context(), &selected, args, func(ctx context.Context, c counter) error {
			d, err := c.catalog.Definition(ctx, c.name)
			if err != nil {
				return err
			}
			s := config.SettingsOf(d)
			fields := append(outline(d), []field{
				{"fiscal_start", s.FiscalStart}, {"day_start", s.DayStart},
				{"start", s.Start}, {"max", s.Max}, {"step", s.Step}, {"offset", s.Offset},
				{"widen", s.Widen}, {"allow_repeats", s.AllowRepeats}, {"expiring", s.Expiring},
				{"needs_floor", d.NeedsFloor}, {"gapless", d.Gapless},
			}...)
			if len(c.scope) == 0 && a.tenant == "" && (len(d.Options.Scope) > 0 || d.Options.PerTenant) {
				return out.only(fields...)
			}
			last, err := c.Last(ctx, c.scope...)
			if err != nil {
				return err
			}
			return out.only(append(fields, field{"last", last})...)
		})
	}
	return cmd
}

func (a *app) parse() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "parse NAME TEXT [SCOPE...]",
		Short: "Read a printed number back, and verify its check digits",
		Long: `Read a printed number back into its counter's number, date and scope, and verify
its check digits. With a scope, a text that prints another is refused.`,
		Example: `  ordo parse order 20200228000001`,
		Args:    needs("NAME", "TEXT"),
	}
	out := newTable(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withCounter(cmd.Context(), &selection{access: config.Existing}, args[:1], func(_ context.Context, c counter) error {
			p, err := c.Parse(args[1], args[2:]...)
			if err != nil {
				return err
			}
			return out.only(field{"number", p.Number}, field{"date", p.Date}, field{"period", p.Period.Label}, field{"scope", p.Scope})
		})
	}
	return cmd
}
