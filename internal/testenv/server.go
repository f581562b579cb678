package testenv

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// A server is a program with a port and a directory, which it keeps when it
// is killed and started again.
type server struct {
	port    int
	dir     string
	argv    []string
	user    *syscall.Credential // nil for the current user
	fatal   syscall.Signal
	ready   func() error
	mu      sync.Mutex
	process *process // the latest run; nil before the first
}

func newServer(o owner) (*server, error) {
	port, err := reservePort(o)
	if err != nil {
		return nil, err
	}
	dir, err := tempDir(o)
	if err != nil {
		return nil, err
	}
	s := &server{port: port, dir: dir, fatal: syscall.SIGKILL}
	o.Cleanup(s.kill)
	return s, nil
}

func (s *server) addr() string { return loopback(s.port) }

// command prepares to run a program as the server's user, in its directory.
func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user}
	return cmd
}

// start returns once the server answers.
func (s *server) start(extra ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil && !s.process.exited() {
		return fmt.Errorf("%s is already running", s.argv[0])
	}
	var log output
	cmd := s.command(s.argv[0], slices.Concat(s.argv[1:], extra)...)
	cmd.Stdout, cmd.Stderr = &log, &log
	p, err := startProcess(cmd, s.fatal)
	if err != nil {
		return err
	}
	s.process = p
	poll(func() bool {
		err = s.ready()
		return err == nil || p.exited()
	})
	if err != nil {
		return fmt.Errorf("%s did not start: %w\n%s", cmd, err, &log)
	}
	return nil
}

func (s *server) latest() *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process
}

func (s *server) kill() {
	if p := s.latest(); p != nil {
		p.kill()
	}
}
