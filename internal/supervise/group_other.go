//go:build !unix

package supervise

import (
	"os"
	"os/exec"
	"syscall"
)

var (
	ending    = []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	informing []os.Signal
)

// A group is the command alone.
type group struct{ process *os.Process }

func start(cmd *exec.Cmd) (*group, error) {
	err := cmd.Start()
	return &group{cmd.Process}, err
}

// signal leaves Ctrl-C to the console, which sends it to the command too.
func (g *group) signal(s syscall.Signal) {
	if s != syscall.SIGINT {
		_ = g.process.Kill()
	}
}

func (g *group) alive(exited <-chan struct{}) bool {
	select {
	case <-exited:
		return false
	default:
		return true
	}
}

func (g *group) wait() (int, error) {
	state, err := g.process.Wait()
	return state.ExitCode(), err
}

func (g *group) dismiss() {}
