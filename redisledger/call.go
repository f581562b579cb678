package redisledger

import (
	"context"
	_ "embed"
	"maps"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/redisx"
)

const (
	format = 1

	// The keys share a Cluster slot.
	recordsKey   = "ordo:{ledger}:records"
	indexKey     = "ordo:{ledger}:index"
	deadlinesKey = "ordo:{ledger}:deadlines"
)

// script is sent whole each time, which costs little beside the sync of a file.
//
//go:embed ledger.lua
var script string

func refusal(text string) error { return errs.New(errs.ErrUnavailable, "%s", text) }

var (
	errMissing = refusal("this Redis holds no ledger. If it never had one, run `ordo ledger create` (redisledger.Create in Go). " +
		"If it was flushed, restore it from a backup, or advance every counter in the new ledger before use: they would start again")
	errRewriting = refusal("Redis is still rewriting its append-only file; try again when it has finished")
	errForbidden = refusal("the Redis ledger needs CONFIG GET and, in scripts, INFO to know that writes are durable; " +
		"allow +config|get and +info, or use a SQL ledger")
)

// refusals translates the error codes of ledger.lua.
var refusals = map[string]error{
	"NOLEDGER":       errMissing,
	"REWRITING":      errRewriting,
	redisx.NoHistory: errForbidden,
	"OTHERFORMAT":    errs.New(errs.ErrConflict, "the Redis ledger is not in format %d, which this version of Ordo reads; upgrade Ordo", format),
	"OTHERLEDGER":    refusal("the Redis ledger has been replaced since this process opened it; advance its counters, then restart the process"),
	"DAMAGED":        refusal("the Redis ledger has lost " + indexKey + " or " + deadlinesKey + "; restore it from a backup"),
	"DOUBTFUL": refusal("this Redis was promoted from a replica, or restarted without its append-only file, so its ledger may lack the last writes; " +
		"stop the applications, accept the ledger with `HDEL " + recordsKey + " '#history'`, and advance the counters past what they issued"),
}

// call runs an operation of ledger.lua, and fails unless the server made it durable.
func (l *Ledger) call(ctx context.Context, operation string, args ...any) ([]string, error) {
	reply, config, err := l.send(ctx, operation, args...)
	if err != nil {
		return nil, err
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	values, err := reply.StringSlice()
	return values, translate(err)
}

// send returns the script's reply, and the settings under which it ran.
// go-redis never re-sends a transaction whose reply was lost. That matters: a
// repeated swap would find its own write, and report that it was not applied.
func (l *Ledger) send(ctx context.Context, operation string, args ...any) (*redis.Cmd, settings, error) {
	tx := l.client.TxPipeline()
	reply := tx.Eval(ctx, script, []string{recordsKey, indexKey, deadlinesKey}, append([]any{operation, format, l.id}, args...)...)
	// Redis 6.2 takes one pattern a call.
	file, eviction := tx.ConfigGet(ctx, "*append*"), tx.ConfigGet(ctx, "maxmemory-policy")
	// By default go-redis ignores the context once it waits for a reply.
	done := make(chan error, 1)
	go func() { _, err := tx.Exec(ctx); done <- err }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		return nil, nil, redisx.Error(ctx.Err())
	}
	switch {
	case denied(file.Err()):
		return nil, nil, errForbidden
	case len(file.Val()) == 0 && err != nil:
		return nil, nil, redisx.Error(err)
	case eviction.Err() != nil:
		return nil, nil, redisx.Error(eviction.Err())
	}
	config := settings{}
	maps.Copy(config, file.Val())
	maps.Copy(config, eviction.Val())
	return reply, config, nil
}

// denied recognises a command that an ACL forbids or that the server has hidden.
func denied(err error) bool { return redisx.Is(err, "NOPERM", "unknown command") }

func translate(err error) error {
	if err != nil {
		code, _, _ := strings.Cut(err.Error(), " ")
		if known, ok := refusals[code]; ok {
			return known
		}
	}
	return redisx.Error(err)
}
