package counter

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// Redis records a namespace's ledger, and the ledger whether it has a Redis, so
// that a process with other stores is refused instead of issuing numbers of its own.
//
// The ledger's record also counts beats, about one a minute, and Redis keeps the
// highest that it has seen. A ledger that is behind that has been restored.

const namespaceKey = "namespace"

// format is the version of everything that a namespace keeps in the ledger.
const format = 1

// A Mode says where a namespace's numbers come from.
type Mode string

// The modes.
const (
	Cached     Mode = "redis"  // windows in Redis
	LedgerOnly Mode = "ledger" // there is no Redis
	Blind      Mode = "blind"  // from the ledger, because a process cannot see Redis's history
)

// A Namespace is what the ledger records of one.
type Namespace struct {
	Format   int       `json:"format"`
	Mode     Mode      `json:"mode"`
	Restored time.Time `json:"restored,omitzero"` // when the ledger was last seen to have gone back
}

func decodeNamespace(record ledger.Record) (n Namespace) {
	_ = json.Unmarshal([]byte(record.Data), &n) // what is unreadable has no format, and is refused for that
	return n
}

func (n Namespace) store(record *ledger.Record) ledger.Verdict {
	data, _ := json.Marshal(n)
	if record.Data == string(data) {
		return ledger.Keep
	}
	record.Data = string(data)
	return ledger.Write
}

// Namespace reads the ledger's record.
func (e *Engine) Namespace(ctx context.Context) (Namespace, error) {
	record, err := e.Ledger.Get(ctx, namespaceKey)
	return decodeNamespace(record), err
}

// redisView is what the shards say of the namespace.
type redisView struct {
	foreign  string // another ledger's id, if a shard is bound to one
	bindings map[string]bool
	beat     int64
	blind    bool
}

var bindScript = script("bind")

// view runs bind.lua on every shard.
func (w *windows) view(ctx context.Context, binding string, force bool, beat int64) (redisView, error) {
	args := []any{binding, "", beat}
	if force {
		args[1] = "force"
	}
	runs := make([]redisx.Run, len(w.shards))
	for i := range runs {
		runs[i] = redisx.Run{Keys: w.shards[i : i+1], Args: args}
	}
	w.conn.Run(ctx, bindScript, runs)
	v := redisView{bindings: map[string]bool{}}
	for _, run := range runs {
		reply, err := run.Reply.Slice()
		if err != nil {
			return v, redisError{redisx.Error(err)}
		}
		bound, _ := reply[0].(string)
		beat, _ := reply[1].(int64)
		v.bindings[bound], v.blind = true, v.blind || reply[2] == int64(0)
		if id, _, _ := strings.Cut(bound, " "); id != "" && id != w.owner {
			v.foreign = id
		} else {
			v.beat = max(v.beat, beat)
		}
	}
	return v, nil
}

// bindAgain is bind for the many callers that find a shard unbound at once.
func (e *Engine) bindAgain(ctx context.Context) (bool, error) {
	_, err, _ := e.binding.Do("", func() (any, error) { return e.bind(ctx, false) })
	return false, err
}

// bind checks and records the binding, and reports whether a beat is due.
// With rebind it replaces a binding that differs.
func (e *Engine) bind(ctx context.Context, rebind bool) (due bool, err error) {
	mode, seen := LedgerOnly, redisView{}
	if e.windows != nil {
		// Redis first: a beat that it holds was in the ledger before the read below.
		if seen, err = e.windows.view(ctx, "", false, 0); err != nil {
			return false, err
		}
		if seen.foreign != "" && !rebind {
			return false, e.foreignError(seen.foreign)
		}
		if mode = Cached; seen.blind {
			mode = Blind
		}
	}

	change, err := e.Ledger.Update(ctx, namespaceKey, func(record *ledger.Record, _ time.Time) ledger.Verdict {
		n := decodeNamespace(*record)
		switch {
		case !record.Exists(), rebind && n.Format == format:
			n = Namespace{Format: format, Mode: mode}
		case n.Format == format && n.Mode == Cached && mode == Blind:
			n.Mode = Blind
		default:
			return ledger.Keep
		}
		return n.store(record)
	})
	if err != nil {
		return false, err
	}
	recorded := decodeNamespace(change.After)
	if err := recorded.admits(mode); err != nil {
		return false, err
	}
	if wasDirect := e.direct.Swap(recorded.Mode != Cached); recorded.Mode == Blind && !wasDirect {
		e.Logger.Warn("ordo: Redis hides its replication id from scripts, so all numbers of this namespace come from the ledger; " +
			"to use Redis again, allow INFO for every client and run `ordo rebind`")
	}
	if change.After.Number < seen.beat {
		if err := e.recordRestore(ctx, seen.beat); err != nil {
			return false, err
		}
	}
	if e.windows != nil {
		err = e.bindShards(ctx, seen, recorded.Mode, change, rebind)
	}
	return e.beatDue(change.After, change.Now), err
}

