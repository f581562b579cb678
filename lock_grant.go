package ordo

import (
	"context"
	"time"

	"github.com/ordo/ordo/internal/lock"
)

// A Grant is a lock held on behalf of somebody else, such as an HTTP client. No
// process renews it or passes it on, and it outlives the client that made it.
//
// Its holder may rely on it until Queued + Trust after it sent its request.
type Grant struct {
	Holder     string     // the id by which any process can renew or release it
	Tokens     []KeyToken // one for each key
	Queued     time.Duration
	Trust      time.Duration
	RenewAfter time.Duration // counted like Trust
}

// Grant takes the keys, or the empty key if there are none, and leaves them to
// the caller. The description, of up to 160 bytes, says who that is.
func (l *Lock) Grant(ctx context.Context, description string, keys ...string) (Grant, error) {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return Grant{}, err
	}
	return publicGrant(l.client.locks.Grant(ctx, &l.rules, tenant, orEmptyKey(keys), description))
}

// Renew extends a grant by the lease that it was made with, or returns [ErrLost].
func (l *Lock) Renew(ctx context.Context, holder string, keys ...string) (Grant, error) {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return Grant{}, err
	}
	return publicGrant(l.client.locks.Renew(ctx, &l.rules, tenant, orEmptyKey(keys), holder))
}

// Release frees a grant, even if ctx has ended. It returns [ErrLost] if the grant
// had lapsed, been broken or been released before.
func (l *Lock) Release(ctx context.Context, holder string, keys ...string) error {
	tenant, err := l.tenant(ctx)
	if err != nil {
		return err
	}
	return l.client.locks.Release(ctx, &l.rules, tenant, orEmptyKey(keys), holder)
}

func publicGrant(g lock.Grant, err error) (Grant, error) {
	if err != nil {
		return Grant{}, lockError(err)
	}
	return Grant{g.Holder, keyTokens(g.Tokens), g.Queued, g.Trust, g.Trust / 3}, nil
}
