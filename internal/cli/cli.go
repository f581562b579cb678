// Package cli is the ordo command: it turns arguments into calls of package
// ordo, and holds no rule about numbers or locks of its own.
//
// Results go to standard output, one a line, and everything else to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo/internal/connect"
)

// The groups in which the help lists the commands.
const (
	groupNumbers = "numbers"
	groupLocks   = "locks"
	groupMoving  = "moving"
	groupRunning = "running"
)

// commands lists every command under its group. Add a new one here.
func (a *app) commands() map[string][]*cobra.Command {
	return map[string][]*cobra.Command{
		groupNumbers: {a.next(), a.list(), a.show(), a.parse(), a.advance(), a.resync(), a.rewind(), a.forget(), a.prune()},
		groupLocks:   {a.lock(), a.locks(), a.breakLock()},
		groupMoving:  {a.importCommand(), a.exportCommand(), a.adoptCommand(), a.auditCommand()},
		groupRunning: {a.serve(), a.doctor(), a.rebind(), a.schema(), a.ledgerCommands()},
	}
}

// Main runs the command that the process was started with, and returns its exit status.
func Main() int {
	a := &app{logger: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	connect.LogRedisTo(a.logger)
	err := a.root().ExecuteContext(context.Background())
	if err == nil {
		return 0
	}
	exit, chosen := errors.AsType[*exitError](err)
	if !chosen {
		exit = &exitError{status: 1, cause: err}
	}
	if exit.cause == nil {
		return exit.status
	}
	message := strings.TrimPrefix(err.Error(), "ordo: ")
	if errors.Is(err, context.DeadlineExceeded) {
		message += fmt.Sprintf(" (no answer within the --timeout of %v; `ordo doctor` checks the stores)", a.timeout)
	}
	fmt.Fprintln(os.Stderr, "ordo:", printableLines(message))
	return exit.status
}

// An exitError ends the process with a status of its own. Without a cause, nothing is printed.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.cause) }
func (e *exitError) Unwrap() error { return e.cause }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "ordo",
		Short: "Business numbers and locks that stay right when Redis loses data",
		Long: `Ordo issues business numbers and holds locks, and stays right when Redis loses data.

With no flags it keeps its state in a file that every process of this user shares.
For several machines, give --redis and --ledger.`,
		Example: `  ordo next order --format '{yyyyMMdd}{seq:6}'
  ordo lock fund 77 -- ./rebalance.sh
  ordo serve --redis redis://cache:6379 --ledger postgres://ordo@db/ordo`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	a.addFlags(root)
	root.AddGroup(
		&cobra.Group{ID: groupNumbers, Title: "Numbers:"},
		&cobra.Group{ID: groupLocks, Title: "Locks:"},
		&cobra.Group{ID: groupMoving, Title: "Moving in, and checking:"},
		&cobra.Group{ID: groupRunning, Title: "Running Ordo:"},
	)
	for group, commands := range a.commands() {
		for _, command := range commands {
			command.GroupID = group
			root.AddCommand(command)
		}
	}
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
}

// needs checks that the arguments with these names come first. More may follow.
func needs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		}
		return nil
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
