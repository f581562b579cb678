package testenv

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const (
	roleVariable = "ORDO_TEST_ROLE"
	argsVariable = "ORDO_TEST_ROLE_ARGS"
)

// roles is written only while packages initialize.
var roles = map[string]func(args []byte) error{}

// A Role is a function that the test binary can run in a process of its own.
// Its arguments travel as JSON.
type Role[Args any] struct{ name string }

// NewRole registers a role. Assign it to a package variable, so that the child
// knows it too. The function talks to the test over os.Stdin and os.Stdout; an
// error makes the child exit with status 1.
func NewRole[Args any](name string, main func(Args) error) Role[Args] {
	if roles[name] != nil {
		panic("testenv: two roles are named " + name)
	}
	roles[name] = func(encoded []byte) error {
		var args Args
		if err := json.Unmarshal(encoded, &args); err != nil {
			return err
		}
		return main(args)
	}
	return Role[Args]{name}
}

// Start runs the role in a new process.
func (r Role[Args]) Start(t testing.TB, args Args) *Child {
	t.Helper()
	needMain(t)
	encoded, err := json.Marshal(args)
	check(t, err)
	self, err := os.Executable()
	check(t, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), roleVariable+"="+r.name, argsVariable+"="+string(encoded),
		"GORACE=atexit_sleep_ms=0 halt_on_error=1")
	return Spawn(t, cmd)
}

func play(name string) int {
	err := fmt.Errorf("no such role: call NewRole(%q, ...) in a package variable", name)
	if role := roles[name]; role != nil {
		err = role([]byte(os.Getenv(argsVariable)))
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		return 1
	}
	return 0
}

// Child is a process that is killed when its test ends. Its output is kept in
// memory, so it never blocks on a test that is not reading.
type Child struct {
	t              testing.TB
	process        *process
	stdin          io.WriteCloser
	stdout, stderr output
}

// Spawn starts any command as a Child, taking over its standard streams.
func Spawn(t testing.TB, cmd *exec.Cmd) *Child {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	check(t, err)
	c := &Child{t: t, stdin: stdin}
	cmd.Stdout, cmd.Stderr = &c.stdout, &c.stderr
	cmd.WaitDelay = 5 * time.Second // a grandchild may keep the pipes open
	c.process, err = startProcess(cmd, syscall.SIGKILL)
	check(t, err)
	t.Cleanup(func() {
		c.Kill()
		if stderr := c.Stderr(); t.Failed() && stderr != "" {
			t.Logf("standard error of process %d:\n%s", cmd.Process.Pid, stderr)
		}
	})
	return c
}

// Line waits for the next line of standard output, and fails the test if the
// child ends without one.
func (c *Child) Line() string {
	c.t.Helper()
	var line string
	var ok bool
	Eventually(c.t, "a line from the child", func() bool {
		exited := c.process.exited() // first, or its last line could be missed
		line, ok = c.stdout.takeLine()
		return ok || exited
	})
	if !ok {
		c.t.Fatalf("testenv: the child ended (%v) without another line", c.process.cmd.ProcessState)
	}
	return line
}

// Lines returns, without waiting, the complete lines not yet read. After Wait
// or Kill that is all of them.
func (c *Child) Lines() []string {
	var lines []string
	for line, ok := c.stdout.takeLine(); ok; line, ok = c.stdout.takeLine() {
		lines = append(lines, line)
	}
	return lines
}

// Stderr returns the standard error so far.
func (c *Child) Stderr() string { return c.stderr.String() }

// Send writes a line to standard input.
func (c *Child) Send(line string) {
	c.t.Helper()
	_, err := fmt.Fprintln(c.stdin, line)
	check(c.t, err)
}

// CloseStdin ends standard input.
func (c *Child) CloseStdin() { c.stdin.Close() }

// Signal sends a signal.
func (c *Child) Signal(sig os.Signal) {
	c.t.Helper()
	check(c.t, c.process.cmd.Process.Signal(sig))
}

// Kill ends the child with SIGKILL, and waits until it has gone.
func (c *Child) Kill() { c.process.kill() }

// Freeze suspends the child, as a long pause of its machine would.
func (c *Child) Freeze() {
	c.t.Helper()
	check(c.t, c.process.freeze())
}

// Thaw resumes a frozen child.
func (c *Child) Thaw() {
	c.t.Helper()
	check(c.t, c.process.thaw())
}

// Wait waits for the child to end, and returns what [exec.Cmd.Wait] did.
func (c *Child) Wait() error {
	c.t.Helper()
	Eventually(c.t, "the child to end", c.process.exited)
	return c.process.err
}
