package ledger_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/sqlledger"
)

// raise tries once to add one to each of the first n shared records, and returns how many it raised.
func raise(ctx context.Context, l ledger.Ledger, n int) (raised int, err error) {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = fmt.Sprint("shared/", i)
	}
	records, _, err := l.Read(ctx, keys)
	if err != nil {
		return 0, err
	}
	swaps := make([]ledger.Swap, n)
	for i, r := range records {
		swaps[i] = ledger.Swap{Old: r.Version, New: record(r.Key, r.Number+1)}
	}
	applied, err := l.Swap(ctx, swaps)
	for _, ok := range applied {
		if ok {
			raised++
		}
	}
	return raised, err
}

const (
	sharedRecords = 50
	raisesEach    = 20
)

var endlessWriter = testenv.NewRole("endless writer", func(db struct{ Kind, Driver, DSN string }) error {
	pool, err := sql.Open(db.Driver, db.DSN)
	if err != nil {
		return err
	}
	l, err := sqlledger.Open(context.Background(), pool, dialects[db.Kind])
	for err == nil {
		_, err = raise(context.Background(), l, sharedRecords)
		fmt.Println("wrote")
	}
	return err
})

func TestFrozenClientHoldsNothing(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, db *testenv.Database) {
		if db.Kind == "sqlite" {
			return // where the client is the server
		}
		l := openSQL(t, db)
		child := endlessWriter.Start(t, struct{ Kind, Driver, DSN string }{db.Kind, db.Driver, db.DSN})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for round := range 20 {
			child.Lines()
			child.Line()
			time.Sleep(time.Duration(round) * 300 * time.Microsecond) // to stop it at different points
			child.Freeze()
			for raised := 0; raised < sharedRecords; {
				var err error
				raised, err = raise(ctx, l, sharedRecords)
				check(t, err)
			}
			child.Thaw()
		}
	})
}

var fileWriter = testenv.NewRole("file writer", func(dir string) error {
	fmt.Println("ready")
	bufio.NewScanner(os.Stdin).Scan()
	l, err := embedded.Open(context.Background(), dir)
	if err != nil {
		return err
	}
	defer l.Close()
	for total, raised := 0, 0; total < raisesEach && err == nil; total += raised {
		raised, err = raise(context.Background(), l, 1)
	}
	return err
})

func TestProcessesShareANewFile(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new dir?#%20é")
	children := make([]*testenv.Child, 8)
	for i := range children {
		children[i] = fileWriter.Start(t, dir)
	}
	for _, child := range children {
		child.Line()
	}
	for _, child := range children {
		child.Send("go")
	}
	for _, child := range children {
		if err := child.Wait(); err != nil {
			t.Fatal(err, child.Stderr())
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "ledger.db")); err != nil {
		t.Error(err)
	}
	l, err := embedded.Open(t.Context(), dir)
	check(t, err)
	defer l.Close()
	records, _, err := l.Read(t.Context(), []string{"shared/0"})
	check(t, err)
	if want := int64(len(children) * raisesEach); records[0].Number != want {
		t.Errorf("the record holds %d, want %d", records[0].Number, want)
	}
}
