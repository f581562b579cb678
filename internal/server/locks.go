package server

import (
	"cmp"
	"context"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
	locks "github.com/ordo/ordo/internal/lock"
)

// lockGrace is how long Redis may grant nothing after a loss, which does not count against a wait.
const lockGrace = 5 * time.Second

// A keysRequest selects keys of the lock in the path.
type keysRequest struct {
	Tenant text   `json:"tenant"`
	Key    part   `json:"key"`
	Keys   []part `json:"keys"`
}

// A claim is the keys of a lock that a call is about.
type claim struct {
	*ordo.Lock
	keys []string
	wait time.Duration // positive, or [ordo.NoWait]
}

func (s *Server) claim(c *call, q *keysRequest, said ordo.LockOptions) (claim, error) {
	if err := s.enterTenant(c, q.Tenant); err != nil {
		return claim{}, err
	}
	keys := []string{string(q.Key)}
	if q.Keys != nil {
		if keys = stringsOf(q.Keys); q.Key != "" || len(keys) == 0 {
			return claim{}, refuse(invalid, "give key, or one or more keys, but not both")
		}
	}
	said.PerTenant = c.tenant != ""
	options, err := s.config.Catalog.LockOptions(c.name(), said)
	if err != nil {
		return claim{}, err
	}
	// Whatever the config file says, a request is one wait, of bounded length.
	options.Wait, options.Retries = min(cmp.Or(options.Wait, locks.DefaultWait), maxWait), 0
	lock, err := s.config.Client.Lock(c.name(), options)
	return claim{lock, keys, options.Wait}, err
}

func duration(field string, said text, parse func(string) (time.Duration, error)) (time.Duration, error) {
	if said == "" {
		return 0, nil
	}
	d, err := parse(string(said))
	if err != nil {
		return 0, refuse(invalid, "%s: %v", field, err)
	}
	return d, nil
}

func (s *Server) acquire(c *call) error {
	var q struct {
		keysRequest
		Wait    text `json:"wait"`
		Lease   text `json:"lease"`
		Permits int  `json:"permits"`
		Shared  bool `json:"shared"`
		Who     text `json:"who"`
	}
	if err := c.decode(&q); err != nil {
		return err
	}
	wait, waitErr := duration("wait", q.Wait, config.ParseWait)
	lease, leaseErr := duration("lease", q.Lease, config.ParseDuration)
	if err := cmp.Or(waitErr, leaseErr); err != nil {
		return err
	} else if wait > maxWait {
		return refuse(invalid, "a request waits for %v at most; to wait longer, ask again", maxWait)
	}
	lock, err := s.claim(c, &q.keysRequest, ordo.LockOptions{Wait: wait, Lease: lease, Permits: q.Permits})
	if err != nil {
		return err
	}
	if q.Shared {
		lock.Lock = lock.Shared()
	}
	grant, err := s.await(c, lock, cmp.Or(string(q.Who), c.r.RemoteAddr))
	if err != nil {
		return err
	}
	return c.reply(viewGrant(grant, lock.keys[0]))
}

// await queues for the lock for as long as the client stays and the server runs.
func (s *Server) await(c *call, lock claim, who string) (ordo.Grant, error) {
	if lock.wait != ordo.NoWait {
		defer s.waiting.Add(-1)
		if s.waiting.Add(1) > int64(s.config.MaxWaiting) {
			return ordo.Grant{}, refuse(tooManyWaiting, "%d requests are waiting for locks already", s.config.MaxWaiting)
		}
	}
	connected := c.r.Context()
	ctx, cancel := context.WithTimeout(ordo.WithTenant(connected, c.tenant), lock.wait+lockGrace+s.config.Timeout)
	defer cancel()
	grant, err := lock.Grant(ctx, who, lock.keys...)
	if connected.Err() == nil {
		return grant, err
	}
	if err == nil {
		_ = lock.Release(ctx, grant.Holder, lock.keys...) // if this fails, the lease runs out
	}
	return grant, refuse(unavailable, "this instance is stopping, and holds nothing for you; ask again")
}

