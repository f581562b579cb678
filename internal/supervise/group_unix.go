//go:build unix

package supervise

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The signals that are passed on.
var (
	ending    = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
	informing = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH}
)

// A group is a command and the processes that it starts.
type group struct {
	id       int
	guard    *guard
	terminal *os.File // set once it has been lent
}

func start(cmd *exec.Cmd) (*group, error) {
	g := &group{guard: startGuard()}
	// If this process could be suspended, the command would run on unwatched.
	// Unlike an ignored signal, a caught one is back to normal in the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		g.dismiss()
		return nil, err
	}
	g.id = cmd.Process.Pid
	g.guard.watch(g.id)
	signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU)
	return g, nil
}

func (g *group) signal(s syscall.Signal) { _ = syscall.Kill(-g.id, s) }

func (g *group) alive(<-chan struct{}) bool { return syscall.Kill(-g.id, 0) == nil }

// wait returns the command's exit status. Meanwhile it lends the terminal to a
// command that stops for want of it, and resumes one that Ctrl-Z suspended: the
// shell is waiting for this process, and would never get the terminal back.
func (g *group) wait() (int, error) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(g.id, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case status.Exited():
			return status.ExitStatus(), nil
		case status.Signaled():
			return Interrupted{status.Signal()}.Status(), nil
		case status.Stopped() && status.StopSignal() != syscall.SIGSTOP:
			if status.StopSignal() != syscall.SIGTSTP && !g.lendTerminal() {
				time.Sleep(100 * time.Millisecond) // this job is in the background; the command will ask again
			}
			g.signal(syscall.SIGCONT)
		}
	}
}

// lendTerminal is not done up front, since until then Ctrl-C also reaches the
// script that ran this process, and a pager after it keeps its keyboard.
func (g *group) lendTerminal() bool {
	if g.terminal == nil {
		g.terminal, _ = os.Open("/dev/tty")
	}
	return g.passTerminal(syscall.Getpgrp(), g.id)
}

func (g *group) passTerminal(from, to int) bool {
	if g.terminal == nil {
		return false
	}
	fd := int(g.terminal.Fd())
	owner, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && owner == from && unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, to) == nil
}

// dismiss ends the supervision, and leaves alone what the command left running.
func (g *group) dismiss() {
	g.guard.dismiss()
	if g.passTerminal(g.id, syscall.Getpgrp()) {
		_ = syscall.Kill(0, syscall.SIGCONT) // for the others of this job that stopped for want of it
	}
}

// A guard kills a group when its pipe closes, which the kernel sees to however this process dies.
type guard struct {
	cmd  *exec.Cmd
	pipe io.Writer
}

// startGuard returns nil on a system with no shell.
func startGuard() *guard {
	cmd := exec.Command("/bin/sh", "-c", `read group || exit; read never; kill -s KILL -- "-$group"`)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of what kills this job
	pipe, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &guard{cmd, pipe}
}

func (g *guard) watch(group int) {
	if g != nil {
		fmt.Fprintln(g.pipe, group)
	}
}

func (g *guard) dismiss() {
	if g != nil {
		_ = g.cmd.Process.Kill()
		_ = g.cmd.Wait()
	}
}
