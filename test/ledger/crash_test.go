package ledger_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
)

// testCrash kills the server under a writer. The same ledger must then recover, with every confirmed write.
func testCrash(t *testing.T, l ledger.Ledger, kill, start func()) {
	var confirmed []ledger.Record
	var count atomic.Int64
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			r := record(fmt.Sprint("crash/", count.Add(1)), 1)
			if _, err := l.Swap(t.Context(), []ledger.Swap{{New: r}}); err != nil {
				return
			}
			confirmed = append(confirmed, r)
		}
	}()
	testenv.Eventually(t, "50 writes", func() bool { return count.Load() > 50 })
	kill()
	<-stopped
	start()
	testenv.Eventually(t, "recovery", func() bool {
		_, _, err := l.Read(t.Context(), nil)
		return err == nil
	})
	expect(t, l, confirmed...)
}
