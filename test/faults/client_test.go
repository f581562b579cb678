package faults

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
	"github.com/ordo/ordo/test/faults/history"
)

const (
	// Every name has braces in a place where they would break a Cluster hash tag.
	namespace = "}faults{"
	// idleTime is short, so that counters are handed back all the time.
	idleTime = time.Second
	// lightLoad is the number of hot callers in the short pass.
	lightLoad = 3
)

// settings are what a client process starts with.
type settings struct {
	Number, Callers  int
	Log              string
	Epoch            history.Instant
	Redis            endpoint
	Ledger, Business database
	Orders           orders
}

type endpoint struct {
	Addrs   []string
	Master  string
	Cluster bool
}

type database struct{ Driver, DSN string }

func (d database) dialect() sqlledger.Dialect {
	if d.Driver == "mysql" {
		return sqlledger.MySQL
	}
	return sqlledger.Postgres
}

// orders steer a running client. They arrive on standard input, whose end stops it.
type orders struct {
	Round  int
	Linger bool          // whoever holds the busy fund keeps it
	Skew   time.Duration // of the clock that dates serials
	Trap   *trap
}

type client struct {
	settings
	log     *history.Log
	orders  atomic.Pointer[orders]
	redis   redis.UniversalClient
	ordo    *ordo.Client
	life    context.Context
	workers sync.WaitGroup
}

var clientRole = testenv.NewRole("client", func(s settings) (err error) {
	c := &client{settings: s}
	c.orders.Store(&s.Orders)
	if s.Callers <= lightLoad {
		runtime.GOMAXPROCS(1) // a second thread would spend more on waking than on work
	}
	if c.log, err = history.OpenLog(s.Log); err != nil {
		return err
	}
	if err := c.open(context.Background()); err != nil {
		return err
	}
	var stop context.CancelFunc
	c.life, stop = context.WithCancel(context.Background())
	defer stop()
	if err := c.startNumbers(); err != nil {
		return err
	}
	if err := c.startTransfers(); err != nil {
		return err
	}
	for input := json.NewDecoder(os.Stdin); ; {
		next := new(orders)
		if err := input.Decode(next); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		c.orders.Store(next)
	}
	stop()
	c.workers.Wait()
	// Ordo mends a ceiling that is below its window, so one that was wrongly lowered may show only here.
	if restored := c.ordo.Status(context.Background()).Restored; !restored.IsZero() {
		return fmt.Errorf("at %v Ordo took the ledger for one that was restored from a backup", restored)
	}
	return c.ordo.Close()
})

// open leaves go-redis at its defaults, as most applications do.
func (c *client) open(ctx context.Context) error {
	connect.LogRedisTo(slog.Default())
	c.redis = redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs: c.Redis.Addrs, MasterName: c.Redis.Master, IsClusterMode: c.Redis.Cluster, Dialer: c.dial,
	})
	db, err := sql.Open(c.Ledger.Driver, c.Ledger.DSN)
	if err != nil {
		return err
	}
	store, err := sqlledger.Open(ctx, db, c.Ledger.dialect())
	if err != nil {
		return err
	}
	c.ordo, err = ordo.Open(ctx, ordo.Config{
		Redis: c.redis, Ledger: &watchedLedger{Ledger: store, client: c}, Namespace: namespace, IdleTime: idleTime,
	})
	return err
}

// every does work at each multiple of a period, so that callers with the same period arrive together.
func (c *client) every(period time.Duration, work func()) {
	c.workers.Go(func() {
		for c.sleep(period - history.Now()%period) {
			work()
		}
	})
}

// sleep reports false if the client is stopping.
func (c *client) sleep(d time.Duration) bool {
	for step := 100 * time.Millisecond; d > 0 && c.life.Err() == nil; d -= step {
		time.Sleep(min(d, step))
	}
	return c.life.Err() == nil
}

// finish records a call's outcome. After an error it pauses, since each failed call widens what may be skipped.
func (c *client) finish(e *history.Event, value int64, err error) {
	news := history.Now()-c.log.Marked(e.Recipe, history.Failure) > time.Second
	c.log.Finish(e, value, err)
	if err != nil && e.Work != history.Impatient {
		if news && e.Recipe == history.Ordo {
			slog.Warn("a call failed", "round", c.orders.Load().Round, "work", e.Work, "error", err)
		}
		c.sleep(100 * time.Millisecond)
	}
}

// dial makes connections that record their failures, which is how the checker knows what may have been re-sent.
func (c *client) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn.(*net.TCPConn), c.log}, nil
}

type watchedConn struct {
	*net.TCPConn
	log *history.Log
}

func (w watchedConn) Read(b []byte) (int, error)  { return w.note(w.TCPConn.Read(b)) }
func (w watchedConn) Write(b []byte) (int, error) { return w.note(w.TCPConn.Write(b)) }

func (w watchedConn) note(n int, err error) (int, error) {
	if err != nil {
		w.log.Finish(w.log.Begin(history.Subject{Work: history.Break}, 0), 0, nil)
	}
	return n, err
}

// A trap stops a client at a write to the ledger, while it has a counter's ticket.
type trap struct {
	HandBack  bool   // the write lowers a ceiling; otherwise it reserves a window
	Committed bool   // stop after the write, instead of before it
	Counter   string // part of the counter's name
}

func (t *trap) springs(before, after ledger.Record) bool {
	if t == nil || !strings.Contains(after.Key, "counter/") || !strings.Contains(after.Key, t.Counter) || !before.Exists() {
		return false
	}
	return t.HandBack && after.Number < before.Number || !t.HandBack && after.Number > before.Number+1
}

// watchedLedger is the real ledger, with traps.
type watchedLedger struct {
	ordo.Ledger
	client *client
	read   sync.Map // key -> ledger.Record
}

func (w *watchedLedger) Read(ctx context.Context, keys []string) ([]ledger.Record, time.Time, error) {
	records, now, err := w.Ledger.Read(ctx, keys)
	for _, record := range records {
		w.read.Store(record.Key, record)
	}
	return records, now, w.note(err)
}

func (w *watchedLedger) Swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error) {
	o, sprung := w.client.orders.Load(), -1
	for i, swap := range swaps {
		if before, found := w.read.Load(swap.New.Key); found && o.Trap.springs(before.(ledger.Record), swap.New) {
			sprung = i
		}
	}
	if sprung >= 0 && !o.Trap.Committed {
		w.stall(o.Round)
	}
	applied, err := w.Ledger.Swap(ctx, swaps)
	if sprung >= 0 && o.Trap.Committed && err == nil && applied[sprung] {
		w.stall(o.Round)
	}
	return applied, w.note(err)
}

func (w *watchedLedger) stall(round int) {
	fmt.Println(trappedLine(round))
	for w.client.orders.Load().Trap != nil {
		time.Sleep(time.Millisecond)
	}
}

func trappedLine(round int) string { return fmt.Sprint("trapped in round ", round) }

func (w *watchedLedger) note(err error) error {
	if err != nil {
		w.client.log.Mark(history.Ordo, history.LedgerFailure, history.Now())
	}
	return err
}
