package ordo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/pattern"
)

// takeOnce answers a call that has an idempotency key. Keys belong to a sequence and a tenant.
func (s *Sequence) takeOnce(ctx context.Context, t *target, n int64, scope []string) (int64, *pattern.Stamp, error) {
	if err := key.Check("idempotency key", s.call.IdempotencyKey, key.MaxScope); err != nil {
		return 0, nil, err
	}
	if s.options.Gapless != nil {
		return 0, nil, errs.Invalid("a gapless number takes no idempotency key, since a rollback would leave the key holding it; save the key in the same transaction")
	}
	// The floor and the expiry are left out: a retry may well compute them anew.
	var date time.Time
	if !s.call.Date.IsZero() || s.call.Period != "" {
		date = t.at
	}
	digest := sha256.Sum256(fmt.Append(nil, n, " ", date.UnixMilli(), " ", key.Join(scope...)))
	request := fmt.Sprintf("%x", digest[:12])

	answer, err := s.client.counters.Once(ctx, key.Join(s.name, t.tenant, s.call.IdempotencyKey), s.client.config.IdempotencyTime, func() (counter.Answer, error) {
		last, err := s.take(ctx, t, n, scope)
		return counter.Answer{Request: request, Last: last, At: t.at.UnixMilli(), Offset: s.zoneOffset(t.at)}, err
	})
	switch {
	case err != nil:
		return 0, nil, err
	case answer.Request != request:
		return 0, nil, errs.New(ErrKeyReused, "the idempotency key %q was first used with another scope, count or date; use a new key for a new request", s.call.IdempotencyKey)
	}
	// If the sequence names no zone, the first answer may have been printed in another.
	at := time.UnixMilli(answer.At)
	if at = at.Add(time.Duration(answer.Offset-s.zoneOffset(at)) * time.Second); !t.stamp.Covers(at) {
		return answer.Last, s.pattern.At(at), nil
	}
	return answer.Last, t.stamp, nil
}

func (d *declaration) zoneOffset(t time.Time) int {
	if t = t.Local(); d.options.Zone != nil {
		t = t.In(d.options.Zone)
	}
	_, offset := t.Zone()
	return offset
}
