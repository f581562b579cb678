package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ordo/ordo/internal/testenv"
)

// A terminal is the keyboard and screen of a script.
type terminal struct {
	t      *testing.T
	master *os.File
	screen string
}

func (u *user) atTerminal(script string) *terminal {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(u.t, err)
	var number int
	raw, err := master.SyscallConn()
	must(u.t, err)
	must(u.t, raw.Control(func(fd uintptr) {
		if err = unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0); err == nil {
			number, err = unix.IoctlGetInt(int(fd), unix.TIOCGPTN)
		}
	}))
	must(u.t, err)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(u.t, err)
	defer slave.Close()

	cmd := exec.Command("sh", "-c", script, testenv.Command(u.t))
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = u.env, slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(u.t, cmd.Start())
	u.t.Cleanup(func() {
		master.Close()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	must(u.t, master.SetDeadline(time.Now().Add(time.Minute)))
	return &terminal{t: u.t, master: master}
}

// answer waits for text on the screen, and then types.
func (term *terminal) answer(text, keys string) {
	term.t.Helper()
	for buffer := make([]byte, 1024); !strings.Contains(term.screen, text); {
		n, err := term.master.Read(buffer)
		if term.screen += string(buffer[:n]); err != nil {
			term.t.Fatalf("waiting for %q: %v; the screen has %q", text, err, term.screen)
		}
	}
	fmt.Fprint(term.master, keys)
}

func TestLockAtATerminal(t *testing.T) {
	t.Parallel()
	const ctrlC, ctrlZ = "\x03", "\x1a"
	term := newUser(t).atTerminal(`
		"$0" lock fund -- sh -c 'echo name?; read a; echo "got $a"; read b; echo "then $b"; exec cat'
		echo "status $?"; read c; echo "the script got $c"`)
	term.answer("name?", "one\n")
	term.answer("got one", ctrlZ)
	term.answer("^Z", "two\n")
	term.answer("then two", ctrlC)
	term.answer("status 130", "three\n")
	term.answer("the script got three", "")
}
