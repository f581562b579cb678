package numbers_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

type stores struct{ Redis, Driver, DSN string }

// taker has ten callers take a number each, for every line of its input. It prints the numbers, and each reading of the floor.
var taker = testenv.NewRole("taker", func(s stores) error {
	ctx := context.Background()
	ledger := must(sqlledger.Open(ctx, must(sql.Open(s.Driver, s.DSN)), sqlledger.Postgres))
	c := must(ordo.Open(ctx, ordo.Config{Redis: redis.NewClient(&redis.Options{Addr: s.Redis}), Ledger: ledger}))
	defer c.Close()
	lines := must(c.Sequence("line", ordo.SequenceOptions{Floor: func(context.Context, []string) (int64, error) {
		fmt.Println("floor")
		return 41, nil
	}}))
	fmt.Println("ready")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		for _, n := range together(10, func(int) []int64 { return []int64{must(lines.Next(ctx))} }) {
			fmt.Println(n)
		}
	}
	return nil
})

func TestProcessesShareOneCounter(t *testing.T) {
	t.Parallel()
	server, db := testenv.StartRedis(t), testenv.Postgres(t)
	var processes [5]*testenv.Child
	start := func(i int) {
		processes[i] = taker.Start(t, stores{server.Addr(), db.Driver, db.DSN})
		equal(t, processes[i].Line(), "ready")
	}
	for i := range processes {
		start(i)
	}
	var numbers []int64
	floors := 0
	round := func() {
		for _, process := range processes {
			process.Send("")
		}
		for _, process := range processes {
			for want := len(numbers) + 10; len(numbers) < want; {
				if line := process.Line(); line == "floor" {
					floors++
				} else {
					numbers = append(numbers, must(strconv.ParseInt(line, 10, 64)))
				}
			}
		}
		slices.Sort(numbers)
	}

	round()
	dense(t, numbers, 42, 91)
	equal(t, floors, 1)

	// A process that ends leaves no gap.
	processes[0].CloseStdin()
	check(processes[0].Wait())
	start(0)
	round()
	dense(t, numbers, 42, 141)

	ctx, rdb := t.Context(), server.Client()
	for _, fault := range []func(){
		func() { check(rdb.FlushAll(ctx).Err()) },
		func() { check(rdb.Save(ctx).Err()); round(); server.Restart() },
		func() { processes[1].Send(""); processes[1].Kill(); start(1) },
		func() {
			check(rdb.ConfigSet(ctx, "maxmemory-policy", "allkeys-lru").Err())
			check(rdb.ConfigSet(ctx, "maxmemory", "1").Err())
			testenv.Eventually(t, "eviction", func() bool { return must(rdb.DBSize(ctx).Result()) == 0 })
			check(rdb.ConfigSet(ctx, "maxmemory", "0").Err())
		},
	} {
		fault()
		round()
		unique(t, numbers)
	}
}
