package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/lock"
	"github.com/ordo/ordo/internal/supervise"
)

// The exit statuses of `ordo lock` that are not the command's. The first is
// EX_TEMPFAIL, and the last three are those of env and timeout.
const (
	statusBusy      = 75
	statusLost      = 76
	statusFailed    = 125
	statusCannotRun = 126
	statusNotFound  = 127
)

// A lockedRun is what `ordo lock` was asked to do.
type lockedRun struct {
	name    string
	keys    []string
	argv    []string
	options ordo.LockOptions
	shared  bool
	tick    time.Time
}

func (a *app) lock() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock NAME [KEY...] [flags] -- COMMAND...",
		Short: "Run a command while holding a lock",
		Long: `Run a command while holding a lock on every key, and exit with the command's status.

The command gets this process's streams and signals, and the fencing token in
ORDO_TOKEN. If the lock is lost, the command's whole process group is sent TERM,
and then KILL before a rival can enter.

Exit statuses of its own: 75 the lock was busy, 76 it was lost, 125 Ordo failed,
126 the command cannot be run, 127 it was not found.`,
		Example: `  ordo lock fund 77 -- ./rebalance.sh
  ordo lock fund 77 78 --wait 30s -- ./transfer.sh 77 78
  ordo lock exports --permits 4 --wait forever -- ./export.sh
  ordo lock nightly-report --once -- ./report.sh     # in the crontab of every host`,
	}
	var run lockedRun
	o := &run.options
	parsedFlag(cmd, &o.Wait, "wait", "", "queue for this `DURATION`, or 0, or forever (default 3s)", config.ParseWait)
	parsedFlag(cmd, &o.Lease, "lease", "", "the lock stays taken for this `DURATION` after its holder dies (default 10s)", parseSpan)
	parsedFlag(cmd, &o.MaxHold, "max-hold", "", "end the command, as for a lost lock, after this `DURATION`", parseSpan)
	parsedFlag(cmd, &o.Permits, "permits", "", "let `N` holders in at once (default 1)", func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n > 0 {
			return n, nil
		}
		return 0, errors.New("give a number above zero")
	})
	cmd.Flags().BoolVar(&run.shared, "shared", false, "hold it together with other shared holders, and never with an exclusive one")
	parsedFlag(cmd, &run.tick, "tick", "", "run only if no host has begun the run scheduled for this `TIME`, or a later one", calendar.Calendar{}.ParseDate)
	once := cmd.Flags().Bool("once", false, "--tick with the nearest minute, for a job that cron starts on several hosts")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return lockExit(usageError(cmd, err)) })

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if dash < 1 || dash == len(args) {
			return lockExit(usageError(cmd, errors.New("give the lock's name, then -- and the command")))
		}
		run.name, run.keys, run.argv = args[0], args[1:dash], args[dash:]
		if len(run.keys) == 0 {
			run.keys = []string{""}
		}
		if *once && run.tick.IsZero() {
			run.tick = time.Now().Round(time.Minute)
		}
		o.PerTenant = a.tenant != ""
		return lockExit(a.runLocked(cmd.Context(), run))
	}
	return cmd
}

func (a *app) runLocked(ctx context.Context, run lockedRun) error {
	switch {
	case run.tick.IsZero():
	case len(run.keys) > 1:
		return errs.Invalid("--once and --tick take one key at most")
	case a.redis != "" && a.ledger == "":
		return errs.Invalid("--once and --tick record each run in the ledger, so that Redis cannot forget it; add --ledger")
	}
	command, ctx, err := supervise.Prepare(ctx, run.argv)
	if err != nil {
		return cannotRun(err)
	}
	status := 0
	body := func(held context.Context) (err error) {
		// Half of the margin is the command's to stop in, and half is for the KILL to take effect.
		status, err = command.Run(held, tokenVariables(held, run.keys), lock.From(held).Margin()/2)
		if held.Err() == nil {
			return cannotRun(err)
		}
		return context.Cause(held)
	}
	err = a.with(ctx, forLocks, func(s *session) error {
		l, err := s.catalog.Lock(run.name, run.options)
		if err != nil {
			return err
		}
		if run.shared {
			l = l.Shared()
		}
		if run.tick.IsZero() {
			return l.DoAll(ctx, run.keys, body)
		}
		ran, err := l.OncePerTick(ctx, run.keys[0], run.tick, body)
		if !ran && err == nil {
			tell("skipped: the run for %s, or a later one, has already begun", run.tick.Format(time.RFC3339))
		}
		return err
	})
	if interrupted, is := errors.AsType[supervise.Interrupted](context.Cause(ctx)); is {
		return &exitError{status: interrupted.Status()}
	}
	return cmp.Or[error](err, &exitError{status: status})
}

// tokenVariables gives the first key's token, and that of every key in the order in which they were named.
func tokenVariables(held context.Context, keys []string) []string {
	byKey := map[string]int64{}
	for _, token := range ordo.Tokens(held) {
		byKey[token.Key] = token.Value
	}
	tokens := make([]string, len(keys))
	for i, key := range keys {
		tokens[i] = fmt.Sprint(byKey[key])
	}
	return []string{"ORDO_TOKEN=" + tokens[0], "ORDO_TOKENS=" + strings.Join(tokens, " ")}
}

func cannotRun(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return &exitError{statusNotFound, err}
	}
	return &exitError{statusCannotRun, err}
}

func lockExit(err error) error {
	switch _, chosen := errors.AsType[*exitError](err); {
	case chosen:
		return err
	case errors.Is(err, ordo.ErrBusy):
		return &exitError{statusBusy, err}
	case errors.Is(err, ordo.ErrLost):
		return &exitError{statusLost, err}
	}
	return &exitError{statusFailed, err}
}
