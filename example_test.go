package ordo_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/sqlledger"
)

// This needs Redis, PostgreSQL and a driver. Package embedded has examples that need none.
func Example() {
	ctx := context.Background()
	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379"})
	defer rdb.Close()

	// The ledger has a pool of its own: sharing the application's can deadlock.
	pool, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	pool.SetMaxOpenConns(4)
	ledger, err := sqlledger.Open(ctx, pool, sqlledger.Postgres)
	if err != nil {
		log.Fatal(err)
	}

	c, err := ordo.Open(ctx, ordo.Config{Redis: rdb, Ledger: ledger})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	orders, err := c.Serial("order", "{yyyyMMdd}{seq:6}", ordo.SerialOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(orders.Next(ctx))
}
