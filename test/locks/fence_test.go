package locks_test

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/fence"
	"github.com/ordo/ordo/internal/testenv"
)

var dialects = map[string]fence.Dialect{"postgres": fence.Postgres, "mysql": fence.MySQL, "sqlite": fence.SQLite}

// A bank is a database with one fund.
type bank struct {
	*fleet
	db    *sql.DB
	fence *fence.Fence
}

func newBank(f *fleet, database *testenv.Database) *bank {
	db := database.Open()
	must(db.Exec("CREATE TABLE fund (balance integer NOT NULL)"))
	must(db.Exec("INSERT INTO fund VALUES (0)"))
	return &bank{f, db, must(fence.Open(f.Context(), db, dialects[database.Kind]))}
}

func balance(ctx context.Context, q ordo.Querier) (n int, err error) {
	err = q.QueryRowContext(ctx, "SELECT balance FROM fund").Scan(&n)
	return n, err
}

// deposit reads and then writes, so it loses updates unless it runs alone.
func deposit(ctx context.Context, tx *sql.Tx) error { return depositAround(ctx, tx, func() {}) }

func depositAround(ctx context.Context, q ordo.Querier, pause func()) error {
	n, err := balance(ctx, q)
	if err == nil {
		pause()
		_, err = q.ExecContext(ctx, "UPDATE fund SET balance = "+strconv.Itoa(n+1))
	}
	return err
}

func (b *bank) wantBalance(want int) {
	b.Helper()
	if got := must(balance(b.Context(), b.db)); got != want {
		b.Fatalf("the balance is %d, want %d", got, want)
	}
}

// superseded returns the context of a holder that knows of no loss, though a
// later one has been through the fence: it was released, and the context kept.
func (b *bank) superseded(l *ordo.Lock, key string) context.Context {
	hold := must(l.Acquire(b.Context(), key))
	check(hold.Release())
	check(b.fence.Do(b.Context(), l, key, func(context.Context, *sql.Tx) error { return nil }))
	return context.WithoutCancel(hold.Context())
}

func (b *bank) check(ctx context.Context) error {
	tx := must(b.db.BeginTx(ctx, nil))
	defer tx.Rollback()
	return b.fence.Check(ctx, tx)
}

func TestFence(t *testing.T) {
	t.Parallel()
	server := redisFleet(t).redis
	for name, test := range map[string]func(*bank){
		"commit before release": commitBeforeRelease, "rollback": rollback, "stale token": staleToken, "prune": prune,
		"nested": nested, "released outer hold": releasedOuterHold,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) { test(newBank(&fleet{T: t, redis: server}, db)) })
		})
	}
}

func commitBeforeRelease(b *bank) {
	locks := []*ordo.Lock{b.lock(patient), b.lock(patient)}
	b.wantErr(together(20, func(i int) error {
		if i%4 == 0 { // a holder that skips the fence waits for no row, and must see every commit too
			return locks[i%3%2].Do(b.Context(), "77", func(ctx context.Context) error { return depositAround(ctx, b.db, func() {}) })
		}
		return b.fence.Do(b.Context(), locks[i%2], "77", deposit)
	}), nil)
	b.wantBalance(20)
}

func rollback(b *bank) {
	l, failure := b.lock(patient), errors.New("no funds")
	b.wantErr(b.fence.Do(b.Context(), l, "77", func(ctx context.Context, tx *sql.Tx) error { return errors.Join(deposit(ctx, tx), failure) }), failure)
	b.wantErr(b.fence.Do(b.Context(), l, "77", func(ctx context.Context, tx *sql.Tx) error {
		check(deposit(ctx, tx))
		must(l.Break(ctx, "77"))
		<-ctx.Done()
		return nil
	}), ordo.ErrLost)
	b.wantErr(b.fence.Do(b.Context(), l.Shared(), "77", deposit), ordo.ErrInvalid)
	b.wantBalance(0)
}

