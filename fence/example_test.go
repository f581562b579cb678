package fence_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/fence"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "ordo"))
	defer func() { _ = os.RemoveAll(dir) }()
	ledger := must(embedded.Open(ctx, dir))
	defer ledger.Close()
	c := must(ordo.Open(ctx, ordo.Config{Ledger: ledger}))
	defer c.Close()
	db := must(sql.Open("sqlite", filepath.Join(dir, "bank.db")))
	defer db.Close()
	must(db.Exec("CREATE TABLE fund (id TEXT, balance INTEGER); INSERT INTO fund VALUES ('77', 100), ('78', 0)"))

	fund := must(c.Lock("fund", ordo.LockOptions{}))
	guard := must(fence.Open(ctx, db, fence.SQLite))
	err := guard.DoAll(ctx, fund, []string{"77", "78"}, func(ctx context.Context, tx *sql.Tx) error {
		for _, token := range ordo.Tokens(ctx) {
			fmt.Println("holding", token.Resource)
		}
		_, err := tx.ExecContext(ctx, "UPDATE fund SET balance = balance + IIF(id = '77', -10, 10)")
		return err
	})
	fmt.Println("error:", err)
	// Output:
	// holding default/fund//77
	// holding default/fund//78
	// error: <nil>
}
