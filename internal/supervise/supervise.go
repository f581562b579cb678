// Package supervise runs a command that must not outlast a context.
//
// On Unix the command gets a process group of its own, and the whole group is
// ended: when the context ends, and when this process is killed. A process that
// leaves the group escapes, and while this process is frozen nothing is ended.
// Elsewhere only the command itself is ended, and only with the context.
package supervise

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// A Command is a program that has been found and not yet run.
type Command struct {
	cmd     *exec.Cmd
	signals chan os.Signal
	// stopWaiting returns once no signal can end the context from Prepare any more.
	stopWaiting func()
}

// Interrupted is the cause of a context that a signal ended.
type Interrupted struct{ Signal syscall.Signal }

func (i Interrupted) Error() string { return fmt.Sprint("signal: ", i.Signal) }

// Status returns the exit status that shells give to a process which died of the signal.
func (i Interrupted) Status() int { return 128 + int(i.Signal) }

// Prepare finds a program, and takes over this process's signals for good. Until
// Run, one that asks the process to end cancels the returned context instead.
func Prepare(ctx context.Context, argv []string) (*Command, context.Context, error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, nil, err
	}
	c := &Command{cmd: exec.Command(argv[0], argv[1:]...), signals: make(chan os.Signal, 16)}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	for _, s := range slices.Concat(ending, informing) {
		if !signal.Ignored(s) { // as under nohup, whose command must ignore it too
			signal.Notify(c.signals, s)
		}
	}

	ctx, cancel := context.WithCancelCause(ctx)
	stop := make(chan struct{})
	c.stopWaiting = func() { stop <- struct{}{} }
	go func() {
		for {
			select {
			case s := <-c.signals:
				if slices.Contains(ending, s) {
					cancel(Interrupted{s.(syscall.Signal)})
				}
			case <-stop:
				return
			}
		}
	}()
	return c, ctx, nil
}

// Run runs the command on this process's streams, with more environment, passes
// signals on to it, and returns its exit status. If ctx ends first the command
// is asked to stop, and is killed once grace has passed.
func (c *Command) Run(ctx context.Context, env []string, grace time.Duration) (status int, err error) {
	c.stopWaiting()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	c.cmd.Env = append(os.Environ(), env...)
	g, err := start(c.cmd)
	if err != nil {
		return 0, err
	}
	defer g.dismiss()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		status, err = g.wait()
	}()

	for ctx.Err() == nil {
		select {
		case s := <-c.signals:
			g.signal(s.(syscall.Signal))
		case <-exited:
			if ctx.Err() == nil {
				return status, err
			}
		case <-ctx.Done():
		}
	}
	g.signal(syscall.SIGTERM)
	for deadline := time.Now().Add(grace); g.alive(exited) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	g.signal(syscall.SIGKILL)
	<-exited
	return status, err
}
