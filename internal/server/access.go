package server

import (
	"cmp"
	"crypto/sha256"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/config"
)

// A gate decides who a request is from.
type gate struct {
	// Tokens are found by their digests, so the time that a look-up takes says nothing of a secret.
	tokens  map[[sha256.Size]byte]*config.Token
	origins *http.CrossOriginProtection
}

// localUser is the caller when there are no tokens.
var localUser = &config.Token{Role: config.Administer}

func newGate(tokens []config.Token) gate {
	g := gate{tokens: map[[sha256.Size]byte]*config.Token{}, origins: http.NewCrossOriginProtection()}
	for _, token := range tokens {
		g.tokens[sha256.Sum256([]byte(token.Secret))] = &token
	}
	return g
}

func (s *Server) admit(c *call, route *route) (err error) {
	if method := c.r.Method; method != route.method && (method != http.MethodHead || route.method != http.MethodGet) {
		c.w.Header().Set("Allow", route.method)
		return refuse(wrongMethod, "this route takes %s", route.method)
	}
	if route.role == anyone {
		return nil
	}
	if s.gate.crossSite(c.r) {
		return refuse(crossSite, "a page on another site cannot use this service")
	}
	if c.caller, err = s.gate.identify(c.r); err == nil && c.caller.Role < route.role {
		return refuse(forbidden, "this needs the role %s, and the token has %s", route.role, c.caller.Role)
	}
	return err
}

// crossSite reports whether a browser sent the request for another site's page. Unlike
// [http.CrossOriginProtection] it covers GET, because an image's URL can be /getId.
func (g gate) crossSite(r *http.Request) bool {
	if site := header(r, "Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	// Older browsers do not send that header.
	if referer := header(r, "Referer"); referer != "" && len(g.tokens) == 0 {
		if page, err := url.Parse(referer); err != nil || page.Host != r.Host {
			return true
		}
	}
	return header(r, "Origin") != "" && g.origins.Check(r) != nil
}

func (g gate) identify(r *http.Request) (*config.Token, error) {
	if len(g.tokens) == 0 {
		if !isLoopback(r.Host) {
			return nil, refuse(crossSite, "without tokens the service answers only as localhost, 127.0.0.1 or [::1]; define tokens to use another name")
		}
		return localUser, nil
	}
	scheme, secret, _ := strings.Cut(header(r, "Authorization"), " ")
	token := g.tokens[sha256.Sum256([]byte(strings.TrimSpace(secret)))]
	if token == nil || !strings.EqualFold(scheme, "Bearer") {
		return nil, refuse(unauthenticated, "send a token from the config file, as Authorization: Bearer TOKEN")
	}
	return token, nil
}

// isLoopback stops DNS rebinding, in which another site's name comes to mean this machine.
// It also refuses the aliases of loopback, such as 0.0.0.0, to which browsers send no Sec-Fetch-Site.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if name == "" || strings.EqualFold(name, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback() && !address.Is4In6()
}

// header is Header.Get for a name that is canonical already.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// enterTenant settles whose counters and locks the call is about.
func (s *Server) enterTenant(c *call, said text) error {
	bound := c.caller.Tenant
	if bound != "" && said != "" && string(said) != bound {
		return refuse(forbidden, "the token is bound to tenant %q", bound)
	}
	if c.tenant = cmp.Or(bound, string(said), s.config.Tenant); c.tenant != "" {
		c.ctx = ordo.WithTenant(c.ctx, c.tenant)
	}
	return nil
}

// confined reports whether the caller must learn nothing of other tenants, or of the stores.
func (c *call) confined() bool { return c.caller == nil || c.caller.Tenant != "" }
