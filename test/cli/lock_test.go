//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

const (
	statusBusy = 75
	statusLost = 76
)

// hold returns once a command holds the lock. It lets go when its input is closed.
func (u *user) hold(line string) *testenv.Child {
	holder := u.start(line+" -- sh -c", "echo held; cat")
	holder.Line()
	return holder
}

func (u *user) exits(want int, line string, more ...string) result {
	u.t.Helper()
	r := u.run(line, more...)
	if r.status != want {
		u.t.Fatalf("ordo %s %q: %+v; want status %d", line, more, r, want)
	}
	return r
}

func ends(t *testing.T, child *testenv.Child, want int) {
	t.Helper()
	if got := statusOf(child.Wait()); got != want {
		t.Fatalf("the status is %d, want %d: %s", got, want, child.Stderr())
	}
}

func TestLockPassesStreamsAndStatus(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	child := u.start("lock fund 77 -- sh -c", `read line; echo "out $line $1"; echo err >&2; exit 3`, "sh", "--wait $HOME")
	child.Send("in")
	if ends(t, child, 3); child.Line() != "out in --wait $HOME" || child.Stderr() != "err\n" {
		t.Errorf("%q", child.Stderr())
	}
	u.exits(128+9, "lock fund -- sh -c", "kill -9 $$")
	u.exits(127, "lock fund -- no-such-program")
	u.exits(126, "lock fund --", u.write("not-a-program", ""))
	for _, line := range []string{"lock fund true", "lock -- true", "lock fund --", "lock fund --wait 3 -- true", "lock fund --lease 1ms -- true"} {
		u.exits(125, line)
	}

	first, _ := strconv.ParseInt(u.ok("lock fund 77 -- printenv ORDO_TOKEN"), 10, 64)
	var token, of77, of5 int64
	_, err := fmt.Sscan(u.ok("lock fund 77 5 -- sh -c", "echo $ORDO_TOKEN $ORDO_TOKENS"), &token, &of77, &of5)
	if err != nil || first <= 0 || token <= first || of77 != token {
		t.Errorf("tokens: %d, then %d and [%d %d]; %v", first, token, of77, of5, err)
	}
}

func TestLockExcludes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	count := u.write("count", "0")
	children := make([]*testenv.Child, 8)
	for i := range children {
		children[i] = u.start("lock fund 77 --wait forever -- sh -c", `n=$(cat count); sleep 0.02; echo $((n+1)) >count`)
	}
	for _, child := range children {
		ends(t, child, 0)
	}
	if got, _ := os.ReadFile(count); string(got) != "8\n" {
		t.Errorf("the count is %q", got)
	}
}

func TestLockKinds(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.hold("lock fund 1 2 --tenant acme")
	contains(t, u.exits(statusBusy, "lock fund 2 --tenant acme --wait 0 -- true").stderr, "held by process")
	u.exits(statusBusy, "lock fund 3 1 --tenant acme --wait 50ms -- true")
	u.ok("lock fund 3 --tenant acme --wait 0 -- true")
	u.ok("lock fund 2 --tenant other --wait 0 -- true")

	u.hold("lock report --shared")
	u.ok("lock report --shared --wait 0 -- true")
	u.exits(statusBusy, "lock report --wait 0 -- true")

	u.hold("lock pool --permits 2")
	u.hold("lock pool --permits 2")
	u.exits(statusBusy, "lock pool --permits 2 --wait 0 -- true")

	u.prints("ran", "lock job --tick 2020-02-28T03:00:00Z -- echo ran")
	u.prints("", "lock job --tick 2020-02-28T11:00:00+08:00 -- echo ran")
	u.prints("ran", "lock job --once -- echo ran")
	u.prints("", "lock job --tick 2020-02-29 -- echo ran")

	u.exits(statusLost, "lock slow --max-hold 100ms -- sleep 600")
}

func TestLockPassesSignals(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	child := u.start("lock fund -- sh -c", `trap 'echo usr1' USR1; trap 'exit 9' TERM; echo held; while :; do sleep 1 & wait; done`)
	child.Line()
	child.Signal(syscall.SIGUSR1)
	if line := child.Line(); line != "usr1" {
		t.Fatal(line)
	}

	waiter := u.start("lock fund --wait forever -- echo ran")
	testenv.Eventually(t, "a waiter", func() bool { return len(u.objects("locks fund")) == 2 })
	waiter.Signal(syscall.SIGTERM)
	ends(t, waiter, 128+int(syscall.SIGTERM))

	child.Signal(syscall.SIGTERM)
	ends(t, child, 9)
	if left, ran := u.ok("locks"), waiter.Lines(); left != "" || len(ran) > 0 {
		t.Errorf("left behind: %q; the waiter printed %q", left, ran)
	}
}

// stubborn ignores TERM in a grandchild, which keeps adding to a file.
const stubborn = `(trap 'echo >termed' TERM; echo held; while :; do echo >>beats; sleep 0.01; done) & wait`

// quiet fails if the file still grows.
const quiet = `a=$(wc -c <beats); sleep 0.3; test "$a" = "$(wc -c <beats)"`

func TestALostLockEndsTheGroupBeforeARivalEnters(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	proxy := testenv.StartProxy(t, server.Addr())
	u := newUser(t, "ORDO_REDIS="+server.URL())
	holder := u.start("lock fund --lease 5s --redis redis://"+proxy.Addr()+" -- sh -c", stubborn)
	holder.Line()
	rival := u.start("lock fund --wait forever -- sh -c", quiet)
	proxy.Blackhole(true)

	ends(t, rival, 0)
	ends(t, holder, statusLost)
	if _, err := os.Stat(filepath.Join(u.home, "termed")); err != nil {
		t.Error("KILL came without TERM")
	}
}

func TestLocksAndBreak(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.refused("nobody holds", "break fund 77")
	holder := u.start("lock fund 77 --lease 3s -- sh -c", "echo $PPID $ORDO_TOKEN; cat")
	said := holder.Line()
	if row := u.objects("locks")[0]; fmt.Sprintf("%.0f %s", row["pid"], row["token"]) != said || row["key"] != "77" || row["state"] != "holds" {
		t.Errorf("%v, and the holder said %q", row, said)
	}
	u.prints("", "break fund 77")
	ends(t, holder, statusLost)
	u.ok("lock fund 77 --wait 30s -- true")
}

func TestAKilledOrdoTakesTheGroupWithIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	holder := u.start("lock fund --lease 2s -- sh -c", strings.Replace(stubborn, "echo held", "sleep 0.1; echo held", 1))
	holder.Line()
	time.Sleep(100 * time.Millisecond)
	holder.Signal(syscall.SIGKILL)
	u.ok("lock fund --wait 30s -- sh -c", quiet)
}
