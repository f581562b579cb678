package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/fence"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/sqlx"
	"github.com/ordo/ordo/redisledger"
	"github.com/ordo/ordo/sqlledger"
)

func (a *app) rebind() *cobra.Command {
	return &cobra.Command{
		Use:   "rebind",
		Short: "Move a namespace to other stores",
		Long: `Record --redis and --ledger as the namespace's stores, where other commands refuse
them as different from the recorded ones. It also clears the mark of a restored
ledger. Stop the namespace's other processes first.

The counters are in the ledger, and are not copied. With another ledger they start
again, unless they are exported from the old one and imported into the new.`,
		Example: `  ordo rebind --redis redis://cache:6379 --ledger postgres://ordo@db/ordo`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.open(cmd.Context(), forNumbers, ordo.Config{Rebind: true})
			if err != nil {
				return err
			}
			tell("namespace %q is bound to these stores", a.namespace)
			return s.Close()
		},
	}
}

func (*app) schema() *cobra.Command {
	schemas := map[string]func(sqlx.Dialect) string{"ledger": sqlledger.Schema, "fence": fence.Schema, "gapless": gapless.Schema}
	return &cobra.Command{
		Use:   "schema ledger|fence|gapless postgres|mysql|mariadb|sqlite",
		Short: "Print the SQL that creates Ordo's tables",
		Long: `Print the SQL that creates or upgrades Ordo's tables, for an administrator to run
where Ordo's account may not. It is safe to repeat. The ledger's tables go in the
ledger's database, and those of the fence and of gapless numbers in the application's.`,
		Example: `  ordo schema ledger postgres | psql ordo`,
		Args:    cobra.MatchAll(needs("the part", "the kind of database"), cobra.MaximumNArgs(2)),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			choices := map[int][]string{0: {"ledger", "fence", "gapless"}, 1: {"postgres", "mysql", "mariadb", "sqlite"}}
			return choices[len(args)], cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			schema, dialect := schemas[args[0]], connect.Dialect(args[1])
			if schema == nil || dialect == "" {
				return usageError(cmd, errs.Invalid("there is no such schema"))
			}
			_, err := fmt.Print(schema(dialect))
			return err
		},
	}
}

func (a *app) ledgerCommands() *cobra.Command {
	cmd := &cobra.Command{Use: "ledger", Short: "Create a ledger in Redis", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return usageError(cmd, errs.Invalid("say what to do: `ordo ledger create`"))
	}}
	cmd.AddCommand(&cobra.Command{
		Use:   "create",
		Short: "Create a ledger in the Redis that --ledger names",
		Long: `Create a ledger in the Redis that --ledger names, and print its id. One that exists
is left alone. Run it once, by hand: after a flush it would start every counter again.

A SQL ledger needs no such step.`,
		Example: `  ordo ledger create --ledger redis://durable:6379`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !connect.IsRedis(a.ledger) {
				return errs.Invalid("give --ledger a Redis URL; a SQL ledger is created on first use")
			}
			client, err := connect.Redis(a.ledger)
			if err != nil {
				return err
			}
			defer client.Close()
			ctx, cancel := context.WithTimeout(cmd.Context(), a.timeout)
			defer cancel()
			created, err := redisledger.Create(ctx, client)
			if err == nil {
				_, err = fmt.Println(created.Info().ID)
			}
			return err
		},
	})
	return cmd
}
