package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/transfer"
)

func (a *app) adoptCommand() *cobra.Command {
	var keys transfer.Keys
	var from string
	l := loading{skipBad: true}
	cmd := &cobra.Command{
		Use:   "adopt NAME KEY-PATTERN",
		Short: "Advance a sequence from counters in plain Redis keys",
		Long: `Advance a sequence from counters in plain Redis keys, such as those of INCR or
Spring's RedisAtomicLong. The keys are only read, and it is safe to repeat.

The key pattern names the sequence's scope parts, {tenant}, and date fields as in a
serial's pattern. Keys without a date count for the current period.`,
		Example: `  ordo adopt order 'order:no:{yyyyMMdd}' --dry-run
  ordo adopt order-line 'seq:{tenant}:line:{order}' --from redis://old-cache:6379/2`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch from = cmp.Or(from, a.redis); {
			case from == "":
				return errs.Invalid("say which Redis holds the keys, with --from URL")
			case keys.Headroom < 0:
				return errs.Invalid("the headroom cannot be negative")
			}
			if keys.Redis, err = connect.Redis(from); err != nil {
				return err
			}
			defer keys.Redis.Close()
			keys.Pattern = args[1]
			return a.withNamespace(cmd.Context(), func(n *namespace) error {
				if _, err := n.Client.Definition(cmd.Context(), args[0]); l.dryRun && errors.Is(err, ordo.ErrUnknown) {
					// A dry run must not record what only the config file defines so far.
					return a.withRehearsal(cmd.Context(), func(n *namespace) error { return adopt(cmd, n, args[0], &keys, l) })
				}
				return adopt(cmd, n, args[0], &keys, l)
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "`URL` of the Redis that holds the keys (default: --redis)")
	parsedFlag(cmd, &keys.Headroom, "headroom", "", "add `N` to each value, for numbers that the old code may yet issue", parseDecimal)
	cmd.Flags().BoolVar(&l.dryRun, "dry-run", false, "list the keys and their counters, and change nothing")
	return cmd
}

func adopt(cmd *cobra.Command, n *namespace, name string, keys *transfer.Keys, l loading) error {
	sequence, err := n.Sequence(cmd.Context(), name)
	if errors.Is(err, ordo.ErrUnknown) {
		return fmt.Errorf("%w; define it first, in the config file or the application", err)
	} else if err != nil {
		return err
	}
	if l.dryRun {
		keys.Seen = func(r transfer.Record) {
			fmt.Fprintf(cmd.OutOrStdout(), "%q: %s continues above %d\n", r.Key, describeCounter(r.Tenant, r.Scope, r.Period), r.Last)
		}
	}
	err = l.run(cmd, n, keys.Records(cmd.Context(), sequence))
	if keys.Others > 0 {
		cmd.PrintErrf("%d similar keys do not fit the pattern, and were left out, such as %.200q\n", keys.Others, keys.Other)
	}
	return err
}
