// Package transfer_test runs the command's import, export, adopt and audit on real stores.
package transfer_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A site is a ledger, which a test reaches both as an application and through the command.
type site struct {
	*ordo.Client
	t     *testing.T
	flags []string
}

// newSite puts redis, unless it is nil, in front of the ledger.
func newSite(t *testing.T, redis *testenv.Redis) *site {
	path := filepath.Join(t.TempDir(), "ledger.db")
	ledger := must(embedded.OpenFile(t.Context(), path))
	t.Cleanup(func() { ledger.Close() })
	s, config := &site{t: t, flags: []string{"--ledger", "sqlite:" + path}}, ordo.Config{Ledger: ledger}
	if redis != nil {
		s.flags, config.Redis = append(s.flags, "--redis", redis.URL()), redis.Client()
	}
	s.Client = must(ordo.Open(t.Context(), config))
	t.Cleanup(func() { s.Close() })
	return s
}

func (s *site) configure(yaml string) {
	path := filepath.Join(s.t.TempDir(), "ordo.yaml")
	check(os.WriteFile(path, []byte(yaml), 0o600))
	s.flags = append(s.flags, "--config", path)
}

type result struct {
	t              *testing.T
	status         int
	stdout, stderr string
}

func (s *site) run(stdin string, args ...string) result {
	cmd := exec.Command(testenv.Command(s.t), slices.Concat(args, s.flags)...)
	var stdout, stderr bytes.Buffer
	cmd.Env = []string{"TMPDIR=" + s.t.TempDir(), "GORACE=" + os.Getenv("GORACE")}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return result{s.t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// want checks the exit status and parts of standard error, and returns standard output.
func (r result) want(status int, parts ...string) string {
	r.t.Helper()
	if r.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.stderr, part) }) {
		r.t.Fatalf("want status %d and %q, got status %d and:\n%s%s", status, parts, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
