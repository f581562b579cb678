package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

// checkDeadlines cuts the ledger off, and expects calls to end soon after their contexts.
func checkDeadlines(t *testing.T, l ledger.Ledger, proxy *testenv.Proxy) {
	proxy.Blackhole(true)
	defer proxy.Blackhole(false)
	for name, call := range map[string]func(context.Context) error{
		"Open": func(ctx context.Context) error { _, err := ordo.Open(ctx, ordo.Config{Ledger: l}); return err },
		"Scan": func(ctx context.Context) error { _, err := l.Scan(ctx, "", "", 1); return err },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		began := time.Now()
		err := call(ctx)
		cancel()
		if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took > 1800*time.Millisecond {
			t.Errorf("%s returned %v after %v", name, err, took)
		}
	}
}

func TestASilentRedisLedgerKeepsDeadlines(t *testing.T) {
	t.Parallel()
	proxy := testenv.StartProxy(t, durableRedis(t).Addr())
	client := redis.NewClient(&redis.Options{Addr: proxy.Addr()})
	defer client.Close()
	checkDeadlines(t, createRedis(t, client), proxy)
}

func TestASilentSQLLedgerKeepsDeadlines(t *testing.T) {
	t.Parallel()
	for kind, create := range map[string]func(testing.TB) *testenv.Database{"postgres": testenv.Postgres, "mysql": testenv.MySQL} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			db := create(t)
			proxy := testenv.StartProxy(t, db.Addr)
			pool, err := sql.Open(db.Driver, strings.Replace(db.DSN, db.Addr, proxy.Addr(), 1))
			check(t, err)
			defer pool.Close()
			l, err := sqlledger.Open(t.Context(), pool, dialects[kind])
			check(t, err)
			checkDeadlines(t, l, proxy)
		})
	}
}
