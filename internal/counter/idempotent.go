package counter

import (
	"context"
	"encoding/json"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
)

// An Answer is what a request with an idempotency key was given.
type Answer struct {
	Request string `json:"request"` // a digest of what was asked
	Last    int64  `json:"last,string"`
	At      int64  `json:"at"`     // the clock reading that chose the period, in Unix milliseconds
	Offset  int    `json:"offset"` // of the zone that it was read in, in seconds
}

// Once returns the first answer to the request with this key, and calls take if there is none yet.
//
// The key's record is empty while its first request is under way, so that concurrent
// retries wait instead of taking numbers that would be thrown away. If that request
// stalls, a retry goes ahead, and the first answer to be stored wins.
func (e *Engine) Once(ctx context.Context, key string, keep time.Duration, take func() (Answer, error)) (Answer, error) {
	key = "request/" + key
	for pause := newBackoff(); ; {
		claim, err := e.Ledger.Update(ctx, key, func(record *ledger.Record, now time.Time) ledger.Verdict {
			if record.Exists() {
				return ledger.Keep
			}
			record.Expires = now.Add(ticketTime).UnixMilli()
			return ledger.Write
		})
		switch {
		case err != nil:
			return Answer{}, err
		case claim.After.Data != "":
			return decodeAnswer(claim.After)
		case claim.Made():
			answer, err := take()
			return e.storeAnswer(ctx, claim.After, keep, answer, err)
		}
		if err := pause.wait(ctx); err != nil {
			return Answer{}, err
		}
	}
}

// storeAnswer records the answer, or after a failure frees the key for another try.
func (e *Engine) storeAnswer(ctx context.Context, claim ledger.Record, keep time.Duration, answer Answer, failure error) (Answer, error) {
	data, _ := json.Marshal(answer)
	change, err := detach(ctx, e, func(ctx context.Context) (ledger.Change, error) {
		return e.Ledger.Update(ctx, claim.Key, func(record *ledger.Record, now time.Time) ledger.Verdict {
			switch {
			case failure != nil && record.Version == claim.Version:
				return ledger.Delete
			case failure != nil, record.Data != "":
				return ledger.Keep
			}
			record.Data, record.Expires = string(data), now.Add(keep).UnixMilli()
			return ledger.Write
		})
	})
	switch {
	case failure != nil:
		return Answer{}, failure
	case err != nil:
		return Answer{}, err
	}
	return decodeAnswer(change.After)
}

func decodeAnswer(record ledger.Record) (answer Answer, err error) {
	if err := json.Unmarshal([]byte(record.Data), &answer); err != nil {
		return answer, errs.Unavailable("ledger", err)
	}
	return answer, nil
}
