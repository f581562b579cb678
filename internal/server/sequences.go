package server

import (
	"golang.org/x/sync/errgroup"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/server/metrics"
)

type sequenceView struct {
	Name string `json:"name"`
	settings
	PerTenant  bool     `json:"per_tenant"`
	Scope      []string `json:"scope"`
	NeedsFloor bool     `json:"needs_floor"`
	Gapless    bool     `json:"gapless"`

	// Current is set if the caller has one counter of the sequence in this period.
	Current *counterView `json:"current,omitzero"`
	// Activity counts the numbers of every tenant, so a token that is bound to one gets none.
	Activity *metrics.Activity `json:"activity,omitzero"`
}

func (s *Server) viewSequence(c *call, d ordo.Definition) *sequenceView {
	view := &sequenceView{
		Name: d.Name, settings: settingsOf(d), PerTenant: d.Options.PerTenant, Scope: orEmpty(d.Options.Scope),
		NeedsFloor: d.NeedsFloor, Gapless: d.Gapless,
	}
	if !c.confined() {
		view.Activity = s.config.Metrics.Activity(d.Name)
	}
	if len(view.Scope) == 0 && view.PerTenant == (c.tenant != "") {
		// The definition is worth showing even if the counter is out of reach.
		if serial, err := s.config.Catalog.Serial(c.ctx, config.Request{Name: d.Name, Access: config.Existing}); err == nil {
			if counter, err := serial.Counter(c.ctx); err == nil {
				view.Current = viewCounter(counter)
			}
		}
	}
	return view
}

func (s *Server) getSequence(c *call) error {
	query, err := c.query("tenant")
	if err != nil {
		return err
	}
	if err := s.enterTenant(c, text(query.Get("tenant"))); err != nil {
		return err
	}
	d, err := s.config.Catalog.Definition(c.ctx, c.name())
	if err != nil {
		return err
	}
	if c.confined() && !d.Options.PerTenant {
		return refuse(forbidden, "the token is bound to a tenant, and %q is shared", d.Name)
	}
	return c.reply(s.viewSequence(c, d))
}

func (s *Server) listSequences(c *call) error {
	query, limit, err := s.listing(c, "prefix")
	if err != nil {
		return err
	}
	var page struct {
		Sequences []*sequenceView `json:"sequences"`
		Next      string          `json:"next,omitzero"`
	}
	var definitions []ordo.Definition
	for d, err := range s.config.Catalog.Definitions(c.ctx, query.Get("prefix"), query.Get("after")) {
		if err != nil {
			return err
		}
		if c.tenant != "" && !d.Options.PerTenant {
			continue
		}
		if len(definitions) == limit {
			page.Next = definitions[limit-1].Name
			break
		}
		definitions = append(definitions, d)
	}

	page.Sequences = make([]*sequenceView, len(definitions))
	var reads errgroup.Group // which share trips to the stores
	reads.SetLimit(64)
	for i, d := range definitions {
		reads.Go(func() error {
			page.Sequences[i] = s.viewSequence(c, d)
			return nil
		})
	}
	_ = reads.Wait()
	return c.reply(page)
}

// orEmpty makes a list [] in JSON, and not null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
