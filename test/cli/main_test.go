//go:build unix

// Package cli_test runs the ordo command as its users do.
package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A user runs the command with a home directory of their own.
type user struct {
	t    *testing.T
	home string
	env  []string
}

// newUser takes variables such as "ORDO_REDIS=...".
func newUser(t *testing.T, variables ...string) *user {
	home := t.TempDir()
	return &user{t, home, append([]string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), "TZ=UTC"}, variables...)}
}

func (u *user) with(variables ...string) *user {
	return &user{u.t, u.home, slices.Concat(u.env, variables)}
}

// command splits line at spaces, and adds the other arguments as they are.
func (u *user) command(line string, more ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Command(u.t), append(strings.Fields(line), more...)...)
	cmd.Env, cmd.Dir = u.env, u.home
	return cmd
}

func (u *user) start(line string, more ...string) *testenv.Child {
	return testenv.Spawn(u.t, u.command(line, more...))
}

type result struct {
	stdout, stderr string
	status         int
}

func (u *user) run(line string, more ...string) result {
	var stdout, stderr bytes.Buffer
	cmd := u.command(line, more...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status := statusOf(cmd.Run())
	return result{stdout.String(), stderr.String(), status}
}

func statusOf(err error) int {
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// ok returns the output of a command that must succeed.
func (u *user) ok(line string, more ...string) string {
	u.t.Helper()
	r := u.run(line, more...)
	if r.status != 0 {
		u.t.Fatalf("ordo %s %q: %+v", line, more, r)
	}
	return strings.TrimSuffix(r.stdout, "\n")
}

func (u *user) prints(want, line string, more ...string) {
	u.t.Helper()
	if got := u.ok(line, more...); got != want {
		u.t.Fatalf("ordo %s %q printed %q, want %q", line, more, got, want)
	}
}

// refused checks that a command fails, prints no result, and says why.
func (u *user) refused(why, line string, more ...string) result {
	u.t.Helper()
	r := u.run(line, more...)
	if r.status == 0 || r.stdout != "" || !strings.Contains(r.stderr, why) {
		u.t.Fatalf("ordo %s %q: %+v; want a refusal with %q", line, more, r, why)
	}
	return r
}

type object = map[string]any

func (u *user) objects(line string) []object {
	u.t.Helper()
	return decode(u.t, u.ok(line+" --json"))
}

func decode(t *testing.T, lines string) (objects []object) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var o object
		if err := json.Unmarshal([]byte(line), &o); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		objects = append(objects, o)
	}
	return objects
}

func (u *user) write(name, text string) string {
	u.t.Helper()
	path := filepath.Join(u.home, name)
	must(u.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
