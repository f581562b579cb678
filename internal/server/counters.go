package server

import (
	"net/url"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
)

type counterView struct {
	Tenant  string    `json:"tenant,omitzero"`
	Scope   []string  `json:"scope"`
	Period  string    `json:"period,omitzero"`
	Last    number    `json:"last"`
	Used    float64   `json:"used"`
	InRedis bool      `json:"in_redis,omitzero"`
	Expires time.Time `json:"expires,omitzero"`
}

func viewCounter(c ordo.Counter) *counterView {
	return &counterView{c.Tenant, orEmpty(c.Scope), c.Period, number(c.Last), c.Used, c.InRedis, c.Expires}
}

func replyWithCounter(c *call, serial *ordo.Serial, scope []string) error {
	counter, err := serial.Counter(c.ctx, scope...)
	if err != nil {
		return err
	}
	return c.reply(viewCounter(counter))
}

func (s *Server) last(c *call) error {
	query, err := c.query("tenant", "scope", "date", "period")
	if err != nil {
		return err
	}
	q := counterRequest{Tenant: text(query.Get("tenant")), Date: text(query.Get("date")), Period: text(query.Get("period"))}
	serial, err := s.serial(c, &q, config.Existing, config.Settings{})
	if err != nil {
		return err
	}
	return replyWithCounter(c, serial, query["scope"])
}

func (s *Server) advance(c *call) error {
	var q struct {
		counterRequest
		settings
		Value *number `json:"value"`
	}
	if err := c.decode(&q); err != nil {
		return err
	} else if q.Value == nil {
		return refuse(invalid, "give value: the highest number in use")
	}
	// It may be a new sequence: a team moving in sets its counters before it takes a number.
	serial, err := s.serial(c, &q.counterRequest, config.Create, q.said())
	if err != nil {
		return err
	}
	scope := stringsOf(q.Scope)
	if err := serial.Advance(c.ctx, int64(*q.Value), scope...); err != nil {
		return err
	}
	s.audit(c, "advanced a counter", "scope", scope, "date", q.Date, "period", q.Period, "value", int64(*q.Value))
	return replyWithCounter(c, serial, scope)
}

func (s *Server) resync(c *call) error {
	var q counterRequest
	if err := c.decode(&q); err != nil {
		return err
	}
	serial, err := s.serial(c, &q, config.Existing, config.Settings{})
	if err != nil {
		return err
	}
	scope := stringsOf(q.Scope)
	if err := serial.Resync(c.ctx, scope...); err != nil {
		return err
	}
	s.audit(c, "resynchronised a counter", "scope", scope, "date", q.Date, "period", q.Period)
	return replyWithCounter(c, serial, scope)
}

// audit logs what an administrator did.
func (s *Server) audit(c *call, action string, args ...any) {
	s.config.Logger.With("name", c.name(), "tenant", c.tenant, "token", c.caller.Name, "from", c.r.RemoteAddr).Info(action, args...)
}

// listing reads the parameters that all listings have, and allows these filters too.
func (s *Server) listing(c *call, filters ...string) (query url.Values, limit int, err error) {
	if query, err = c.query(append(filters, "tenant", "after", "limit")...); err != nil {
		return nil, 0, err
	}
	if limit, err = pageSize(query); err != nil {
		return nil, 0, err
	}
	return query, limit, s.enterTenant(c, text(query.Get("tenant")))
}

func (s *Server) listCounters(c *call) error {
	query, limit, err := s.listing(c, "scope", "prefix")
	if err != nil {
		return err
	}
	serial, err := s.config.Catalog.Serial(c.ctx, config.Request{Name: c.name(), Tenant: c.tenant != "", Access: config.Existing})
	if err != nil {
		return err
	}
	page := struct {
		Counters []*counterView `json:"counters"`
		Next     string         `json:"next,omitzero"`
	}{Counters: []*counterView{}}
	var cursor string
	for counter, err := range serial.Counters(c.ctx, ordo.CounterQuery{Tenant: c.tenant, Scope: query["scope"], Prefix: query.Get("prefix"), After: query.Get("after")}) {
		if err != nil {
			return err
		}
		if len(page.Counters) == limit {
			page.Next = cursor
			break
		}
		page.Counters, cursor = append(page.Counters, viewCounter(counter)), counter.Cursor
	}
	return c.reply(page)
}
