package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
)

func (a *app) next() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "next NAME [SCOPE...]",
		Short: "Issue the next numbers",
		Long: `Issue the next numbers of a sequence, and print them one a line.

Each scope, such as an order's id, has a counter of its own. The first use of a
name records its settings in the ledger, so later calls may leave them out.`,
		Example: `  ordo next order --format '{yyyyMMdd}{seq:6}'
  ordo next order-line 1042 -n 3
  ordo next invoice --format '{fy}/{seq:4}' --fiscal-start April --at 2023-03-31
  ordo next customer --floor 41 --idempotency-key signup-7f3a`,
		Args: needs("NAME"),
	}
	var selected selection
	selected.addDefiningFlags(cmd)
	selected.addPeriodFlags(cmd)
	selected.addFloorFlag(cmd)
	count := int64(1)
	parsedFlag(cmd, &count, "count", "n", "take `COUNT` consecutive numbers, all or none (default 1)", parseDecimal)
	parsedFlag(cmd, &selected.call.IdempotencyKey, "idempotency-key", "", "a call repeated with this `KEY` prints the first one's numbers", parseText)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var batch ordo.Batch
		err := a.withCounter(cmd.Context(), &selected, args, func(ctx context.Context, c counter) (err error) {
			batch, err = c.Take(ctx, count, c.scope...)
			return err
		})
		if err != nil {
			return err
		}
		return printBatch(batch)
	}
	return cmd
}

func printBatch(batch ordo.Batch) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	for number := range batch.All() {
		_, _ = out.WriteString(printable(number)) // the writer keeps its first error
		if out.WriteByte('\n') != nil {
			break
		}
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("the numbers %d to %d were issued, and printing them failed: %w", batch.Numbers.First, batch.Numbers.Last, err)
	}
	return nil
}
