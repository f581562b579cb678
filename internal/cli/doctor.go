package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/doctor"
)

func (a *app) doctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check Redis and the ledger, and say what to change",
		Long: `Check Redis (version, topology, rights, eviction, clock), the ledger (durability,
schema, identity) and whether the two belong together. Nothing is changed.

A fatal finding means that a promise does not hold, or that Ordo cannot run, and
makes the exit status 1. A warning does not.`,
		Example: `  ordo doctor --redis redis://cache:6379 --ledger postgres://ordo@db/ordo`,
		Args:    cobra.NoArgs,
	}
	out := newTable(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if _, err := config.Load(a.config); err != nil {
			return err
		}
		stores := doctor.Stores{Ledger: a.ledger, Namespace: a.namespace, Timeout: a.timeout}
		if a.redis != "" {
			if stores.Redis, err = connect.Redis(a.redis); err != nil {
				return err
			}
			defer stores.Redis.Close()
		} else if a.ledger == "" {
			stores.Ledger = a.embeddedURL()
		}
		findings, err := doctor.Examine(cmd.Context(), stores)
		if err != nil {
			return err
		}
		return printFindings(findings, out)
	}
	return cmd
}

// embeddedURL returns the --ledger that names the ledger in the data directory.
func (a *app) embeddedURL() string {
	return "sqlite:" + filepath.Join(cmp.Or(a.data, embedded.DefaultDir()), "ledger.db")
}

// printFindings puts the remedies, which are long, below the table.
func printFindings(findings []doctor.Finding, out *table) error {
	var remedies strings.Builder
	var verdict error
	for _, f := range findings {
		status := "ok"
		if f.Fatal {
			status, verdict = "fatal", errors.New("some findings are fatal")
		} else if f.Remedy != "" {
			status = "warning"
		}
		fields := []field{{"status", status}, {"store", f.Store}, {"check", f.Check}, {"detail", f.Detail}}
		if out.json {
			fields = append(fields, field{"remedy", f.Remedy})
		} else if f.Remedy != "" {
			fmt.Fprintf(&remedies, "\n%s %s: %s\n", f.Store, f.Check, printableLines(f.Remedy))
		}
		if err := out.row(fields...); err != nil {
			return err
		}
	}
	if err := out.flush(); err != nil {
		return err
	}
	_, err := fmt.Print(remedies.String())
	return cmp.Or(err, verdict)
}
