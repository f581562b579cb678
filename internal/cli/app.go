package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/errs"
)

// An app holds the flags that every command takes.
type app struct {
	redis, ledger, data string
	namespace, tenant   string
	config              string
	timeout             time.Duration
	acceptFailover      bool

	logger *slog.Logger
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.redis, "redis", "", "`URL` of Redis: redis://, rediss://, redis+sentinel:// or redis+cluster://")
	flags.StringVar(&a.ledger, "ledger", "", "`URL` of the ledger: postgres://, mysql://, sqlite: or redis://")
	flags.StringVar(&a.data, "data", "", "`DIR` of the ledger used without --redis and --ledger (default: the user's state directory)")
	flags.StringVar(&a.namespace, "namespace", "default", "`NAME` that keeps applications apart on one Redis and ledger")
	flags.StringVar(&a.tenant, "tenant", "", "the `TENANT` whose counters and locks are meant")
	flags.StringVar(&a.config, "config", "", "`FILE` that defines sequences, locks and tokens")
	flags.DurationVar(&a.timeout, "timeout", 30*time.Second, "how long to wait for Redis and the ledger to answer")
	flags.BoolVar(&a.acceptFailover, "accept-unnoticed-failover", false, "allow locks on a Redis that hides INFO from scripts")

	// The environment is not the flags' default, because the help would show its passwords.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"redis", "ledger", "data", "namespace", "tenant", "config", "timeout", "accept-unnoticed-failover"} {
			variable := "ORDO_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
			if value := os.Getenv(variable); value != "" && !flags.Changed(name) {
				if err := flags.Set(name, value); err != nil {
					return fmt.Errorf("%s: %w", variable, err)
				}
			}
		}
		// Such as --tenant "$UNSET", which must not quietly mean other counters.
		for _, name := range []string{"namespace", "tenant", "data"} {
			if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
				return errs.Invalid("--%s is empty; give it a value, or leave it out", name)
			}
		}
		if a.tenant != "" {
			cmd.SetContext(ordo.WithTenant(cmd.Context(), a.tenant))
		}
		return nil
	}
}

// A purpose says what a command will ask of its client.
type purpose int

const (
	forNumbers purpose = iota // it needs a ledger
	forLocks                  // Redis alone will do
)

// A session is a client with the connections that were opened for it.
type session struct {
	*ordo.Client
	file    *config.File
	catalog *config.Catalog
	opened  []io.Closer
}

// Close closes the client, and then its connections.
func (s *session) Close() error {
	var failures []error
	for _, closer := range slices.Backward(s.opened) {
		failures = append(failures, closer.Close())
	}
	return errors.Join(failures...)
}

// open connects to the stores that the flags name. It fills in those and the
// namespace; the caller may set the rest of the config.
func (a *app) open(ctx context.Context, purpose purpose, base ordo.Config) (_ *session, err error) {
	if purpose == forNumbers && a.redis != "" && a.ledger == "" {
		return nil, errs.Invalid("numbers on Redis need a ledger that every process shares: add --ledger postgres://USER@HOST/DATABASE, "+
			"or on a single machine --ledger sqlite:%s", filepath.Join(embedded.DefaultDir(), "redis-ledger.db"))
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	s := new(session)
	defer func() {
		if err != nil {
			s.Close()
		}
	}()

	if s.file, err = config.Load(a.config); err != nil {
		return nil, err
	}
	if a.redis != "" {
		if base.Redis, err = connect.Redis(a.redis); err != nil {
			return nil, err
		}
		s.opened = append(s.opened, base.Redis)
	}
	if a.redis == "" || a.ledger != "" {
		ledger, err := a.openLedger(ctx)
		if err != nil {
			return nil, err
		}
		base.Ledger, s.opened = ledger, append(s.opened, ledger)
	}
	base.Namespace, base.AcceptUnnoticedFailover = a.namespace, a.acceptFailover
	if base.Logger == nil {
		base.Logger = a.logger
	}
	if s.Client, err = ordo.Open(ctx, base); err != nil {
		return nil, err
	}
	s.catalog = config.NewCatalog(s.Client, s.file)
	s.opened = append(s.opened, s.catalog, s.Client)
	return s, nil
}

// with runs work in a session of its own.
func (a *app) with(ctx context.Context, purpose purpose, work func(*session) error) error {
	s, err := a.open(ctx, purpose, ordo.Config{})
	if err != nil {
		return err
	}
	defer s.Close()
	return work(s)
}

func (a *app) openLedger(ctx context.Context) (connect.ClosableLedger, error) {
	if a.ledger == "" {
		return embedded.Open(ctx, a.data)
	}
	return connect.Ledger(ctx, a.ledger)
}