type grantView struct {
	Holder     string      `json:"holder"`
	Token      number      `json:"token"` // of the request's first key
	Keys       []tokenView `json:"keys"`
	Queued     int64       `json:"queued_ms"`
	Trust      int64       `json:"trust_ms"`
	RenewAfter int64       `json:"renew_after_ms"`
}

type tokenView struct {
	Key      string `json:"key"`
	Token    number `json:"token"`
	Resource string `json:"resource"`
}

// viewGrant rounds the times down, which is the safe way.
func viewGrant(g ordo.Grant, firstKey string) grantView {
	view := grantView{Holder: g.Holder, Queued: g.Queued.Milliseconds(), Trust: g.Trust.Milliseconds(), RenewAfter: g.RenewAfter.Milliseconds()}
	for _, t := range g.Tokens {
		if t.Key == firstKey {
			view.Token = number(t.Value)
		}
		view.Keys = append(view.Keys, tokenView{t.Key, number(t.Value), t.Resource})
	}
	return view
}

// held reads a request about a grant.
func (s *Server) held(c *call) (lock claim, holder string, err error) {
	var q struct {
		keysRequest
		Holder text `json:"holder"`
	}
	if err = c.decode(&q); err == nil {
		lock, err = s.claim(c, &q.keysRequest, ordo.LockOptions{})
	}
	return lock, string(q.Holder), err
}

func (s *Server) renew(c *call) error {
	lock, holder, err := s.held(c)
	if err != nil {
		return err
	}
	grant, err := lock.Renew(c.ctx, holder, lock.keys...)
	if err != nil {
		return err
	}
	return c.reply(viewGrant(grant, lock.keys[0]))
}

func (s *Server) release(c *call) error {
	lock, holder, err := s.held(c)
	if err == nil {
		err = lock.Release(c.ctx, holder, lock.keys...)
	}
	if err != nil {
		return err
	}
	return c.send(append(c.answer(), `{"released":true}`+"\n"...))
}

func (s *Server) breakLock(c *call) error {
	var q struct {
		Tenant text `json:"tenant"`
		Key    part `json:"key"`
	}
	if err := c.decode(&q); err != nil {
		return err
	}
	lock, err := s.claim(c, &keysRequest{Tenant: q.Tenant, Key: q.Key}, ordo.LockOptions{})
	if err != nil {
		return err
	}
	broken, err := lock.Break(c.ctx, lock.keys[0])
	if err != nil {
		return err
	}
	s.audit(c, "broke a lock", "key", q.Key, "held", broken)
	return c.reply(map[string]bool{"broken": broken})
}

type lockView struct {
	Name    string       `json:"name"`
	Tenant  string       `json:"tenant,omitzero"`
	Key     string       `json:"key"`
	Holders []holderView `json:"holders"`
	Waiters []holderView `json:"waiters"`
}

// A holderView has no holder id, since whoever knows that can renew and release.
type holderView struct {
	Who    string    `json:"who,omitzero"`
	Host   string    `json:"host"`
	PID    int       `json:"pid"`
	Since  time.Time `json:"since"`
	Token  number    `json:"token,omitzero"`
	Shared bool      `json:"shared"`
	Broken bool      `json:"broken"`
	Behind int       `json:"behind"`
}

func viewHolders(holders []ordo.Holder) []holderView {
	views := make([]holderView, len(holders))
	for i, h := range holders {
		views[i] = holderView{h.Description, h.Host, h.PID, h.Since, number(h.Token), h.Shared, h.Broken, h.Behind}
	}
	return views
}

func (s *Server) listLocks(c *call) error {
	query, limit, err := s.listing(c, "name")
	if err != nil {
		return err
	}
	states, next, err := s.config.Client.Locks(c.ctx, ordo.LockFilter{Name: query.Get("name"), Tenant: c.tenant, After: query.Get("after"), Limit: limit})
	if err != nil {
		return err
	}
	views := make([]lockView, len(states))
	for i, l := range states {
		views[i] = lockView{l.Name, l.Tenant, l.Key, viewHolders(l.Holders), viewHolders(l.Waiters)}
	}
	return c.reply(struct {
		Locks []lockView `json:"locks"`
		Next  string     `json:"next,omitzero"`
	}{views, next})
}
