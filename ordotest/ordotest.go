// Package ordotest gives a test a working Ordo client, with no server.
package ordotest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
)

// New returns a client whose numbers and locks live in a new SQLite ledger in a
// temporary directory. It logs to the test's output, and is closed when the test ends.
func New(t testing.TB) *ordo.Client {
	t.Helper()
	// Not the test's context, which has ended by the time that cleanups run.
	ctx := context.Background()
	ledger, err := embedded.Open(ctx, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { ledger.Close() })

	client, err := ordo.Open(ctx, ordo.Config{Ledger: ledger, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}
