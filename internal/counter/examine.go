package counter

import (
	"context"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// An Examination is what [Open] would find. Its Mode is empty if the namespace is new.
type Examination struct {
	Namespace
	Behind bool // Redis knows of a beat that the ledger has lost
}

// Examine makes the checks of [Open], and changes nothing. Either store may be
// nil: Redis if there is none, and the ledger if it is yet to be created.
func Examine(ctx context.Context, store *ledger.Store, conn *redisx.Conn) (found Examination, err error) {
	mode, seen, id := LedgerOnly, redisView{}, "that is yet to be created"
	if store != nil {
		id = store.Info().ID
	}
	if conn != nil {
		e := &Engine{windows: newWindows(conn, id, nil)}
		defer e.windows.close()
		if seen, err = e.windows.view(ctx, "", false, 0); err != nil {
			return found, err
		}
		if mode = Cached; seen.foreign != "" {
			return found, e.foreignError(seen.foreign)
		}
	}
	if store == nil {
		return found, nil
	}
	record, err := store.Get(ctx, namespaceKey)
	found = Examination{decodeNamespace(record), record.Number < seen.beat || !record.Exists() && len(seen.bindings) > 0 && !seen.bindings[""]}
	if err != nil || !record.Exists() {
		return found, err
	}
	return found, found.admits(mode)
}
