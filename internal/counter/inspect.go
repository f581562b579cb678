package counter

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/ordo/ordo/internal/batch"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/ledger"
)

// Last returns the latest number issued, or if Redis has lost that, the highest that may have been.
func (e *Engine) Last(ctx context.Context, rules *Rules, key string) (int64, error) {
	if !e.inLedger(rules) {
		peek, err := e.windows.do(ctx, step{kind: peekStep, key: key})
		if err != nil || peek.window.exists() {
			return peek.window.last(), err
		}
	}
	record, err := e.Ledger.Get(ctx, recordKey(key))
	return window{}.ceiling(record, rules.Base), err
}

// A State is a counter's ledger record, with Number as [Engine.Last] would report it.
type State struct {
	ledger.Record
	InRedis bool
	Ceiling int64 // covers the open window too
}

// List yields, in order, the counters whose keys start with prefix and sort above after.
func (e *Engine) List(ctx context.Context, rules *Rules, prefix, after string) iter.Seq2[State, error] {
	return func(yield func(State, error) bool) {
		for page, err := range e.Ledger.Pages(ctx, recordKey(prefix), recordKey(after)) {
			var states []State
			if err == nil {
				states, err = e.states(ctx, rules, page)
			}
			if err != nil {
				yield(State{}, err)
				return
			}
			for _, state := range states {
				if !yield(state, nil) {
					return
				}
			}
		}
	}
}

func (e *Engine) states(ctx context.Context, rules *Rules, records []ledger.Record) ([]State, error) {
	states := make([]State, len(records))
	var peeks []batch.Pending[step, outcome]
	inLedger := e.inLedger(rules)
	for i, record := range records {
		record.Key = strings.TrimPrefix(record.Key, recordPrefix)
		states[i].Record, states[i].Ceiling = record, record.Number
		if !inLedger {
			peeks = append(peeks, e.windows.submit(step{kind: peekStep, key: record.Key}))
		}
	}
	for i, pending := range peeks {
		peek, err := pending.Wait(ctx)
		if err != nil {
			return nil, err
		}
		if peek.window.exists() {
			states[i].Number, states[i].InRedis = peek.window.last(), true
			states[i].Ceiling = max(states[i].Ceiling, peek.window.limit)
		}
	}
	return states, nil
}

// IdleSince reports whether the counter has left Redis, and the ledger has not changed it since the cutoff.
func (s State) IdleSince(cutoff time.Time) bool { return !s.InRedis && s.Updated < cutoff.UnixMilli() }

// Prune deletes a listed counter, and reports false if it has been used since it was listed.
func (e *Engine) Prune(ctx context.Context, s State) (bool, error) {
	change, err := e.Ledger.Update(ctx, recordKey(s.Key), func(record *ledger.Record, _ time.Time) ledger.Verdict {
		if record.Version != s.Version {
			return ledger.Keep
		}
		return ledger.Delete
	})
	return change.Made(), err
}

func unescape(part string) string { return key.Split(part)[0] }
