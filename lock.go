package ordo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/lock"
)

// The special values of [LockOptions].Wait.
const (
	NoWait      time.Duration = -1            // answer at once
	WaitForever time.Duration = math.MaxInt64 // until the context ends
)

// LockOptions describe a [Lock]. A zero field means the default.
type LockOptions struct {
	// PerTenant gives each tenant locks of its own. Every call must then name one.
	PerTenant bool
	// Wait is how long a call queues before it returns a [BusyError]: a duration,
	// [NoWait] or [WaitForever]. The default is 3 s. The grace period after Redis
	// has lost data does not count against it.
	Wait time.Duration
	// Lease is how long the lock stays taken after its holder has died, from 100 ms
	// to 24 h. A live holder renews it. The default is 10 s.
	Lease time.Duration
	// Retries is how many more times a call waits, after the lock was busy or the
	// store unavailable. The body never runs twice.
	Retries int
	// RetryPause is the time between those waits. The default is 500 ms.
	RetryPause time.Duration
	// MaxHold ends the context of a holder that has had the lock for so long,
	// and frees the lock. By default there is no limit. A call that re-enters a
	// key stays under the limit of the call that took it, and adds none of its own.
	MaxHold time.Duration
	// Permits makes the lock a semaphore with up to 1024 holders at once. The default is 1.
	Permits int
}

const minLease, maxLease = 100 * time.Millisecond, 24 * time.Hour

func (o LockOptions) rules(name string) (lock.Rules, error) {
	r := lock.Rules{
		Name: name, Limit: cmp.Or(o.Permits, 1), MaxHold: o.MaxHold,
		Wait: cmp.Or(o.Wait, lock.DefaultWait), Lease: cmp.Or(o.Lease, 10*time.Second),
		Retries: o.Retries, RetryPause: cmp.Or(o.RetryPause, 500*time.Millisecond),
	}
	switch {
	case r.Wait < NoWait:
		return r, errs.Invalid("the wait of lock %q is %v; use a positive duration, NoWait or WaitForever", name, r.Wait)
	case r.Lease < minLease || r.Lease > maxLease:
		return r, errs.Invalid("the lease of lock %q is %v; it must be from %v to %v", name, r.Lease, minLease, maxLease)
	case r.Limit < 1 || r.Limit > lock.MaxHolders:
		return r, errs.Invalid("lock %q has %d permits; it can have from 1 to %d", name, r.Limit, lock.MaxHolders)
	case r.Retries < 0 || r.RetryPause < 0 || r.MaxHold < 0:
		return r, errs.Invalid("Retries, RetryPause and MaxHold of lock %q cannot be negative", name)
	}
	r.Lease = r.Lease.Truncate(time.Millisecond)
	return r, key.Check("lock's name", name, key.MaxName)
}

// A Lock is a family of locks, one for each key. The empty key is a key like any other.
//
// A call whose context already holds the key re-enters it. Such calls enter one
// at a time, so goroutines that share a holder's context take turns.
type Lock struct {
	client    *Client
	rules     lock.Rules
	perTenant bool
}

// Lock declares a lock. It does no I/O, and the client keeps no record of it.
func (c *Client) Lock(name string, options LockOptions) (*Lock, error) {
	rules, err := options.rules(name)
	if err = cmp.Or(err, c.locks.Check()); err != nil {
		return nil, err
	}
	return &Lock{c, rules, options.PerTenant}, nil
}

// Shared returns the same lock for readers: they hold it together, and never
// with an exclusive holder. A semaphore is shared already.
func (l *Lock) Shared() *Lock {
	shared := *l
	if l.Exclusive() {
		shared.rules.Limit = lock.MaxHolders
	}
	return &shared
}

// Exclusive reports whether a holder keeps every other out.
func (l *Lock) Exclusive() bool { return l.rules.Limit == 1 }

// Resource returns the name of the key's row in the fence table, for the tenant in ctx.
func (l *Lock) Resource(ctx context.Context, key string) (string, error) {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return "", err
	}
	return l.client.locks.Resource(l.rules.Name, tenant, key), nil
}

// Do runs body while it holds the key, and releases it when body returns or panics.
//
// If the lock is lost, the body's context ends with [ErrLost] as its cause, and
// Do reports that even if body returned nil.
func (l *Lock) Do(ctx context.Context, key string, body func(context.Context) error) error {
	return l.DoAll(ctx, []string{key}, body)
}

