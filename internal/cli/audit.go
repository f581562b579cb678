package cli

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo/internal/audit"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/transfer"
)

// exitFindings tells an audit that found something from one that failed.
const exitFindings = 2

type auditing struct {
	audit.Audit
	database                 string
	json, advance, allowGaps bool
}

func (a *app) auditCommand() *cobra.Command {
	var o auditing
	cmd := &cobra.Command{
		Use:   "audit NAME --database DATABASE --query SQL",
		Short: "Compare a sequence with your table: repeats, gaps and lagging counters",
		Long: `Compare a sequence with your table, and report repeats, gaps and counters that lag behind it.

The query returns, in any order of rows, these columns:
  the tenant       if the sequence is per tenant, and --tenant is not given
  each scope part
  a date           if it restarts, and the numbers do not show their period
  the number       printed, if the sequence has a pattern

The exit status is 2 if something was found, and 1 if the audit failed.`,
		Example: `  ordo audit invoice --database postgres://app@db/shop --query 'SELECT number FROM invoices'
  ordo audit order-line --config ordo.yaml --database shop --allow-gaps --advance \
    --query 'SELECT tenant, order_id, line FROM order_lines'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withNamespace(cmd.Context(), func(n *namespace) (err error) {
				if o.Sequence, err = n.Sequence(cmd.Context(), args[0]); err != nil {
					return err
				}
				if o.Tenant = a.tenant; o.Tenant != "" && !o.Sequence.Options.PerTenant {
					return errs.Invalid("sequence %q is not kept per tenant; leave the tenant out", args[0])
				}
				if o.DB, err = o.open(n); err != nil {
					return err
				}
				defer o.DB.Close()
				return o.run(cmd, n)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.database, "database", "", "the `DATABASE` with the table: a URL, or a name from the config file")
	flags.StringVar(&o.Query, "query", "", "the `SQL` that returns the numbers")
	flags.BoolVar(&o.Plain, "plain", false, "the table holds a serial's numbers without their pattern")
	flags.BoolVar(&o.allowGaps, "allow-gaps", false, "do not report gaps")
	flags.BoolVar(&o.advance, "advance", false, "advance the counters that lag")
	flags.BoolVar(&o.json, "json", false, "write each finding as a line of JSON")
	_ = cmd.MarkFlagRequired("database")
	_ = cmd.MarkFlagRequired("query")
	return cmd
}

func (o *auditing) open(n *namespace) (db *sql.DB, err error) {
	// Whatever may be a URL is kept from the catalog, whose errors quote the name.
	if strings.ContainsAny(o.database, ":/@=") {
		db, _, err = connect.Database(o.database)
	} else {
		db, _, err = n.catalog.Database(o.database)
	}
	return db, err
}

func (o *auditing) run(cmd *cobra.Command, n *namespace) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	write := writeFinding
	if o.json {
		write = writeFindingJSON
	}
	found := map[audit.Kind]int{}
	var lagging []transfer.Record
	for f, err := range o.Findings(cmd.Context()) {
		if err != nil {
			return errors.Join(err, out.Flush())
		}
		if f.Kind == audit.Gap && o.allowGaps {
			continue
		}
		if f.Kind == audit.Lag && o.advance {
			lagging = append(lagging, transfer.Record{Sequence: o.Sequence.Name, Tenant: f.Tenant, Scope: f.Scope, Period: f.Period, Last: f.Last})
		}
		found[f.Kind]++
		write(out, f)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	cmd.PrintErrf("%d rows of %d counters: %d repeats, %d gaps, %d lagging, %d unreadable\n",
		o.Rows, o.Counters, found[audit.Repeat], found[audit.Gap], found[audit.Lag], found[audit.Unreadable])
	if o.Unstarted > 0 {
		cmd.PrintErrf("%d counters have not been used yet, and will start from their floor\n", o.Unstarted)
	}

	if len(lagging) > 0 {
		err := loading{skipBad: true}.run(cmd, n, func(yield func(transfer.Record, error) bool) {
			for _, record := range lagging {
				if !yield(record, nil) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
		delete(found, audit.Lag)
	}
	if len(found) > 0 {
		return &exitError{status: exitFindings}
	}
	return nil
}

func writeFinding(out io.Writer, f audit.Finding) {
	where := describeCounter(f.Tenant, f.Scope, f.Period)
	switch {
	case f.Kind == audit.Unreadable:
		fmt.Fprintf(out, "unreadable: row %d: %s\n", f.Count, printable(strings.TrimPrefix(f.Cause.Error(), "ordo: ")))
	case f.Kind == audit.Repeat:
		fmt.Fprintf(out, "repeat: %s has %d in %d rows\n", where, f.First, f.Count)
	case f.Kind == audit.Lag:
		fmt.Fprintf(out, "lag: %s is at %d, and the table at %d\n", where, f.First, f.Last)
	case f.Count == 1:
		fmt.Fprintf(out, "gap: %s lacks %d\n", where, f.First)
	default:
		fmt.Fprintf(out, "gap: %s lacks %d to %d\n", where, f.First, f.Last)
	}
}

// writeFindingJSON leaves a failed write for the buffer's Flush to report.
func writeFindingJSON(out io.Writer, f audit.Finding) {
	fields := []field{{"kind", string(f.Kind)}, {"tenant", f.Tenant}, {"scope", f.Scope}, {"period", f.Period}}
	switch f.Kind {
	case audit.Repeat:
		fields = append(fields, field{"number", f.First}, field{"rows", f.Count})
	case audit.Gap:
		fields = append(fields, field{"first", f.First}, field{"last", f.Last}, field{"count", strconv.FormatUint(f.Count, 10)})
	case audit.Lag:
		fields = append(fields, field{"counter", f.First}, field{"table", f.Last})
	case audit.Unreadable:
		fields = append(fields[:1], field{"row", f.Count}, field{"error", strings.TrimPrefix(f.Cause.Error(), "ordo: ")})
	}
	_ = writeJSON(out, fields)
}
