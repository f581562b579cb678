package ordo

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/lock"
	"github.com/ordo/ordo/internal/redisx"
)

// A Ledger is the durable store behind Redis. Packages sqlledger, redisledger and embedded open one.
type Ledger = ledger.Ledger

// Config says where a [Client] keeps its state. It needs Redis, a Ledger or both.
// The caller owns their connections, and closes them after the client.
type Config struct {
	// Redis is a single-server, Sentinel or Cluster client. Without it, numbers
	// come straight from the ledger, and locks need a SQLite ledger.
	Redis redis.UniversalClient
	// Ledger is needed for numbers. Locks on Redis work without it.
	Ledger Ledger
	// Namespace keeps applications apart on one Redis and one ledger. The default is "default".
	Namespace string

	// Tenant reads the application's own tenant from a context. [WithTenant] takes precedence.
	Tenant func(context.Context) string
	// IdleTime is how long an unused counter stays in Redis. The default is ten minutes.
	IdleTime time.Duration
	// IdempotencyTime is how long an idempotency key is remembered. The default is 24 hours.
	IdempotencyTime time.Duration

	// Logger hears of lost data and of trouble in the background. The default is [slog.Default].
	Logger *slog.Logger
	// Observe is called for each [Event], from many goroutines. It must not block.
	Observe func(Event)

	// Rebind accepts what Open would refuse: a namespace that gains or loses its Redis, or a
	// Redis that has served another ledger. Stop the namespace's other processes first.
	// One Redis may replace another without it, since the ledger does not tell them apart.
	Rebind bool
	// AcceptUnnoticedFailover allows locks on a Redis that hides its replication id
	// from scripts. After a failover there, only the fence keeps two holders apart.
	AcceptUnnoticedFailover bool
}

func (c Config) withDefaults() Config {
	c.Namespace = cmp.Or(c.Namespace, "default")
	c.IdleTime = cmp.Or(c.IdleTime, 10*time.Minute)
	c.IdempotencyTime = cmp.Or(c.IdempotencyTime, 24*time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c Config) validate() error {
	switch {
	case c.Redis == nil && c.Ledger == nil:
		return errs.Invalid("the config has neither Redis nor a ledger; package embedded needs no server")
	case c.IdleTime < 0 || c.IdempotencyTime < 0:
		return errs.Invalid("IdleTime and IdempotencyTime cannot be negative")
	}
	return key.Check("namespace", c.Namespace, key.MaxNamespace)
}

// A Client declares sequences, serials and locks. It and they are safe for concurrent use.
type Client struct {
	config   Config
	redis    *redisx.Conn    // nil without Redis
	ledger   *ledger.Store   // nil without a ledger
	counters *counter.Engine // nil without a ledger
	locks    *lock.Engine
	prefix   string // of the namespace's keys in SQL

	closeOnce sync.Once
}

// Open connects a client, and checks that its stores are the ones that the namespace uses.
func Open(ctx context.Context, config Config) (*Client, error) {
	c := &Client{config: config.withDefaults()}
	if err := c.config.validate(); err != nil {
		return nil, err
	}
	if err := c.open(ctx); err != nil {
		if c.ledger != nil {
			c.ledger.Abort() // it may be what ctx gave up on
		}
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Client) open(ctx context.Context) (err error) {
	if c.config.Redis != nil {
		if c.redis, err = redisx.New(c.config.Redis, c.config.Namespace); err != nil {
			return err
		}
	}
	if c.config.Ledger != nil {
		c.prefix = key.Join(c.config.Namespace, "")
		c.ledger = ledger.NewStore(c.config.Ledger, c.prefix)
		c.counters, err = counter.Open(ctx, counter.Config{
			Ledger: c.ledger, Redis: c.redis, IdleTime: c.config.IdleTime, Rebind: c.config.Rebind,
			Logger: c.config.Logger, Observer: counterObserver{c},
		})
		if err != nil {
			return err
		}
	}
	c.locks = c.newLockEngine()
	return nil
}

// Close releases the locks that are still held and finishes the work under way.
func (c *Client) Close() error {
	c.closeOnce.Do(func() {
		if c.locks != nil {
			c.locks.Close()
		}
		if c.counters != nil {
			c.counters.Close()
		}
		if c.ledger != nil {
			c.ledger.Close()
		}
	})
	return nil
}

func (c *Client) observe(event Event) {
	if c.config.Observe != nil {
		c.config.Observe(event)
	}
}
