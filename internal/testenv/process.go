package testenv

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// A process is a started command that does not outlive the test binary.
type process struct {
	cmd   *exec.Cmd
	fatal syscall.Signal // ends it without a chance to save anything
	done  chan struct{}
	err   error // how it ended; set before done is closed

	frozen atomic.Bool
}

func startProcess(cmd *exec.Cmd, fatal syscall.Signal) (*process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	signalOnParentDeath(cmd.SysProcAttr, fatal)
	p := &process{cmd: cmd, fatal: fatal, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// To Linux the parent is the thread that forked, so keep that alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
	}()
	return p, <-started
}

// run runs a command to its end, and puts its output in any error.
func run(cmd *exec.Cmd) error {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	p, err := startProcess(cmd, syscall.SIGKILL)
	if err != nil {
		return err
	}
	<-p.done
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, p.err, &output)
	}
	return nil
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Signal(p.fatal) // fails only if it has ended already
	<-p.done
}

func (p *process) freeze() error {
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	p.frozen.Store(true)
	return awaitStop(p.cmd.Process.Pid)
}

func (p *process) thaw() error {
	p.frozen.Store(false)
	return p.cmd.Process.Signal(syscall.SIGCONT)
}

// An output collects what a process writes, and can be read meanwhile.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(b)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// takeLine removes the first line, if it is complete.
func (o *output) takeLine() (string, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	end := bytes.IndexByte(o.buf.Bytes(), '\n')
	if end < 0 {
		return "", false
	}
	return string(o.buf.Next(end + 1)[:end]), true
}
