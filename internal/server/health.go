package server

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

func (s *Server) healthz(c *call) error { return c.reply(map[string]string{"status": "ok"}) }

// probeTime is how long a health check waits for the stores.
const probeTime = 2 * time.Second

func (s *Server) readyz(c *call) error {
	ctx, cancel := context.WithTimeout(c.ctx, probeTime)
	defer cancel()
	status := s.config.Client.Status(ctx)
	if err := cmp.Or(status.RedisErr, status.LedgerErr); err != nil {
		return err
	}
	return s.healthz(c)
}

type storeView struct {
	State string `json:"state"` // up, down or unused
	Error string `json:"error,omitzero"`
}

func (c *call) viewStore(err error) storeView {
	if err != nil {
		return storeView{"down", c.storeFault(err)}
	}
	return storeView{State: "up"}
}

func (s *Server) status(c *call) error {
	ctx, cancel := context.WithTimeout(c.ctx, probeTime)
	defer cancel()
	status := s.config.Client.Status(ctx)
	redis := c.viewStore(status.RedisErr)
	if !s.config.About.HasRedis {
		redis.State = "unused"
	}
	return c.reply(struct {
		About
		Redis    storeView `json:"redis"`
		Ledger   storeView `json:"ledger"`
		Cached   bool      `json:"cached"`
		Restored time.Time `json:"restored,omitzero"`
		Role     string    `json:"role"`
		Tenant   string    `json:"tenant,omitzero"`
	}{s.config.About, redis, c.viewStore(status.LedgerErr), status.Cached, status.Restored, c.caller.Role.String(), cmp.Or(c.caller.Tenant, s.config.Tenant)})
}

func (s *Server) metrics(c *call) error {
	if c.confined() {
		return refuse(forbidden, "the metrics cover every tenant, and the token is bound to one")
	}
	s.config.Metrics.ServeHTTP(c.w, c.r)
	return nil
}

//go:embed openapi.yaml
var openAPISource []byte

var openAPIDocument = sync.OnceValues(func() ([]byte, error) {
	var document map[string]any
	if err := yaml.Unmarshal(openAPISource, &document); err != nil {
		return nil, err
	}
	return json.MarshalIndent(document, "", "  ")
})

func (s *Server) openAPI(c *call) error {
	document, err := openAPIDocument()
	if err != nil {
		return err
	}
	return c.send(document)
}
