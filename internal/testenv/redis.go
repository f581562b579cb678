package testenv

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis is a private Redis server.
type Redis struct {
	t        testing.TB
	server   *server
	password string
	tls      *tls.Config   // nil for plain TCP
	admin    *redis.Client // for arranging a Sentinel or a Cluster
}

// StartRedis starts a server with extra arguments, such as "--maxmemory",
// "2mb". It saves nothing by itself unless they say so, and allows DEBUG.
// Client and URL carry the password given with "--requirepass".
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	r := newRedis(t)
	r.configure(args...)
	r.Start()
	return r
}

func newRedis(t testing.TB) *Redis {
	t.Helper()
	program := needServer(t, "ORDO_TEST_REDIS_SERVER", "redis-server", "valkey-server")
	s, err := newServer(t)
	check(t, err)
	r := &Redis{t: t, server: s}
	s.argv, s.ready = []string{program}, r.ping
	return r
}

func (r *Redis) configure(args ...string) {
	r.t.Helper()
	s := r.server
	version, err := s.command(s.argv[0], "--version").Output()
	check(r.t, err)
	if !strings.Contains(string(version), " v=6.") { // 6 allows DEBUG, and refuses the setting
		s.argv = append(s.argv, "--enable-debug-command", "local")
	}
	s.argv = append(s.argv, "--bind", "127.0.0.1", "--port", r.port(), "--save", "", "--repl-diskless-sync-delay", "0")
	s.argv = append(s.argv, args...)
	if i := slices.Index(args, "--requirepass"); i >= 0 && i+1 < len(args) {
		r.password = args[i+1]
	}
	r.admin = r.Client()
}

// ping takes any answer but LOADING, a refusal included, to mean ready.
func (r *Redis) ping() error {
	conn, err := net.DialTimeout("tcp", r.Addr(), time.Second)
	if err != nil {
		return err
	}
	if r.tls != nil {
		conn = tls.Client(conn, r.tls)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if strings.HasPrefix(reply, "-LOADING") {
		return errors.New(reply)
	}
	return err
}

// running reports whether the server is neither killed nor frozen.
func (r *Redis) running() bool {
	p := r.server.latest()
	return !p.exited() && !p.frozen.Load()
}

// reports tells whether the reply to a command, such as INFO, contains a text.
func (r *Redis) reports(text string, command ...any) bool {
	reply, _ := r.admin.Do(context.Background(), command...).Text()
	return strings.Contains(reply, text)
}

func (r *Redis) isPrimary() bool { return r.reports("role:master", "INFO", "replication") }

// follows reports whether r is a replica of primary, and has its data.
func (r *Redis) follows(primary *Redis) bool {
	return r.reports("master_port:"+primary.port()+"\r\nmaster_link_status:up", "INFO", "replication")
}

func (r *Redis) do(command ...any) {
	r.t.Helper()
	if err := r.admin.Do(context.Background(), command...).Err(); err != nil {
		r.t.Fatalf("testenv: %v on %s: %v", command, r.Addr(), err)
	}
}

func addrs(servers []*Redis) []string {
	all := make([]string, len(servers))
	for i, r := range servers {
		all[i] = r.Addr()
	}
	return all
}

// everyRunning reports whether cond holds of each server that can answer.
func everyRunning(servers []*Redis, cond func(*Redis) bool) bool {
	return !slices.ContainsFunc(servers, func(r *Redis) bool { return r.running() && !cond(r) })
}

func (r *Redis) port() string { return strconv.Itoa(r.server.port) }

// Addr returns the server's host:port.
func (r *Redis) Addr() string { return r.server.addr() }

// URL returns the server's address as --redis takes it.
func (r *Redis) URL() string {
	u := url.URL{Scheme: "redis", Host: r.Addr()}
	if r.tls != nil {
		u.Scheme = "rediss"
	}
	if r.password != "" {
		u.User = url.UserPassword("", r.password)
	}
	return u.String()
}

// Client returns a new client with default options, closed when the test ends.
func (r *Redis) Client() *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: r.Addr(), Password: r.password, TLSConfig: r.tls})
	r.t.Cleanup(func() { c.Close() })
	return c
}

// Kill ends the server with SIGKILL.
func (r *Redis) Kill() { r.server.kill() }

// Start starts a killed server on the same port and directory, so it loads a
// snapshot if one was saved.
func (r *Redis) Start() {
	r.t.Helper()
	check(r.t, r.server.start())
}

// StartWith is Start with more arguments, for this run only.
func (r *Redis) StartWith(args ...string) {
	r.t.Helper()
	check(r.t, r.server.start(args...))
}

// Dir returns the directory of the server's snapshot and append-only files.
func (r *Redis) Dir() string { return r.server.dir }

// Follow makes r a replica, and returns once it has the primary's data.
func (r *Redis) Follow(primary *Redis) {
	r.t.Helper()
	r.do("REPLICAOF", "127.0.0.1", primary.port())
	r.AwaitSync(primary)
}

// AwaitSync waits until r is a replica of primary, and has its data.
func (r *Redis) AwaitSync(primary *Redis) {
	r.t.Helper()
	Eventually(r.t, "a replica to copy its primary", func() bool { return r.follows(primary) })
}

// Restart is Kill, then Start.
func (r *Redis) Restart() {
	r.t.Helper()
	r.Kill()
	r.Start()
}

// Freeze suspends the server. Its connections stay open.
func (r *Redis) Freeze() {
	r.t.Helper()
	check(r.t, r.server.latest().freeze())
}

// Thaw resumes a frozen server.
func (r *Redis) Thaw() {
	r.t.Helper()
	check(r.t, r.server.latest().thaw())
}
