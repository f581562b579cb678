package server

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
)

// A counterRequest selects a counter of the sequence in the path.
type counterRequest struct {
	Tenant text   `json:"tenant"`
	Scope  []part `json:"scope"`
	Date   text   `json:"date"`
	Period text   `json:"period"`

	Floor     *number `json:"floor"`
	ExpiresAt text    `json:"expires_at"`
	ExpiresIn text    `json:"expires_in"`

	idempotencyKey string
}

// A format says how numbers are printed.
type format struct {
	Pattern      text `json:"pattern"`
	Zone         text `json:"zone,omitzero"`
	Reset        text `json:"reset"`
	FiscalStart  text `json:"fiscal_start"`
	DayStart     text `json:"day_start"`
	Widen        bool `json:"widen"`
	AllowRepeats bool `json:"allow_repeats"`
}

// settings are [config.Settings] in JSON.
type settings struct {
	format
	Start    text `json:"start"`
	Max      text `json:"max,omitzero"`
	Step     text `json:"step"`
	Offset   text `json:"offset"`
	Expiring bool `json:"expiring"`
}

func (s *settings) said() config.Settings {
	return config.Settings{
		Pattern: string(s.Pattern), Zone: string(s.Zone), Reset: string(s.Reset), FiscalStart: string(s.FiscalStart), DayStart: string(s.DayStart),
		Start: string(s.Start), Max: string(s.Max), Step: string(s.Step), Offset: string(s.Offset),
		Widen: s.Widen, AllowRepeats: s.AllowRepeats, Expiring: s.Expiring,
	}
}

func settingsOf(d ordo.Definition) settings {
	s := config.SettingsOf(d)
	return settings{
		format{text(s.Pattern), text(s.Zone), text(s.Reset), text(s.FiscalStart), text(s.DayStart), s.Widen, s.AllowRepeats},
		text(s.Start), text(s.Max), text(s.Step), text(s.Offset), s.Expiring,
	}
}

// serial returns the sequence in the path, set for this call.
func (s *Server) serial(c *call, q *counterRequest, access config.Access, said config.Settings) (*ordo.Serial, error) {
	if err := s.enterTenant(c, q.Tenant); err != nil {
		return nil, err
	}
	serial, err := s.config.Catalog.Serial(c.ctx, config.Request{Name: c.name(), Parts: len(q.Scope), Tenant: c.tenant != "", Access: access, Settings: said})
	if err != nil {
		return nil, err
	}
	with := ordo.Call{Period: string(q.Period), Floor: (*int64)(q.Floor), IdempotencyKey: q.idempotencyKey}
	if q.Date != "" {
		with.Date, err = serial.ParseDate(string(q.Date))
	}
	if q.ExpiresAt != "" && err == nil {
		with.ExpiresAt, err = serial.ParseDate(string(q.ExpiresAt))
	}
	if q.ExpiresIn != "" && err == nil {
		with.ExpiresIn, err = duration("expires_in", q.ExpiresIn, config.ParseDuration)
	}
	if with != (ordo.Call{}) {
		serial = serial.With(with)
	}
	return serial, err
}

// idempotencyKey reads the header, with or without the quotes that its draft standard asks for.
func idempotencyKey(r *http.Request) (string, error) {
	values := r.Header["Idempotency-Key"]
	if len(values) == 0 {
		return "", nil
	}
	key := values[0]
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = key[1 : len(key)-1]
	}
	if key == "" || len(values) > 1 {
		return "", refuse(invalid, "send one Idempotency-Key that is not empty, or none")
	}
	return key, nil
}

func (s *Server) next(c *call) (err error) {
	var q struct {
		counterRequest
		settings
		Count *number `json:"count"`
	}
	if err := c.decode(&q); err != nil {
		return err
	}
	count := int64(1)
	if q.Count != nil {
		if count = int64(*q.Count); count < 1 || count > maxCount {
			return refuse(invalid, "the count is %d; use 1 to %d", count, maxCount)
		}
	}
	if q.idempotencyKey, err = idempotencyKey(c.r); err != nil {
		return err
	}
	serial, err := s.serial(c, &q.counterRequest, config.Create, q.said())
	if err != nil {
		return err
	}
	batch, err := serial.Take(c.ctx, count, stringsOf(q.Scope)...)
	if err != nil {
		return err
	}
	answer := append(c.answer(), `{"numbers":[`...)
	for printed := range batch.All() {
		answer = append(appendString(answer, printed), ',')
	}
	return c.send(append(answer[:len(answer)-1], "]}\n"...))
}

func (s *Server) getID(c *call) error {
	return s.takeToday(c, func(b []byte, _ string, n int64) []byte { return strconv.AppendInt(b, n, 10) })
}

func (s *Server) getIDByToday(c *call) error {
	return s.takeToday(c, func(b []byte, day string, n int64) []byte {
		return fmt.Appendf(b, `"%s%06d"`, strings.ReplaceAll(day, "-", ""), n)
	})
}

// takeToday serves the two routes of the common "date and INCR" recipe. They
// print the number themselves, so they work with any daily sequence, whatever its pattern.
func (s *Server) takeToday(c *call, appendData func(b []byte, day string, n int64) []byte) (err error) {
	if c.r.Method == http.MethodHead {
		return c.send(nil)
	}
	if header(c.r, "Sec-Purpose") != "" {
		return refuse(forbidden, "a browser's prefetch takes no number")
	}
	var q counterRequest
	if c.r.URL.RawQuery != "" { // other parameters are there to defeat caches
		q.Tenant = text(c.r.URL.Query().Get("tenant"))
	}
	if q.idempotencyKey, err = idempotencyKey(c.r); err != nil {
		return err
	}
	serial, err := s.serial(c, &q, config.Create, config.Settings{Reset: string(ordo.Daily)})
	if err != nil {
		return err
	}
	batch, err := serial.Take(c.ctx, 1)
	if err != nil {
		return err
	}
	answer := appendData(append(c.answer(), `{"data":`...), batch.Period.Label, batch.Numbers.First)
	return c.send(append(answer, "}\n"...))
}