func staleToken(b *bank) {
	l := b.lock(patient)
	b.wantErr(b.check(b.superseded(l, "77")), ordo.ErrLost)
	b.wantErr(b.check(b.Context()), ordo.ErrInvalid)
	b.wantErr(l.Do(b.Context(), "77", func(ctx context.Context) error {
		b.wantErr(b.fence.Check(ctx, b.db), ordo.ErrInvalid)
		return errors.Join(b.fence.Do(ctx, l, "77", deposit), b.check(ctx)) // one token may serve twice
	}), nil)

	// Keys that a database might take for one another have a row each.
	first := must(l.Acquire(b.Context(), "a"))
	b.wantErr(b.fence.DoAll(b.Context(), l, []string{"A", "a ", strings.Repeat("\xff", 512)}, deposit), nil)
	b.wantErr(b.check(first.Context()), nil)
}

func nested(b *bank) {
	b.db.SetMaxOpenConns(1)
	c := b.open(ordo.Config{})
	l, other := must(c.Lock("fund", patient)), must(c.Lock("other", patient))
	busy := must(l.Acquire(b.Context(), "busy"))
	defer func() { _ = busy.Release() }()
	b.wantErr(b.fence.DoAll(b.Context(), l, []string{"A", "B"}, func(ctx context.Context, _ *sql.Tx) error {
		b.wantErr(b.fence.Do(ctx, l, "C", deposit), ordo.ErrInvalid)
		b.wantErr(b.fence.Do(ctx, other, "A", deposit), ordo.ErrInvalid)
		b.wantErr(b.fence.DoAll(ctx, l, []string{"A", "busy"}, deposit), ordo.ErrInvalid) // without waiting for it
		return errors.Join(b.fence.Do(ctx, l, "A", deposit), b.fence.Do(ctx, l, "B", deposit))
	}), nil)
	b.wantBalance(2)
}

func releasedOuterHold(b *bank) {
	l := b.lock(patient)
	b.wantErr(l.Do(b.superseded(l, "A"), "B", b.check), nil)
}

func prune(b *bank) {
	l := b.lock(patient)
	stale := b.superseded(l, "77")
	b.superseded(l, "78")
	if n := must(b.fence.Prune(b.Context(), time.Hour)); n != 0 {
		b.Errorf("pruned %d rows that are not old", n)
	}
	time.Sleep(20 * time.Millisecond)
	if n := must(b.fence.Prune(b.Context(), time.Millisecond)); n != 2 {
		b.Errorf("pruned %d rows, want 2", n)
	}
	b.wantErr(b.check(stale), ordo.ErrLost)
	b.wantErr(b.fence.Do(b.Context(), l, "77", deposit), nil)
}

func TestFenceOnPgx(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	b := newBank(redisFleet(t), database)
	conn := must(pgx.Connect(t.Context(), database.URL))
	defer conn.Close(t.Context())
	fenced := func(ctx context.Context) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return fence.CheckPgx(ctx, tx) })
	}
	l := b.lock(patient)
	b.wantErr(l.Do(t.Context(), "77", fenced), nil)
	b.wantErr(fenced(b.superseded(l, "77")), ordo.ErrLost)
	b.wantErr(l.Do(b.superseded(l, "77"), "78", fenced), nil)
}

func TestCommitOutlastsLoss(t *testing.T) {
	t.Parallel()
	b := newBank(redisFleet(t), testenv.Postgres(t))
	must(b.db.Exec(`CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(4); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER slow AFTER UPDATE ON fund INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow()`))
	var held context.Context
	b.wantErr(b.fence.Do(t.Context(), b.lock(ordo.LockOptions{MaxHold: 3 * time.Second}), "77", func(ctx context.Context, tx *sql.Tx) error {
		held = ctx
		return deposit(ctx, tx)
	}), nil)
	b.wantErr(context.Cause(held), ordo.ErrLost)
	b.wantBalance(1)
}
