package embedded_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
)

// open returns a client on a new data directory, and a function that removes both.
func open(ctx context.Context) (*ordo.Client, func()) {
	dir := must(os.MkdirTemp("", "ordo"))
	ledger := must(embedded.Open(ctx, dir))
	c := must(ordo.Open(ctx, ordo.Config{Ledger: ledger}))
	return c, func() { c.Close(); ledger.Close(); _ = os.RemoveAll(dir) }
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example_sequence() {
	ctx := ordo.WithTenant(context.Background(), "acme")
	c, done := open(ctx)
	defer done()

	lines := must(c.Sequence("order-line", ordo.SequenceOptions{PerTenant: true, Scope: []string{"order"}}))
	fmt.Println(must(lines.Next(ctx, "1042")))
	batch := must(lines.Take(ctx, 100, "1042"))
	fmt.Println(batch.First, batch.Last)
	fmt.Println(must(lines.Next(ctx, "1043")))
	// Output:
	// 1
	// 2 101
	// 1
}

func Example_serial() {
	ctx := context.Background()
	c, done := open(ctx)
	defer done()

	orders := must(c.Serial("order", "{yyyyMMdd}{seq:6}", ordo.SerialOptions{Zone: time.UTC}))
	dated := orders.With(ordo.Call{Date: time.Date(2020, time.February, 28, 12, 0, 0, 0, time.UTC)})
	for number := range must(dated.Take(ctx, 2)).All() {
		fmt.Println(number, must(orders.Parse(number)).Number)
	}
	// Output:
	// 20200228000001 1
	// 20200228000002 2
}

func Example_lock() {
	ctx := context.Background()
	c, done := open(ctx)
	defer done()

	fund := must(c.Lock("fund", ordo.LockOptions{}))
	err := fund.Do(ctx, "77", func(ctx context.Context) error {
		fmt.Println("holding fund 77 with a token:", ordo.Token(ctx) > 0)
		return nil
	})
	fmt.Println(err)
	// Output:
	// holding fund 77 with a token: true
	// <nil>
}

// The wrappers keep a function's signature, and compose.
func Example_wrappers() {
	ctx := context.Background()
	c, done := open(ctx)
	defer done()

	type addLine struct{ Order string }
	nextLine := func(context.Context, addLine) (int64, error) {
		fmt.Println("SELECT max(line) + 1")
		return 42, nil
	}

	lines := must(c.Sequence("order-line", ordo.SequenceOptions{Scope: []string{"order"}}))
	nextLine = ordo.Numbered(lines, func(r addLine) []string { return []string{r.Order} }, nextLine)
	nextLine = ordo.Locked(must(c.Lock("order", ordo.LockOptions{})), func(r addLine) string { return r.Order }, nextLine)

	fmt.Println(must(nextLine(ctx, addLine{"1042"})))
	fmt.Println(must(nextLine(ctx, addLine{"1042"})))
	// Output:
	// SELECT max(line) + 1
	// 42
	// 43
}
