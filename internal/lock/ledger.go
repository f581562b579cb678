package lock

import (
	"context"
	"encoding/base64"
	"strings"
	"sync"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
)

const (
	recordPrefix = "lock/"
	recordFormat = "1:"
	// linger keeps the last token of a free lock, in case the clock is set back.
	linger = time.Hour
)

// ledgerStore keeps each queue in a record of a local ledger, whose number is the last token.
type ledgerStore struct {
	ledger *ledger.Store
	wake   waker
}

func (*ledgerStore) shards() int        { return 1 }
func (*ledgerStore) shardOf(string) int { return 0 }

// Only this process's waiters are woken. Those of others find out by asking.
func (*ledgerStore) listen(context.Context)     {}
func (*ledgerStore) longestPoll() time.Duration { return 20 * time.Millisecond }

// A busy disk can take seconds over a commit.
func (*ledgerStore) patience() time.Duration { return 10 * time.Second }

func (s *ledgerStore) send(ctx context.Context, _ int, calls []call) {
	var updates sync.WaitGroup // which the ledger commits together
	for _, g := range groupByLock(calls) {
		updates.Go(func() { g.fail(s.update(ctx, g.lock(), g)) })
	}
	updates.Wait()
}

func (s *ledgerStore) update(ctx context.Context, lock string, calls group) error {
	requests := make([]request, len(calls))
	for i, c := range calls {
		requests[i] = c.Request
	}
	change, err := s.ledger.Update(ctx, recordPrefix+lock, func(record *ledger.Record, now time.Time) ledger.Verdict {
		q, err := decodeQueue(*record, now)
		if err != nil {
			return ledger.Keep
		}
		q.serve(requests)
		return q.store(record)
	})
	if err != nil {
		return err
	}
	// An edit can have no other effect, so the answers come from replaying the one that counted.
	q, err := decodeQueue(change.Before, change.Now)
	if err != nil {
		return err
	}
	answers, woken := q.serve(requests)
	for i, c := range calls {
		c.Result.entry = answers[i]
	}
	for _, e := range woken {
		s.wake(e)
	}
	return nil
}

func decodeQueue(record ledger.Record, now time.Time) (queue, error) {
	text, known := strings.CutPrefix(record.Data, recordFormat)
	packed, err := base64.StdEncoding.DecodeString(text)
	if record.Exists() && (!known || err != nil) {
		return queue{}, refusal{errs.New(errs.ErrConflict, "the record %s has a format that this release cannot read; upgrade Ordo", record.Key)}
	}
	return queue{entries: live(reader(packed), now.UnixMicro()), token: record.Number, now: now.UnixMicro()}, nil
}

func (q *queue) store(record *ledger.Record) ledger.Verdict {
	var packed []byte
	last := q.token
	for _, e := range q.entries {
		packed, last = e.append(packed), max(last, e.lapses())
	}
	data := recordFormat + base64.StdEncoding.EncodeToString(packed)
	if data == record.Data || !record.Exists() && len(packed) == 0 {
		return ledger.Keep
	}
	record.Data, record.Number, record.Expires = data, q.token, time.UnixMicro(last).Add(linger).UnixMilli()
	return ledger.Write
}

func (s *ledgerStore) scan(ctx context.Context, prefix string, visit func(string, []entry)) error {
	for record, err := range s.ledger.Scan(ctx, recordPrefix+prefix, "") {
		if err != nil {
			return err
		}
		q, err := decodeQueue(record, time.Now())
		if err != nil {
			return err
		}
		visit(strings.TrimPrefix(record.Key, recordPrefix), q.entries)
	}
	return nil
}
