package lock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/ordo/ordo/internal/batch"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// detached is what a grant needs that the process will not look after.
type detached struct {
	holder id
	who    string
	first  moment // no later than the store granted its first key, from when renewals count MaxHold
	trust  moment // until which all its keys are trusted
}

// forLock returns the id of a holder's entry for one of its locks.
func (holder id) forLock(lock string) id {
	sum := sha256.Sum256(append(holder[:], lock...))
	copy(holder[processSize:], sum[:])
	return holder
}

// A Grant is a hold that lives in the store alone.
type Grant struct {
	Holder string
	Tokens []Token
	Queued time.Duration // from the call until the moment from which Trust counts
	Trust  time.Duration
	held   time.Duration // so far, at a renewal
}

// Grant takes all the keys or none, and leaves them to whoever knows the holder id.
func (e *Engine) Grant(ctx context.Context, rules *Rules, tenant string, keys []string, description string) (Grant, error) {
	if len(description) > MaxDescription {
		return Grant{}, key.Check("holder's description", description, MaxDescription)
	}
	if longest := max(rules.MaxHold.Round(time.Millisecond), grace); rules.MaxHold > 0 && rules.Lease > longest {
		// Only the lease ends a grant that its client abandons.
		shortened := *rules
		shortened.Lease, rules = longest, &shortened
	}
	began, d := now(), &detached{who: describe(description)}
	h, err := e.acquire(ctx, rules, tenant, keys, d)
	if err != nil {
		return Grant{}, err
	}
	return Grant{hex.EncodeToString(d.holder[:]), h.Tokens(), h.since - began, d.trust - h.since, 0}, nil
}

// detach makes the engine forget the hold's claims.
func (h *Hold) detach() error {
	h.engine.mu.Lock()
	defer h.engine.mu.Unlock()
	d := h.detached
	if d.trust = d.first + min(cmp.Or(h.rules.MaxHold, never), never/2); h.loss != nil || d.trust <= h.since {
		return errLateGrant
	}
	h.cancel(nil)
	for i := range h.seats {
		s := &h.seats[i]
		d.trust = min(d.trust, moment(s.claim.trust.Load()))
		h.engine.clock.clear(&s.alarm)
		s.claim.forget()
	}
	return nil
}

// Renew extends a grant. Its Trust counts from the call.
func (e *Engine) Renew(ctx context.Context, rules *Rules, tenant string, keys []string, holder string) (Grant, error) {
	grant, err := e.renew(ctx, rules, tenant, keys, holder)
	if e.Observer != nil && errors.Is(err, errs.ErrLost) {
		e.Observer.Held(rules.Name, 0, err)
	}
	return grant, err
}

func (e *Engine) renew(ctx context.Context, rules *Rules, tenant string, keys []string, holder string) (Grant, error) {
	entries, err := e.tell(ctx, verbRenew, rules.Name, tenant, keys, holder)
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{Holder: holder, Trust: never}
	for i, entry := range entries {
		grant.held = entry.age()
		left := cmp.Or(rules.MaxHold, never) - grant.held
		if err := entry.loss(); err != nil {
			return Grant{}, err
		} else if left <= 0 {
			// Its trust is over, since no answer promised more than was left.
			_, _ = e.tell(ctx, verbRelease, rules.Name, tenant, keys, holder)
			return Grant{}, errMaxHold
		}
		grant.Trust = min(grant.Trust, entry.window()-margin(entry.lease), left)
		grant.Tokens = append(grant.Tokens, Token{keys[i], e.Resource(rules.Name, tenant, keys[i]), entry.token})
	}
	return grant, nil
}

// Release frees a grant, and says if it had been lost.
func (e *Engine) Release(ctx context.Context, rules *Rules, tenant string, keys []string, holder string) error {
	// A release cannot tell a lost grant from its own repeat, so a renewal asks first.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.store.patience())
	defer cancel()
	grant, loss := e.renew(ctx, rules, tenant, keys, holder)
	if loss != nil && !errors.Is(loss, errs.ErrLost) {
		return errs.Unavailable("the store", loss)
	}
	if e.Observer != nil {
		e.Observer.Held(rules.Name, grant.held, loss)
	}
	_, err := e.tell(ctx, verbRelease, rules.Name, tenant, keys, holder)
	return cmp.Or(loss, errs.Unavailable("the store", err))
}

// tell sends one request for each key, on behalf of no claim.
func (e *Engine) tell(ctx context.Context, verb verb, name, tenant string, keys []string, holder string) ([]entry, error) {
	if err := checkKeys(keys); err != nil {
		return nil, err
	}
	bytes, err := hex.DecodeString(holder)
	if err != nil || len(bytes) != len(id{}) {
		return nil, errs.Invalid("the holder id is not the 32 hex digits that came with the grant")
	}
	e.mu.Lock()
	err = e.run()
	e.mu.Unlock()
	if err != nil {
		return nil, err
	}
	pending := make([]batch.Pending[request, answer], len(keys))
	for i, k := range keys {
		lock := key.Join(name, tenant, k)
		pending[i] = e.tripsOf(lock).Submit(request{verb: verb, lock: lock, terms: terms{id: id(bytes).forLock(lock)}})
	}
	entries := make([]entry, len(keys))
	for i, p := range pending {
		answer, err := p.Wait(ctx)
		if err != nil {
			return nil, err
		}
		entries[i] = answer.entry
	}
	return entries, nil
}
