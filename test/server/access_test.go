package server_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const (
	reader = "reader-0123456789"
	user   = "user-0123456789ab"
	admin  = "admin-0123456789a"
	acme   = "acme-0123456789ab"

	tokens = `tokens:
  reader: {secret: ` + reader + `, role: read}
  user: {secret: ` + user + `, role: use}
  admin: {secret: ` + admin + `, role: administer}
  acme: {secret: ` + acme + `, role: administer, tenant: acme}
`
)

func TestRoles(t *testing.T) {
	t.Parallel()
	s := serve(t, "--config", configFile(t, tokens))
	s.as(user).post("/v1/sequences/a/next", "").gives("1")

	ranks := []string{reader, user, admin}
	for lowest, routes := range [][]string{
		{
			"GET /v1/sequences", "GET /v1/sequences/a", "GET /v1/sequences/a/last", "GET /v1/sequences/a/counters", "POST /v1/sequences/a/parse",
			"POST /v1/preview", "GET /v1/locks", "GET /v1/status", "GET /metrics",
		},
		{"POST /v1/sequences/a/next", "GET /getId/b", "GET /getIdByToday/b", "POST /v1/locks/l/acquire", "POST /v1/locks/l/renew", "POST /v1/locks/l/release"},
		{"POST /v1/sequences/a/advance", "POST /v1/sequences/a/resync", "POST /v1/locks/l/break"},
	} {
		for _, route := range routes {
			method, path, _ := strings.Cut(route, " ")
			s.do(method, path, "").fails(401, "unauthenticated")
			s.as(admin+"x").do(method, path, "").fails(401, "unauthenticated")
			for rank, token := range ranks {
				// A misspelt field stops the request just after it is let in.
				a, err := s.as(token).try(t.Context(), method, path, `{"x": 1}`)
				must(t, err)
				if refused := a.status == 403; refused != (rank < lowest) || a.status == 401 {
					t.Errorf("%s as %s: %d %s", route, token, a.status, a.body)
				}
			}
		}
	}
	for _, path := range []string{"/", "/healthz", "/readyz", "/openapi.json"} {
		s.get(path).has()
	}

	s.as(admin).with("Host", "ordo.example").post("/v1/sequences/a/advance", `{"value": 9}`).has()
	s.stop()
	if log := s.Stderr(); !strings.Contains(log, "token=admin ") || strings.Contains(log, "0123456789") {
		t.Errorf("the log should name the token, and never its secret:\n%s", log)
	}
}

func TestABoundTokenReachesOnlyItsTenant(t *testing.T) {
	t.Parallel()
	s := serve(t, "--config", configFile(t, tokens))
	all, bound := s.as(admin), s.as(acme)
	all.post("/v1/sequences/shared/next", "").gives("1")
	all.post("/v1/sequences/own/next", `{"tenant": "acme2", "count": 5}`).has()
	holder := all.post(fund+"/acquire", `{"tenant": "acme2", "lease": "5m"}`).has().field("holder")
	all.post(fund+"/acquire", `{"lease": "5m"}`).has()

	bound.post("/v1/sequences/own/next", "").gives("1")
	all.post("/v1/sequences/own/next", `{"tenant": "acme"}`).gives("2")
	bound.get("/v1/sequences").has("sequences.0.name", "own", "sequences.0.current.last", "2", "sequences.0.activity", "<nil>", "sequences.1", "<nil>")
	bound.get("/v1/sequences/own/counters").has("counters.0.tenant", "acme", "counters.1", "<nil>")
	bound.get("/v1/sequences/own/counters?after=acme/z").has("counters", "[]")
	bound.get("/v1/locks").has("locks", "[]")
	bound.post(fund+"/break", "").has("broken", "false")
	bound.post(fund+"/release", `{"holder": %q}`, holder).fails(409, "lost")
	bound.post(fund+"/acquire", `{"wait": "0s"}`).has()

	for _, path := range []string{
		"/metrics", "/getId/shared", "/getId/x?tenant=acme2", "/v1/locks?tenant=acme2", "/v1/sequences?tenant=acme2", "/v1/sequences/own/counters?tenant=acme2",
		"/v1/sequences/own/last?tenant=acme2", "/v1/sequences/shared", "/v1/sequences/shared/last", "/v1/sequences/shared/counters",
	} {
		bound.get(path).fails(403, "forbidden")
	}
	bound.post("/v1/sequences/shared/next", "").fails(403, "forbidden")
	bound.post("/v1/sequences/shared/advance", `{"value": 9}`).fails(403, "forbidden")
	bound.post("/v1/sequences/own/next", `{"tenant": "acme2"}`).fails(403, "forbidden")
	bound.post("/v1/sequences/own/next", `{"max": 3}`).fails(409, "conflict")
	bound.post(fund+"/break", `{"tenant": "acme2"}`).fails(403, "forbidden")
}

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Referer", "http://other.example/"},
		{"Host", "rebound.example:8080", "Sec-Fetch-Site", "same-origin"}, {"Host", "localhost.other.example"}, {"Host", "0.0.0.0:8080"}, {"Host", "[::ffff:127.0.0.1]"},
	} {
		s.with(headers...).get("/getId/a").fails(403, "cross_site")
		s.with(headers...).post("/v1/sequences/a/next", "").fails(403, "cross_site")
	}
	s.with("Origin", "null").post("/v1/sequences/a/next", "").fails(403, "cross_site")
	s.with("Sec-Fetch-Site", "none", "Sec-Purpose", "prefetch").get("/getId/a").fails(403, "forbidden")
	s.get("/v1/sequences").has("sequences", "[]")

	for _, headers := range [][]string{{"Sec-Fetch-Site", "none"}, {"Origin", s.url, "Referer", s.url + "/"}, {"Host", "LocalHost:1"}, {"Host", "[::1]:1"}} {
		s.with(headers...).post("/v1/sequences/a/next", "").has()
	}
}

func TestStartUpRefusals(t *testing.T) {
	t.Parallel()
	for phrase, flags := range map[string][]string{
		"there are no tokens":         {"--listen", ":0"},
		"--tls-cert and --tls-key":    {"--tls-cert", "absent.pem"},
		"line 3: the offset is 5":     {"--config", configFile(t, "sequences:\n  a:\n  b:\n    offset: 5\n")},
		"line 2: the lease of lock":   {"--config", configFile(t, "locks:\n  a: {lease: 1ms}\n")},
		"ORDO_TEST_ABSENT is not set": {"--config", configFile(t, "tokens:\n  a:\n    role: use\n    secret: ${ORDO_TEST_ABSENT}\n")},
	} {
		child := command.Start(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--data", t.TempDir()}, flags...))
		if err := child.Wait(); err == nil || !strings.Contains(child.Stderr(), phrase) {
			t.Errorf("%v: ended with %v and %q, want %q", flags, err, child.Stderr(), phrase)
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(http.NotFoundHandler()) // of a certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := func(kind string, der []byte) string {
		return configFile(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	s := serve(t, "--tls-cert", file("CERTIFICATE", lender.Certificate().Raw), "--tls-key", file("PRIVATE KEY", key))
	response, err := lender.Client().Get(s.url + "/getId/a")
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.TLS == nil {
		t.Errorf("%s: %s", s.url, response.Status)
	}
}