// DoAll is [Lock.Do] for up to 100 keys. It takes all or none, and their order does not matter.
func (l *Lock) DoAll(ctx context.Context, keys []string, body func(context.Context) error) error {
	hold, err := l.acquire(ctx, keys)
	if err != nil {
		return err
	}
	return runHeld(hold, body)
}

func (l *Lock) tenant(ctx context.Context) (string, error) {
	return l.client.tenantFor(ctx, l.rules.Name, l.perTenant)
}

func (l *Lock) acquire(ctx context.Context, keys []string) (*lock.Hold, error) {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return nil, err
	}
	hold, err := l.client.locks.Acquire(ctx, &l.rules, tenant, keys)
	return hold, lockError(err)
}

func runHeld(hold *lock.Hold, body func(context.Context) error) (err error) {
	defer func() {
		switch loss := hold.Release(); {
		case loss == nil || errors.Is(err, loss):
		case err == nil:
			err = loss
		default:
			err = fmt.Errorf("%w, and the body failed: %w", loss, err)
		}
	}()
	return body(hold)
}

// Locked returns fn with the same signature, run while it holds the key of its request.
// If the lock was lost, it returns the zero result.
func Locked[Req, Res any](l *Lock, key func(Req) string, fn func(context.Context, Req) (Res, error)) func(context.Context, Req) (Res, error) {
	return func(ctx context.Context, request Req) (result Res, err error) {
		err = l.Do(ctx, key(request), func(ctx context.Context) (err error) {
			result, err = fn(ctx, request)
			return err
		})
		if errors.Is(err, ErrLost) {
			return *new(Res), err
		}
		return result, err
	}
}

// OncePerTick runs body under the lock, unless some process has begun this tick
// or a later one. The tick is the time for which the run was scheduled, the same
// on every host. It is recorded in the ledger first, so a run that fails is not repeated.
func (l *Lock) OncePerTick(ctx context.Context, key string, tick time.Time, body func(context.Context) error) (ran bool, err error) {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return false, err
	}
	hold, err := l.client.locks.AcquireTick(ctx, &l.rules, tenant, key, tick)
	if hold == nil {
		return false, lockError(err)
	}
	return true, runHeld(hold, body)
}

// A Hold is a lock that was taken with [Lock.Acquire].
type Hold struct{ hold *lock.Hold }

// Acquire takes the keys, or the empty key if there are none, for work that a
// closure cannot hold. They stay taken until [Hold.Release], even if ctx ends.
func (l *Lock) Acquire(ctx context.Context, keys ...string) (*Hold, error) {
	hold, err := l.acquire(ctx, orEmptyKey(keys))
	if err != nil {
		return nil, err
	}
	return &Hold{hold}, nil
}

func orEmptyKey(keys []string) []string {
	if len(keys) == 0 {
		return []string{""}
	}
	return keys
}

// Context ends with the context of the call, on release, or with the cause [ErrLost].
func (h *Hold) Context() context.Context { return h.hold }

// Release frees the keys. It returns [ErrLost] if they were lost first, and may be called again.
func (h *Hold) Release() error { return h.hold.Release() }

// Margin is how long the holder has to stop its work after its context ended
// with [ErrLost], before a rival can enter: a fifth of the lease, and at most 1 s.
func (h *Hold) Margin() time.Duration { return h.hold.Margin() }

// Token returns the fencing token of the innermost hold in ctx, or 0 if there is
// none. It is above that of every earlier grant of the lock. With several keys
// it is the first key's; see [Tokens].
func Token(ctx context.Context) int64 {
	if hold := lock.From(ctx); hold != nil {
		return hold.Token()
	}
	return 0
}

// A KeyToken is the fencing token of one key.
type KeyToken struct {
	Key      string
	Resource string // the lock's row in the fence table
	Value    int64
}

// Tokens returns the token for each key of the innermost hold in ctx, in the order of their resources.
func Tokens(ctx context.Context) []KeyToken {
	if hold := lock.From(ctx); hold != nil {
		return keyTokens(hold.Tokens())
	}
	return nil
}

func keyTokens(tokens []lock.Token) []KeyToken {
	converted := make([]KeyToken, len(tokens))
	for i, token := range tokens {
		converted[i] = KeyToken(token)
	}
	return converted
}
