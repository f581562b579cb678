package server

import (
	"maps"
	"slices"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/pattern"
)

func (s *Server) parse(c *call) error {
	var q struct {
		Tenant text   `json:"tenant"`
		Scope  []part `json:"scope"`
		Text   text   `json:"text"`
	}
	if err := c.decode(&q); err != nil {
		return err
	}
	serial, err := s.serial(c, &counterRequest{Tenant: q.Tenant}, config.Existing, config.Settings{})
	if err != nil {
		return err
	}
	parsed, err := serial.Parse(string(q.Text), stringsOf(q.Scope)...)
	if err != nil {
		return err
	}
	return c.reply(struct {
		Number number    `json:"number"`
		Date   time.Time `json:"date,omitzero"`
		Period string    `json:"period,omitzero"`
		Scope  []string  `json:"scope"`
	}{number(parsed.Number), parsed.Date, parsed.Period.Label, orEmpty(parsed.Scope)})
}

// A sample is how a pattern prints one period.
type sample struct {
	Period  string    `json:"period,omitzero"`
	Starts  time.Time `json:"starts,omitzero"`
	Numbers []string  `json:"numbers"`
}

// preview prints the first numbers of this period and the next, and touches no store.
func (s *Server) preview(c *call) error {
	var q struct {
		format
		Scope map[string]part `json:"scope"`
		Date  text            `json:"date"`
	}
	if err := c.decode(&q); err != nil {
		return err
	} else if len(q.Scope) > key.MaxParts {
		return refuse(invalid, "the scope has %d parts; the limit is %d", len(q.Scope), key.MaxParts)
	}
	d, err := (&settings{format: q.format}).said().Apply(ordo.Definition{})
	if err != nil {
		return err
	}
	d.Options.Scope = slices.Sorted(maps.Keys(q.Scope))
	p, err := config.Compile(d)
	if err != nil {
		return err
	}
	at := time.Now()
	if q.Date != "" {
		if at, err = p.Calendar().ParseDate(string(q.Date)); err != nil {
			return refuse(invalid, "%v", err)
		}
	}

	var scope []string
	for _, name := range d.Options.Scope {
		scope = append(scope, string(q.Scope[name]))
	}
	sampleOf := func(stamp *pattern.Stamp) sample {
		return sample{stamp.Period.Label, stamp.Period.Start, []string{stamp.Format(scope, 1), stamp.Format(scope, 2), stamp.Format(scope, 3)}}
	}
	stamp := p.At(at)
	samples := []sample{sampleOf(stamp)}
	if end := stamp.Period.End; !end.IsZero() && end.Year() <= 9999 {
		samples = append(samples, sampleOf(p.At(end)))
	}
	return c.reply(struct {
		Reset   ordo.Reset `json:"reset"`
		Max     number     `json:"max"`
		Samples []sample   `json:"samples"`
	}{p.Calendar().Reset, number(p.Max()), samples})
}
