package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo/internal/transfer"
)

func (a *app) exportCommand() *cobra.Command {
	var options transfer.ExportOptions
	cmd := &cobra.Command{
		Use:   "export [NAME...]",
		Short: "Write sequences and their counters as CSV or JSON Lines",
		Long: `Write sequences and their counters to standard output, for ordo import.

A counter is written as the highest number that it has reserved, which for a busy
one is above the latest issued. Numbers reserved after the export are not in it,
so stop the applications first if you are moving to another ledger.`,
		Example: `  ordo export > counters.csv
  ordo export invoice --tenant acme --json > invoices.jsonl`,
		RunE: func(cmd *cobra.Command, names []string) error {
			options.Names, options.Tenant = names, a.tenant
			options.Elsewhere = func(name string) {
				cmd.PrintErrf("%q is gapless, so its counters stay in the application's database; to export them too, define it in the config file\n", name)
			}
			return a.withNamespace(cmd.Context(), func(n *namespace) error {
				counters, err := transfer.Export(cmd.Context(), n.Namespace, cmd.OutOrStdout(), options)
				switch {
				case err != nil:
					return fmt.Errorf("%w\nThe export is incomplete; do not import it", err)
				case a.tenant != "":
					cmd.PrintErrf("%d counters exported, of tenant %q\n", counters, a.tenant)
				default:
					cmd.PrintErrf("%d counters exported\n", counters)
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&options.JSON, "json", false, "write JSON Lines instead of CSV")
	return cmd
}
