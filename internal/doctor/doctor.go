// Package doctor checks whether a Redis and a ledger can keep Ordo's promises,
// and says what to change. It changes nothing: it creates no table, and leaves
// a new namespace free for other stores.
package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/connect"
	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// A Finding is the result of one check of one store.
type Finding struct {
	Store string // "redis", "ledger" or "namespace"
	ledger.Finding
}

// Stores says what to examine.
type Stores struct {
	Redis     redis.UniversalClient // nil for none
	Ledger    string                // its URL; empty for none
	Namespace string
	Timeout   time.Duration // for each store
}

// Examine runs every check that the stores' state allows.
func Examine(ctx context.Context, stores Stores) ([]Finding, error) {
	if err := key.Check("namespace", stores.Namespace, key.MaxNamespace); err != nil {
		return nil, err
	}
	var all []Finding
	examine := func(store string, checks func(context.Context) []ledger.Finding) (sound bool) {
		ctx, cancel := context.WithTimeout(ctx, stores.Timeout)
		defer cancel()
		sound = true
		for _, finding := range checks(ctx) {
			all, sound = append(all, Finding{store, finding}), sound && !finding.Fatal
		}
		return sound
	}

	var conn *redisx.Conn
	redisIsSound := true
	if stores.Redis != nil {
		var err error
		if conn, err = redisx.New(stores.Redis, stores.Namespace); err != nil {
			return nil, err
		}
		redisIsSound = examine("redis", func(ctx context.Context) []ledger.Finding { return checkRedis(ctx, conn) })
	}
	if stores.Ledger == "" {
		return append(all, Finding{"ledger", ok("connection", "none given; locks work, and numbers need --ledger")}), nil
	}
	var existing connect.ClosableLedger
	examine("ledger", func(ctx context.Context) (findings []ledger.Finding) {
		existing, findings = checkLedger(ctx, stores.Ledger)
		return findings
	})
	var store *ledger.Store
	if existing != nil {
		defer existing.Close()
		store = ledger.NewStore(existing, key.Join(stores.Namespace, ""))
		defer store.Close()
	}
	if redisIsSound && (existing != nil || !all[len(all)-1].Fatal) {
		examine("namespace", func(ctx context.Context) []ledger.Finding { return checkNamespace(ctx, store, conn) })
	}
	return all, nil
}

// checkLedger returns a nil ledger if there is none yet.
func checkLedger(ctx context.Context, url string) (connect.ClosableLedger, []ledger.Finding) {
	existing, findings, err := connect.ExistingLedger(ctx, url)
	if err != nil {
		return nil, []ledger.Finding{fatal("connection", message(err), "check the ledger's URL, and that its server is up")}
	}
	if existing == nil {
		return nil, append([]ledger.Finding{ok("schema", "not created yet; first use does that, or an administrator runs `ordo schema`")}, findings...)
	}
	findings = append([]ledger.Finding{ok("connection", "%s", existing.Info().Kind)}, findings...)
	sent := time.Now()
	if _, now, err := existing.Read(ctx, []string{}); err != nil {
		findings = append(findings, fatal("records", message(err), "let this account read and write the ledger"))
	} else {
		findings = append(findings, checkClock(offset(sent, now), "idle times, expiries and idempotency keys follow the ledger's clock"))
	}
	return existing, findings
}

const recovery = `numbers issued since the backup may be issued again, by the counters that Redis did not hold. To recover:
1. Stop the applications. Do not flush or restart Redis.
2. Move every counter past the numbers in use: "ordo audit --advance" compares a sequence with your table,
   and "ordo resync" and "ordo advance" move one counter.
3. Run "ordo rebind", which clears this finding, and start the applications.`

func checkNamespace(ctx context.Context, store *ledger.Store, conn *redisx.Conn) []ledger.Finding {
	state, err := counter.Examine(ctx, store, conn)
	switch {
	case err != nil:
		return []ledger.Finding{fatal("stores", "cannot be used together", message(err))}
	case state.Behind || !state.Restored.IsZero():
		detail := "the ledger is behind what it had confirmed, as after a restore from a backup"
		if !state.Restored.IsZero() {
			detail += "; noticed at " + state.Restored.Format(time.RFC3339)
		}
		return []ledger.Finding{fatal("restore", detail, recovery)}
	case state.Mode == counter.Blind:
		return []ledger.Finding{warning("stores", "numbers come straight from the ledger, because a process found INFO hidden",
			"to use Redis for numbers again, allow INFO for every client and run `ordo rebind`")}
	case state.Mode == counter.Cached:
		return []ledger.Finding{ok("stores", "bound to this Redis and this ledger")}
	case state.Mode == counter.LedgerOnly:
		return []ledger.Finding{ok("stores", "bound to this ledger, with no Redis")}
	}
	return []ledger.Finding{ok("stores", "not used yet")}
}

// offset returns how far a server's clock is ahead of this host's, taking it to have been read half way.
func offset(sent, reading time.Time) time.Duration {
	return reading.Sub(sent.Add(time.Since(sent) / 2))
}

// tolerableSkew is well inside the locks' grace period.
const tolerableSkew = 2 * time.Second

func checkClock(offset time.Duration, why string) ledger.Finding {
	finding := ok("clock", "%v from this host's", offset.Abs().Round(time.Millisecond))
	if offset.Abs() > tolerableSkew {
		finding.Remedy = "keep the clocks of all hosts in step, with NTP; " + why
	}
	return finding
}

func ok(check, format string, args ...any) ledger.Finding {
	return ledger.Finding{Check: check, Detail: fmt.Sprintf(format, args...)}
}

func warning(check, detail, remedy string) ledger.Finding {
	return ledger.Finding{Check: check, Detail: detail, Remedy: remedy}
}

func fatal(check, detail, remedy string) ledger.Finding {
	return ledger.Finding{Check: check, Detail: detail, Remedy: remedy, Fatal: true}
}

func message(err error) string { return strings.TrimPrefix(err.Error(), "ordo: ") }
