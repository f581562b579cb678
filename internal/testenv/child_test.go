package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

var echo = NewRole("echo", func(prefix string) error {
	input := bufio.NewScanner(os.Stdin)
	for input.Scan() {
		fmt.Println(prefix + input.Text())
	}
	return errors.Join(input.Err(), errors.New("out of input"))
})

func TestChild(t *testing.T) {
	t.Parallel()
	c := echo.Start(t, "> ")
	c.Send("one")
	if got := c.Line(); got != "> one" {
		t.Errorf("Line() = %q", got)
	}
	c.Freeze()
	c.Send("two")
	time.Sleep(100 * time.Millisecond)
	if got := c.Lines(); got != nil {
		t.Errorf("a frozen child wrote %q", got)
	}
	c.Thaw()
	c.CloseStdin()
	if err := c.Wait(); err == nil || !strings.Contains(c.Stderr(), "out of input") {
		t.Errorf("Wait() = %v with standard error %q; want the role's error", err, c.Stderr())
	}
	if got := c.Lines(); !slices.Equal(got, []string{"> two"}) {
		t.Errorf("Lines() = %q", got)
	}
}

// host starts a database server in a directory and prints its address.
var host = NewRole("host", func(args struct{ Program, Dir string }) error {
	if err := os.Setenv("TMPDIR", args.Dir); err != nil {
		return err
	}
	s, err := postgres.start(&shared, args.Program)
	if err != nil {
		return err
	}
	fmt.Println(s.addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
})

// PostgreSQL is the hard case: a change of user can cancel the death signal.
func TestServerDiesWithAKilledTestBinary(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux signals a parent's death")
	}
	t.Parallel()
	dir := mustTempDir(t)
	check(t, os.Chmod(dir, 0o755))
	c := host.Start(t, struct{ Program, Dir string }{postgres.find(t), dir})
	addr := c.Line()
	dial(t, addr).conn.Close()
	c.Kill()
	Eventually(t, "the server to stop listening", func() bool {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
}
