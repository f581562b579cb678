package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
)

// A kind of problem has a code that never changes, for programs to act on.
type kind struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
}

var (
	invalid         = kind{http.StatusBadRequest, "invalid"}
	unauthenticated = kind{http.StatusUnauthorized, "unauthenticated"}
	forbidden       = kind{http.StatusForbidden, "forbidden"}
	crossSite       = kind{http.StatusForbidden, "cross_site"}
	noRoute         = kind{http.StatusNotFound, "no_route"}
	wrongMethod     = kind{http.StatusMethodNotAllowed, "wrong_method"}
	tooLarge        = kind{http.StatusRequestEntityTooLarge, "too_large"}
	tooManyWaiting  = kind{http.StatusTooManyRequests, "too_many_waiting"}
	unavailable     = kind{http.StatusServiceUnavailable, "unavailable"}
)

// libraryKinds are the library's refusals. Any other error is a store's, or a floor query's.
var libraryKinds = []struct {
	err error
	kind
}{
	{ordo.ErrInvalid, invalid},
	{ordo.ErrUnknown, kind{http.StatusNotFound, "unknown_name"}},
	{ordo.ErrConflict, kind{http.StatusConflict, "conflict"}},
	{ordo.ErrExhausted, kind{http.StatusConflict, "exhausted"}},
	{ordo.ErrNeedsFloor, kind{http.StatusConflict, "needs_floor"}},
	{ordo.ErrBusy, kind{http.StatusConflict, "busy"}},
	{ordo.ErrLost, kind{http.StatusConflict, "lost"}},
	{ordo.ErrKeyReused, kind{http.StatusUnprocessableEntity, "key_reused"}},
}

// A problem is an error in the form of RFC 9457.
type problem struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	kind
	Detail string `json:"detail"`

	retryAfter time.Duration
}

func (p *problem) Error() string { return p.Detail }

func refuse(k kind, format string, args ...any) *problem {
	p := &problem{Type: "about:blank", Title: http.StatusText(k.Status), kind: k, Detail: fmt.Sprintf(format, args...)}
	if k == unavailable || k == tooManyWaiting {
		p.retryAfter = time.Second
	}
	return p
}

func (p *problem) write(w http.ResponseWriter) {
	headers := w.Header()
	headers.Set("Content-Type", "application/problem+json")
	headers["Cache-Control"], headers["X-Content-Type-Options"] = noStore, noSniff
	if p.retryAfter > 0 {
		headers.Set("Retry-After", strconv.Itoa(int(p.retryAfter.Seconds())))
	}
	if p.kind == unauthenticated {
		headers.Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p)
}

// explain turns a handler's error into what the caller is told.
func (s *Server) explain(c *call, route string, err error) *problem {
	if p, is := errors.AsType[*problem](err); is {
		return p
	}
	if errors.Is(err, config.ErrShared) && c.confined() {
		return refuse(forbidden, "the token is bound to a tenant, and %s", detail(err))
	}
	for _, k := range libraryKinds {
		if errors.Is(err, k.err) {
			p := refuse(k.kind, "%s", detail(err))
			if busy, is := errors.AsType[*ordo.BusyError](err); is {
				p.retryAfter = busy.RetryAfter()
			}
			return p
		}
	}
	// An outage fails every request, and one line a second says as much.
	if now := time.Now().Unix(); s.lastLog.Swap(now) != now {
		s.config.Logger.Error("a request failed", "route", route, "error", err)
	}
	return refuse(unavailable, "%s", c.storeFault(err))
}

// storeFault words a store's error, which may name hosts and tables.
func (c *call) storeFault(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "a store did not answer in time"
	case c.confined():
		return "a store has failed; the service's log says how"
	}
	return detail(err)
}

func detail(err error) string { return strings.TrimPrefix(err.Error(), "ordo: ") }
