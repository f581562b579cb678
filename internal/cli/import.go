package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo/internal/transfer"
)

func (a *app) importCommand() *cobra.Command {
	var l loading
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Advance counters from a CSV or JSON Lines file",
		Long: `Advance counters from a CSV or JSON Lines file, or with - from standard input.

The columns are sequence and last, and where they apply tenant, scope1, scope2...,
period and expires. An import only moves counters forward, so it is safe to repeat.
It stops at the first bad line; a dry run goes on to find the others.`,
		Example: `  ordo import --dry-run counters.csv
  ordo export --ledger "$OLD" | ordo import --ledger "$NEW" -`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := cmd.InOrStdin()
			if args[0] != "-" {
				opened, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer opened.Close()
				file = opened
			}
			return a.withNamespace(cmd.Context(), func(n *namespace) error {
				l.skipBad = l.dryRun
				return l.run(cmd, n, transfer.Read(file))
			})
		},
	}
	cmd.Flags().BoolVar(&l.dryRun, "dry-run", false, "check the file, and say what would change")
	cmd.Flags().BoolVar(&l.create, "create", false, "define unknown names as plain sequences")
	return cmd
}
