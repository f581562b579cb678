// Package testenv runs real servers and child processes for tests and
// benchmarks, and breaks them on request.
//
// Every server is private, listens on loopback, and stops when its test ends.
// On Linux it also dies with a test binary that is killed. A package that uses
// [Postgres], [MySQL], [EachDatabase], [Command] or a [Role] must call [Main].
//
// A missing program skips the test. The environment can change that, and the
// choice of servers:
//
//	ORDO_TEST_REQUIRE=1     fail instead of skipping
//	ORDO_TEST_REDIS_SERVER  the redis-server or valkey-server to run
//	ORDO_TEST_MYSQLD        the mariadbd or mysqld to run
package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. It is long because a busy machine is no failure.
const patience = 60 * time.Second

// Main runs the tests and then stops the servers that they shared. In a
// process started by [Role.Start] it plays that role instead.
//
//	func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }
func Main(m *testing.M) int {
	if name := os.Getenv(roleVariable); name != "" {
		return play(name)
	}
	shared.open = true
	defer shared.close()
	return m.Run()
}

// An owner releases resources when it ends: a test, or the whole test binary.
type owner interface{ Cleanup(func()) }

// shared owns what outlives a single test.
var shared binaryOwner

type binaryOwner struct {
	open     bool // Main is running, and will call close
	mu       sync.Mutex
	cleanups []func()
}

func (b *binaryOwner) Cleanup(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, f)
}

func (b *binaryOwner) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range slices.Backward(b.cleanups) {
		f()
	}
}

func needMain(t testing.TB) {
	t.Helper()
	if !shared.open {
		t.Fatal("testenv: add func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) } to this package")
	}
}

// Eventually waits for cond to hold, and fails the test after a minute.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	if !poll(cond) {
		t.Fatalf("gave up after %v waiting for: %s", patience, what)
	}
}

func poll(cond func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Need returns the path of a program. Without it the test is skipped, or
// fails if ORDO_TEST_REQUIRE is 1.
func Need(t testing.TB, program string) string {
	t.Helper()
	return needAny(t, program)
}

// needAny is Need for the first of several names or paths that exists.
func needAny(t testing.TB, candidates ...string) string {
	t.Helper()
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	missing := strings.Join(candidates, " or ") + " is not installed; scripts/test installs what the tests need"
	if os.Getenv("ORDO_TEST_REQUIRE") == "1" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// needServer is needAny unless the variable names a program. That one must
// exist: a typing mistake should not pass as a run of skipped tests.
func needServer(t testing.TB, variable string, candidates ...string) string {
	t.Helper()
	chosen := os.Getenv(variable)
	if chosen == "" {
		return needAny(t, candidates...)
	}
	path, err := exec.LookPath(chosen)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return path
}

// Command builds cmd/ordo, once for the test binary, and returns its path.
func Command(t testing.TB) string {
	t.Helper()
	needMain(t)
	path, err := buildCommand()
	check(t, err)
	return path
}

// packageDir is read before any test can change directory.
var packageDir, _ = os.Getwd()

var buildCommand = sync.OnceValues(func() (string, error) {
	// Build inside Ordo's own module, which the caller's may only depend on.
	list := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ordo/ordo")
	list.Dir = packageDir
	root, listErr := list.Output()
	dir, dirErr := tempDir(&shared)
	if err := cmp.Or(listErr, dirErr); err != nil {
		return "", fmt.Errorf("preparing to build cmd/ordo: %w", err)
	}
	path := filepath.Join(dir, "ordo")
	return path, run(exec.Command("go", "build", "-C", strings.TrimSpace(string(root)), "-o", path, "./cmd/ordo"))
})

// tempDir differs from t.TempDir in that its path is short enough for a Unix
// socket, and it can be given to another user.
func tempDir(o owner) (string, error) {
	dir, err := os.MkdirTemp("", "ordo-test-")
	if err == nil {
		o.Cleanup(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("testenv: %v", err)
	}
}
