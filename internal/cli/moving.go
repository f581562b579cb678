package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/transfer"
)

// This file holds what import, export, adopt and audit share.

// A namespace reaches every sequence, in the config file or not, since an export that left some out would lead to repeats.
type namespace struct {
	transfer.Namespace
	app     *app
	catalog *config.Catalog
}

func (a *app) withNamespace(ctx context.Context, use func(*namespace) error) error {
	file, err := config.Load(a.config)
	if err != nil {
		return err
	}
	s, err := a.open(ctx, forNumbers, ordo.Config{})
	if err != nil {
		return err
	}
	defer s.Close()
	configured, recorded := config.NewCatalog(s.Client, file), config.NewCatalog(s.Client, new(config.File))
	defer configured.Close()
	find := func(ctx context.Context, name string) (*ordo.Serial, error) {
		request := config.Request{Name: name, Access: config.Existing}
		serial, err := configured.Serial(ctx, request)
		if errors.Is(err, ordo.ErrUnknown) && file.DefinesSequences() {
			return recorded.Serial(ctx, request)
		}
		return serial, err
	}
	return use(&namespace{transfer.Namespace{Client: s.Client, Find: find}, a, configured})
}

// withRehearsal opens an empty namespace with the same config file, and throws it away afterwards.
func (a *app) withRehearsal(ctx context.Context, use func(*namespace) error) error {
	dir, err := os.MkdirTemp("", "ordo-dry-run-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	scratch := *a
	scratch.redis, scratch.ledger, scratch.data = "", "", dir
	return scratch.withNamespace(ctx, use)
}

// maxListed is how many bad records are named.
const maxListed = 20

// A loading applies records, and reports on standard error how that goes.
type loading struct {
	dryRun, create bool
	skipBad        bool
}

func (l loading) run(cmd *cobra.Command, n *namespace, records iter.Seq2[transfer.Record, error]) error {
	if !l.dryRun {
		return l.load(cmd, n, nil, records)
	}
	return n.app.withRehearsal(cmd.Context(), func(scratch *namespace) error { return l.load(cmd, n, &scratch.Namespace, records) })
}

func (l loading) load(cmd *cobra.Command, n *namespace, rehearsal *transfer.Namespace, records iter.Seq2[transfer.Record, error]) error {
	debug.SetGCPercent(200) // every collection scans the stacks of thousands of calls
	options := transfer.LoadOptions{Rehearsal: rehearsal, Tenant: n.app.tenant, Create: l.create}
	shown := time.Now()
	options.Progress = func(t transfer.Tally) {
		if time.Since(shown) >= time.Second {
			shown = time.Now()
			cmd.PrintErrf("%d counters so far\n", t.Advanced+t.Unchanged)
		}
	}
	if listed := 0; l.skipBad {
		options.Refused = func(r *transfer.Refusal) {
			if listed++; listed <= maxListed {
				cmd.PrintErrln(printable(r.Error()))
			}
		}
	}

	tally, err := transfer.Load(cmd.Context(), n.Namespace, records, options)
	if err == nil || tally.Defined+tally.Advanced+tally.Unchanged > 0 {
		summary := "%d counters advanced, %d already as far, %d sequences defined\n"
		if l.dryRun {
			summary = "dry run: %d counters would be advanced, %d are already as far, %d sequences would be defined\n"
		}
		cmd.PrintErrf(summary, tally.Advanced, tally.Unchanged, tally.Defined)
	}
	refusal, refused := errors.AsType[*transfer.Refusal](err)
	switch {
	case err == nil && tally.Refused > 0:
		return fmt.Errorf("%d refused, of which the first %d are listed above", tally.Refused, min(tally.Refused, maxListed))
	case err == nil || l.dryRun:
		return err
	case refused:
		return fmt.Errorf("%w. The counters above line %d were applied, and none from there on; it is safe to import the mended file", err, refusal.Line)
	case errors.Is(err, ordo.ErrUnavailable) || tally.Advanced > 0:
		return fmt.Errorf("%w. Only some of the counters may have been applied; it is safe to run this again", err)
	}
	return err
}

// describeCounter names a counter for people: tenant "acme", scope ["1042"], period 2020-02.
func describeCounter(tenant string, scope []string, period string) string {
	var parts []string
	if tenant != "" {
		parts = append(parts, fmt.Sprintf("tenant %q", tenant))
	}
	if len(scope) > 0 {
		parts = append(parts, fmt.Sprintf("scope %q", scope))
	}
	if period != "" {
		parts = append(parts, "period "+period)
	}
	if len(parts) == 0 {
		return "the counter"
	}
	return strings.Join(parts, ", ")
}
