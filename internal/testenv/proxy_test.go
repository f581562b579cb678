package testenv

import (
	"bufio"
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// A wire is one connection to Redis, with none of a client's retries.
type wire struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func dial(t *testing.T, addr string) wire {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return wire{t, conn, bufio.NewReader(conn)}
}

func (w wire) increment() {
	w.t.Helper()
	_, err := w.conn.Write([]byte("INCR n\r\n"))
	check(w.t, err)
}

func (w wire) reply(within time.Duration) (string, error) {
	check(w.t, w.conn.SetReadDeadline(time.Now().Add(within)))
	return w.replies.ReadString('\n')
}

func (w wire) want(reply string) {
	w.t.Helper()
	if got, err := w.reply(patience); got != reply+"\r\n" {
		w.t.Fatalf("reply = %q, %v; want %s", got, err, reply)
	}
}

func TestProxyDelaysBothWays(t *testing.T) {
	t.Parallel()
	p := StartProxy(t, StartRedis(t).Addr())
	const delay = 60 * time.Millisecond
	p.Delay(delay)
	w, start := dial(t, p.Addr()), time.Now()
	w.increment()
	w.increment()
	w.want(":1")
	if took := time.Since(start); took < 2*delay {
		t.Errorf("a round trip took %v; want at least %v", took, 2*delay)
	}
	w.want(":2")
}

func TestProxyBlackholeHoldsData(t *testing.T) {
	t.Parallel()
	p := StartProxy(t, StartRedis(t).Addr())
	w := dial(t, p.Addr())
	p.Blackhole(true)
	w.increment()
	if got, err := w.reply(100 * time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("reply = %q, %v; want silence", got, err)
	}
	p.Blackhole(false)
	w.want(":1")
}

func TestProxyResetMovesClientsToTheNewTarget(t *testing.T) {
	t.Parallel()
	p := StartProxy(t, StartRedis(t).Addr())
	w := dial(t, p.Addr())
	w.increment()
	w.want(":1")
	p.SetTarget(StartRedis(t).Addr())
	w.increment()
	w.want(":2")
	p.Reset()
	if got, err := w.reply(patience); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("reply = %q, %v; want a closed connection", got, err)
	}
	w = dial(t, p.Addr())
	w.increment()
	w.want(":1")
}

func TestProxyLosesReplies(t *testing.T) {
	t.Parallel()
	p := StartProxy(t, StartRedis(t).Addr())
	c := redis.NewClient(&redis.Options{Addr: p.Addr()})
	defer c.Close()
	p.LoseReplies(2)
	if n, err := c.Incr(t.Context(), "n").Result(); n != 3 {
		t.Errorf("INCR = %d, %v; want 3, from two lost replies and a third try", n, err)
	}
}
