package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/fence"
	"github.com/ordo/ordo/test/faults/history"
)

const (
	// The busy fund and the next are moved slowly, and the rest quickly.
	funds = 5
	// lease makes a holder trust its lock for as long as any can, which is the hardest case for the grace period.
	lease = 5 * time.Second
)

// A transfer reads two funds, and writes them back changed. Without exclusion it loses updates.
type transfer struct {
	*client
	recipe history.Recipe
	id     int64
	funds  [2]int // ascending
	holds  [2]*history.Event
	tokens [2]int64
	held   context.Context
}

// A guard runs a transfer under its locks.
type guard func(*transfer) error

func (c *client) startTransfers() error {
	db, err := sql.Open(c.Business.Driver, c.Business.DSN)
	if err != nil {
		return err
	}
	db.SetMaxIdleConns(4)
	lock, err1 := c.ordo.Lock("}{fund", ordo.LockOptions{Lease: lease, Wait: ordo.WaitForever})
	f, err2 := fence.Open(c.life, db, c.Business.dialect())
	if err := errors.Join(err1, err2); err != nil {
		return err
	}

	careful := func(t *transfer) error {
		return f.DoAll(c.life, lock, t.keys(), func(held context.Context, tx *sql.Tx) error {
			t.enter(held)
			return t.move(held, tx)
		})
	}
	// This one ignores the end of its context, which leaves only the fence to protect the funds.
	careless := func(t *transfer) error {
		return lock.DoAll(c.life, t.keys(), func(held context.Context) error { return t.transact(held, db, f.Check) })
	}
	plain := func(t *transfer) error {
		return t.withSetNX(func(held context.Context) error {
			return t.transact(held, db, func(context.Context, ordo.Querier) error { return nil })
		})
	}

	busy := func() [2]int { return [2]int{history.BusyFund, history.BusyFund + 1} }
	others := func() [2]int { return [][2]int{{2, 3}, {2, 4}, {3, 4}}[rand.N(3)] }
	c.transferEvery(200*time.Millisecond, history.Ordo, busy, careless)
	c.transferEvery(200*time.Millisecond, history.Plain, busy, plain)
	c.transferEvery(700*time.Millisecond, history.Ordo, others, careful)
	c.transferEvery(1400*time.Millisecond, history.Ordo, others, careless)
	c.transferEvery(700*time.Millisecond, history.Plain, others, plain)
	return nil
}

func (c *client) transferEvery(period time.Duration, recipe history.Recipe, choose func() [2]int, run guard) {
	c.every(period, func() {
		t := &transfer{client: c, recipe: recipe, id: rand.Int64(), funds: choose()}
		e := c.log.Begin(history.Subject{Recipe: recipe, Work: history.Transfer}, 0)
		if err := run(t); err == nil || c.life.Err() == nil { // one that the client's own stop cut short stays unknown
			c.finish(e, t.id, err)
		}
	})
}

func (t *transfer) keys() []string { return []string{braced(t.funds[0]), braced(t.funds[1])} }

// enter starts the record of the holds.
func (t *transfer) enter(held context.Context) {
	t.held = held
	for _, token := range ordo.Tokens(held) {
		t.tokens[slices.Index(t.keys(), token.Key)] = token.Value
	}
	for i, fund := range t.funds {
		t.holds[i] = t.log.Begin(history.Subject{Recipe: t.recipe, Work: history.Hold, Index: uint16(fund)}, 0)
	}
	if t.live() && t.funds[0] == history.BusyFund {
		t.log.Mark(t.recipe, history.Hold, t.holds[0].Start)
	}
}

// live extends the record of the holds, if their context has not ended. It reads the clock
// first, so the record is never too long, and avoids Err, which could end the context just in time.
func (t *transfer) live() bool {
	now := history.Now()
	select {
	case <-t.held.Done():
		return false
	default:
		for i, hold := range t.holds {
			t.log.Extend(hold, t.tokens[i], now)
		}
		return true
	}
}

func (t *transfer) transact(held context.Context, db *sql.DB, check func(context.Context, ordo.Querier) error) error {
	t.enter(held)
	defer t.live()
	ctx := context.WithoutCancel(held)
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if err := check(ctx, tx); err != nil {
		return err
	}
	if err := t.move(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// move prints its integers into the SQL, which then needs no dialect.
func (t *transfer) move(ctx context.Context, tx *sql.Tx) error {
	defer t.live()
	var versions, balances [2]int64
	for i, fund := range t.funds {
		query := fmt.Sprintf("SELECT version, balance FROM fund WHERE recipe = %d AND id = %d", t.recipe, fund)
		if err := tx.QueryRowContext(ctx, query).Scan(&versions[i], &balances[i]); err != nil {
			return err
		}
	}
	if t.funds[0] == history.BusyFund {
		t.linger()
	}
	amount := 1 + rand.Int64N(100)
	for i, change := range [2]int64{-amount, amount} {
		for _, statement := range []string{
			fmt.Sprintf("UPDATE fund SET version = %d, balance = %d WHERE recipe = %d AND id = %d", versions[i]+1, balances[i]+change, t.recipe, t.funds[i]),
			fmt.Sprintf("INSERT INTO journal VALUES (%d, %d, %d, %d, %d, %d, %d)", t.recipe, t.id, t.funds[i], versions[i]+1, change, t.tokens[i], history.Now()),
		} {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
	}
	return nil
}

// linger waits between the read and the write, so that every fault meets a holder there.
func (t *transfer) linger() {
	for until := history.Now() + 200*time.Millisecond; t.live() && t.sleep(50*time.Millisecond); {
		if t.orders.Load().Linger {
			t.log.Mark(t.recipe, history.Linger, history.Now())
		} else if history.Now() > until {
			return
		}
	}
}

const (
	renewIfOwn   = `return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('PEXPIRE', KEYS[1], ARGV[2])`
	releaseIfOwn = `return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])`
)

func plainLock(fund int) string { return fmt.Sprint("plain:lock:", fund) }

// withSetNX is the usual recipe: a key with a TTL, which only its owner renews and
// deletes. One key guards the slow funds, and one the rest.
func (t *transfer) withSetNX(body func(context.Context) error) error {
	keys := []string{plainLock(min(t.funds[0], history.BusyFund+2))}
	for {
		if won, err := t.redis.SetNX(t.life, keys[0], t.id, lease).Result(); err != nil {
			return err
		} else if won {
			break
		}
		t.sleep(rand.N(300 * time.Millisecond))
	}
	defer t.redis.Eval(context.Background(), releaseIfOwn, keys, t.id)
	held, cancel := context.WithCancel(t.life)
	defer cancel()
	go func() {
		for t.sleep(lease/5) && held.Err() == nil {
			t.redis.Eval(held, renewIfOwn, keys, t.id, lease.Milliseconds())
		}
	}()
	return body(held)
}