func (e *Engine) bindShards(ctx context.Context, seen redisView, mode Mode, change ledger.Change, rebind bool) error {
	binding := e.windows.owner
	if mode == Blind {
		binding += " blind" // which stops the processes that can see from installing windows
	}
	if len(seen.bindings) == 1 && seen.bindings[binding] && seen.beat >= change.After.Number && !rebind {
		return nil
	}
	if seen.bindings[""] && e.bound.Load() {
		e.windows.noteLoss()
	}
	if rebind && decodeNamespace(change.Before).Mode == LedgerOnly {
		// Windows from before the spell without Redis are below what was issued during it.
		if _, err := e.windows.view(ctx, binding+" stale", true, 0); err != nil {
			return err
		}
	}
	after, err := e.windows.view(ctx, binding, rebind || mode == Blind, change.After.Number)
	if err == nil && after.foreign != "" {
		return e.foreignError(after.foreign)
	}
	return err
}

const rebindRemedy = "stop the namespace's other processes and run `ordo rebind` with the new stores (Config.Rebind in Go)"

func (n Namespace) admits(mode Mode) error {
	switch {
	case n.Format != format:
		return errs.New(errs.ErrConflict, "this namespace is stored in format %d, and this release reads format %d; upgrade Ordo", n.Format, format)
	case n.Mode == LedgerOnly && mode != LedgerOnly:
		return errs.New(errs.ErrConflict, "this namespace runs without Redis, and this process has one; leave Redis out, use another namespace, or %s", rebindRemedy)
	case n.Mode != LedgerOnly && mode == LedgerOnly:
		return errs.New(errs.ErrConflict, "this namespace runs on Redis, and this process has none; give it the same Redis, use another namespace, or %s", rebindRemedy)
	}
	return nil
}

func (e *Engine) foreignError(id string) error {
	if strings.TrimSuffix(id, onCluster) == strings.TrimSuffix(e.windows.owner, onCluster) {
		return errs.New(errs.ErrConflict, "this namespace has been reached both as a Cluster and as a single server; give every process the same kind of client, or %s", rebindRemedy)
	}
	return errs.New(errs.ErrConflict, "this Redis namespace belongs to ledger %s, and this process has ledger %s; two ledgers would issue the same numbers. "+
		"Use the same ledger or another namespace. To change ledgers, export the counters, %s, and import them", id, e.windows.owner, rebindRemedy)
}

// noticeRestore is called when one counter's window was ahead of its record.
func (e *Engine) noticeRestore() {
	e.spawn(func(ctx context.Context) { _ = e.recordRestore(ctx, 0) })
}

// recordRestore reports the restore once, however many counters and processes meet it.
func (e *Engine) recordRestore(ctx context.Context, beat int64) error {
	change, err := e.Ledger.Update(ctx, namespaceKey, func(record *ledger.Record, now time.Time) ledger.Verdict {
		n := decodeNamespace(*record)
		if !record.Exists() || record.Number >= beat && now.Sub(n.Restored) < time.Minute {
			return ledger.Keep
		}
		record.Number, n.Restored = max(record.Number, beat), now
		return n.store(record)
	})
	if change.Made() {
		e.Logger.Error("ordo: the ledger is behind what it had confirmed, as after a restore from a backup; " +
			"counters that Redis knows continue safely, and others may repeat: run `ordo doctor`")
		e.Observer.LedgerRestored()
		select {
		case e.restored <- struct{}{}:
		default:
		}
	}
	return err
}
