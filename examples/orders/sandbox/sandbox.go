// Package sandbox runs a private MariaDB and Redis, so that the example needs
// no set-up. They listen only on sockets in a temporary directory.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"time"
)

// Servers are a MariaDB with an empty database, and a Redis.
type Servers struct {
	DSN, RedisURL string

	dir   string
	stops []func()
}

// Start returns once both servers listen. If one is not installed, the error is [exec.ErrNotFound].
func Start(ctx context.Context) (*Servers, error) {
	dir, err := os.MkdirTemp("", "orders-")
	if err != nil {
		return nil, err
	}
	s := &Servers{dir: dir}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("starting private servers, from the packages redis-server and mariadb-server: %w", err)
	}
	return s, nil
}

func (s *Servers) start(ctx context.Context) error {
	redisSocket, sqlSocket := filepath.Join(s.dir, "redis"), filepath.Join(s.dir, "mariadb")
	s.RedisURL, s.DSN = "unix://"+redisSocket, "root@unix("+sqlSocket+")/test"
	if err := s.serve(ctx, redisSocket, "redis-server", "--port", "0", "--unixsocket", redisSocket, "--save", "", "--dir", s.dir); err != nil {
		return err
	}

	me, err := user.Current()
	if err != nil {
		return err
	}
	options := []string{"--no-defaults", "--user=" + me.Username, "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir, "--innodb-log-file-size=16M"}
	install := exec.Command("mariadb-install-db", append(options, "--auth-root-authentication-method=normal", "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0")...)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	mariadbd, err := exec.LookPath("mariadbd")
	if err != nil {
		mariadbd = "/usr/sbin/mariadbd" // on Debian, only root has it on the PATH
	}
	return s.serve(ctx, sqlSocket, mariadbd, append(options, "--skip-networking", "--socket="+sqlSocket, "--character-set-server=utf8mb4")...)
}

func (s *Servers) serve(ctx context.Context, socket, program string, args ...string) error {
	life, kill := context.WithCancel(context.Background())
	var output []byte
	var failure error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		output, failure = exec.CommandContext(life, program, args...).CombinedOutput()
	}()
	s.stops = append(s.stops, func() { kill(); <-ended })
	for {
		if conn, err := net.Dial("unix", socket); err == nil {
			return conn.Close()
		}
		select {
		case <-ended:
			return fmt.Errorf("%s ended: %w\n%s", program, failure, output)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop ends the servers, and removes their data.
func (s *Servers) Stop() {
	for _, stop := range s.stops {
		stop()
	}
	_ = os.RemoveAll(s.dir)
}
