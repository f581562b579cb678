package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
)

func (a *app) locks() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "locks [NAME]",
		Short: "List who holds locks, and who waits",
		Long:  `List the holders of each lock, and then its waiters in the order in which they will be served.`,
		Example: `  ordo locks
  ordo locks fund --tenant acme --json`,
		Args: cobra.MaximumNArgs(1),
	}
	out := newTable(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filter := ordo.LockFilter{Name: cmp.Or(args...), Tenant: a.tenant, Limit: 1000}
		return a.with(cmd.Context(), forLocks, func(s *session) error {
			for {
				ctx, cancel := context.WithTimeout(cmd.Context(), a.timeout)
				page, next, err := s.Locks(ctx, filter)
				cancel()
				for _, l := range page {
					err = cmp.Or(err, listHolders(l, l.Holders, "holds", out), listHolders(l, l.Waiters, "waits", out))
				}
				if filter.After = next; err != nil || next == "" {
					return cmp.Or(err, out.flush())
				}
			}
		})
	}
	return cmd
}

func listHolders(l ordo.LockState, holders []ordo.Holder, state string, out *table) error {
	for _, h := range holders {
		state, token := state, ""
		if h.Broken {
			state = "broken"
		}
		if h.Token != 0 {
			token = fmt.Sprint(h.Token)
		}
		err := out.row(
			field{"name", l.Name}, field{"tenant", l.Tenant}, field{"key", l.Key}, field{"state", state}, field{"shared", h.Shared},
			field{"host", h.Host}, field{"pid", h.PID}, field{"since", h.Since}, field{"token", token}, field{"description", h.Description})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) breakLock() *cobra.Command {
	return &cobra.Command{
		Use:   "break NAME [KEY]",
		Short: "Take a lock from its holders",
		Long: `Take a lock from its holders, who lose it at their next renewal. The next grant
waits until they have stopped or their trust has run out, which takes at most 5 s.`,
		Example: `  ordo break fund 77`,
		Args:    cobra.MatchAll(needs("NAME"), cobra.MaximumNArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), a.timeout)
			defer cancel()
			return a.with(ctx, forLocks, func(s *session) error {
				l, err := s.catalog.Lock(args[0], ordo.LockOptions{PerTenant: a.tenant != ""})
				if err != nil {
					return err
				}
				held, err := l.Break(ctx, cmp.Or(args[1:]...))
				if err == nil && !held {
					return errs.Invalid("nobody holds that lock; `ordo locks` lists the names, tenants and keys in use")
				}
				return err
			})
		},
	}
}
