// Package server offers Ordo's numbers and locks over HTTP.
//
// It is a thin layer: it reads requests, decides who may ask, and calls package
// ordo. An instance keeps nothing that matters, since counters and grants live
// in the stores. So any instance can answer any request, and one that is killed
// loses only the answers that it had not sent. When a store is slow or dead, a
// request ends with a 503 problem after [Config.Timeout].
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
	"github.com/ordo/ordo/internal/server/console"
	"github.com/ordo/ordo/internal/server/metrics"
)

// The limits of one request.
const (
	maxBody    = 64 << 10
	maxHeaders = 16 << 10
	maxCount   = 10_000
	maxPage    = 1000
	maxWait    = time.Minute
)

// Config is what a [Server] needs. Only Tokens and Tenant may be left out.
type Config struct {
	Client  *ordo.Client
	Catalog *config.Catalog
	// Metrics must also be the client's observer.
	Metrics *metrics.Metrics
	Logger  *slog.Logger

	// Without Tokens, everyone on this machine may do everything.
	Tokens []config.Token
	// Tenant is that of the requests which name none.
	Tenant string
	// Timeout is how long a request waits for the stores.
	Timeout time.Duration
	// MaxWaiting is the most requests that may wait for locks at once.
	MaxWaiting int
	About      About
}

// About describes the instance to its operator.
type About struct {
	Version   string `json:"version"`
	Namespace string `json:"namespace"`
	HasRedis  bool   `json:"-"`
}

// A Server is the service's [http.Handler].
type Server struct {
	config   Config
	mux      *http.ServeMux
	gate     gate
	deadline sharedDeadline
	waiting  atomic.Int64
	lastLog  atomic.Int64 // the second in which a store's failure was last logged
}

// A route is one operation of openapi.yaml.
type route struct {
	name, method, path string
	role               config.Role
	handle             func(*Server, *call) error
}

const anyone config.Role = 0

var routes = []route{
	{"next", "POST", "/v1/sequences/{name}/next", config.Use, (*Server).next},
	{"getId", "GET", "/getId/{name}", config.Use, (*Server).getID},
	{"getIdByToday", "GET", "/getIdByToday/{name}", config.Use, (*Server).getIDByToday},
	{"listSequences", "GET", "/v1/sequences", config.Read, (*Server).listSequences},
	{"getSequence", "GET", "/v1/sequences/{name}", config.Read, (*Server).getSequence},
	{"last", "GET", "/v1/sequences/{name}/last", config.Read, (*Server).last},
	{"listCounters", "GET", "/v1/sequences/{name}/counters", config.Read, (*Server).listCounters},
	{"advance", "POST", "/v1/sequences/{name}/advance", config.Administer, (*Server).advance},
	{"resync", "POST", "/v1/sequences/{name}/resync", config.Administer, (*Server).resync},
	{"parse", "POST", "/v1/sequences/{name}/parse", config.Read, (*Server).parse},
	{"preview", "POST", "/v1/preview", config.Read, (*Server).preview},

	{"acquire", "POST", "/v1/locks/{name}/acquire", config.Use, (*Server).acquire},
	{"renew", "POST", "/v1/locks/{name}/renew", config.Use, (*Server).renew},
	{"release", "POST", "/v1/locks/{name}/release", config.Use, (*Server).release},
	{"break", "POST", "/v1/locks/{name}/break", config.Administer, (*Server).breakLock},
	{"listLocks", "GET", "/v1/locks", config.Read, (*Server).listLocks},

	{"status", "GET", "/v1/status", config.Read, (*Server).status},
	{"metrics", "GET", "/metrics", config.Read, (*Server).metrics},
	{"healthz", "GET", "/healthz", anyone, (*Server).healthz},
	{"readyz", "GET", "/readyz", anyone, (*Server).readyz},
	{"openapi", "GET", "/openapi.json", anyone, (*Server).openAPI},
}

// New returns a server.
func New(c Config) *Server {
	s := &Server{config: c, mux: http.NewServeMux(), gate: newGate(c.Tokens), deadline: sharedDeadline{timeout: c.Timeout}}
	for _, route := range routes {
		s.mux.Handle(route.path, s.handler(route))
	}
	pages := console.Handler()
	s.mux.Handle("/{$}", pages)
	s.mux.Handle("/console/", pages)
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(noRoute, "there is no such route; /openapi.json lists them").write(w)
	})
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) handler(route route) http.HandlerFunc {
	measured := s.config.Metrics.Route(route.name)
	return func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		c := newCall(s.deadline.context(began), w, r)
		err := s.admit(c, &route)
		if err == nil {
			err = route.handle(s, c)
		}
		if err != nil {
			p := s.explain(c, route.name, err)
			measured.Failed(p.Code)
			p.write(w)
		}
		c.recycle()
		measured.Took(time.Since(began))
	}
}

// Serve answers on the listener until ctx ends. It then sends away the requests
// that wait for locks and finishes the others, so that no number is taken and not delivered.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	longest := maxWait + lockGrace + 2*s.config.Timeout
	server := &http.Server{
		Handler:        s,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ErrorLog:       slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
		MaxHeaderBytes: maxHeaders,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   longest,
		IdleTimeout:    2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.Background(), 2*s.config.Timeout+server.ReadTimeout)
	defer cancel()
	return errors.Join(server.Shutdown(patience), server.Close())
}
