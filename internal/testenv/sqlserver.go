package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the "mysql" driver
	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
)

// Postgres returns a new database on the test binary's PostgreSQL server,
// which has the default, durable settings.
func Postgres(t testing.TB) *Database {
	t.Helper()
	return postgres.onSharedServer(t)
}

// MySQL returns a new database on the test binary's MariaDB or MySQL server,
// which has the default, durable settings.
func MySQL(t testing.TB) *Database {
	t.Helper()
	return mysql.onSharedServer(t)
}

// StartPostgres is [Postgres] on a server that the test may kill.
func StartPostgres(t testing.TB) *Database {
	t.Helper()
	return postgres.onPrivateServer(t)
}

// StartMySQL is [MySQL] on a server that the test may kill.
func StartMySQL(t testing.TB) *Database {
	t.Helper()
	return mysql.onPrivateServer(t)
}

// An engine is a kind of SQL server.
type engine struct {
	find     func(testing.TB) string               // the server program
	install  func(s *server, program string) error // makes the data directory and sets s.argv
	describe func(addr, name string) *Database
	system   string // a database that always exists

	once      sync.Once
	shared    *server
	sharedErr error
	databases atomic.Int64
}

func (e *engine) onSharedServer(t testing.TB) *Database {
	t.Helper()
	needMain(t)
	program := e.find(t)
	e.once.Do(func() { e.shared, e.sharedErr = e.start(&shared, program) })
	check(t, e.sharedErr)
	return e.create(t, e.shared)
}

func (e *engine) onPrivateServer(t testing.TB) *Database {
	t.Helper()
	s, err := e.start(t, e.find(t))
	check(t, err)
	db := e.create(t, s)
	db.private = s
	return db
}

func (e *engine) start(o owner, program string) (*server, error) {
	s, err := newServer(o)
	if err != nil {
		return nil, err
	}
	if err := e.install(s, program); err != nil {
		return nil, err
	}
	s.ready = func() error { return e.describe(s.addr(), e.system).exec("SELECT 1") }
	return s, s.start()
}

func (e *engine) create(t testing.TB, s *server) *Database {
	t.Helper()
	name := fmt.Sprint("test", e.databases.Add(1))
	check(t, e.describe(s.addr(), e.system).exec("CREATE DATABASE "+name))
	db := e.describe(s.addr(), name)
	db.t = t
	return db
}

var postgres = &engine{
	system:  "postgres",
	install: installPostgres,
	find: func(t testing.TB) string {
		t.Helper()
		debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
		slices.Reverse(debian) // newest first
		return needAny(t, append([]string{"postgres"}, debian...)...)
	},
	describe: func(addr, name string) *Database {
		url := "postgres://postgres@" + addr + "/" + name + "?sslmode=disable"
		return &Database{Kind: "postgres", Driver: "pgx", DSN: url, URL: url, Addr: addr}
	},
}

func installPostgres(s *server, program string) error {
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		if err := s.giveTo("nobody"); err != nil {
			return err
		}
	}
	// SIGQUIT is a crash of every backend, with recovery at the next start.
	// SIGKILL would end only their parent, and leak the shared memory.
	s.fatal = syscall.SIGQUIT
	s.argv = []string{
		program, "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port),
		"-c", "unix_socket_directories=", "-c", "max_connections=500",
	}
	return run(s.command(filepath.Join(filepath.Dir(program), "initdb"),
		"-D", "data", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
}

// giveTo makes the server run as another user.
func (s *server) giveTo(name string) error {
	u, err := user.Lookup(name)
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(u.Uid) // decimal on every Unix
	gid, _ := strconv.Atoi(u.Gid)
	s.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.dir, uid, gid)
}

var mysql = &engine{
	system:  "mysql",
	install: installMySQL,
	find: func(t testing.TB) string {
		t.Helper()
		return needServer(t, "ORDO_TEST_MYSQLD", "mariadbd", "/usr/sbin/mariadbd", "mysqld", "/usr/sbin/mysqld")
	},
	describe: func(addr, name string) *Database {
		return &Database{
			Kind:   "mysql",
			Driver: "mysql",
			DSN:    "root@tcp(" + addr + ")/" + name,
			URL:    "mysql://root@" + addr + "/" + name,
			Addr:   addr,
		}
	},
}

func installMySQL(s *server, program string) error {
	version, err := s.command(program, "--version").Output()
	if err != nil {
		return fmt.Errorf("%s --version: %w", program, err)
	}
	// A starting server empties its tmpdir, so each needs its own.
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir}
	serve := []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--socket=" + filepath.Join(s.dir, "socket"),
		"--max-connections=500", "--character-set-server=utf8mb4",
	}
	if os.Geteuid() == 0 {
		serve = append(serve, "--user=root")
	}
	installer, install := program, []string{"--initialize-insecure"}
	if bytes.Contains(version, []byte("MariaDB")) {
		options = append(options, "--innodb-log-file-size=16M")
		installer = filepath.Join(filepath.Dir(program), "..", "bin", "mariadb-install-db")
		install = []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0"}
	} else {
		options = append(options, "--innodb-redo-log-capacity=16M", "--performance-schema=off")
		serve = append(serve, "--mysqlx=off")
	}
	s.argv = slices.Concat([]string{program}, options, serve)
	return run(s.command(installer, slices.Concat(options, install)...))
}
