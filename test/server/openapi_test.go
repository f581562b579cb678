package server_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
)

var documented = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromFile("../../internal/server/openapi.yaml")
	if err != nil {
		return nil, err
	}
	return legacy.NewRouter(document)
})

// checkAgainstDocument checks an answer and, if that is a 200, its request.
// It returns the operation, or nil if the document has none for the request.
func checkAgainstDocument(a answer, body string) *openapi3.Operation {
	a.t.Helper()
	router, err := documented()
	must(a.t, err)
	request := a.request.Clone(a.t.Context())
	request.URL.Path, request.URL.RawPath = request.URL.EscapedPath(), "" // this router would split a name at an escaped slash
	route, parameters, err := router.FindRoute(request)
	if err != nil {
		return nil
	}
	request.GetBody, request.Body = nil, io.NopCloser(strings.NewReader(strings.TrimPrefix(body, "\uFEFF")))
	request.Header.Set("Content-Type", "application/json")
	input := &openapi3filter.RequestValidationInput{
		Request: request, PathParams: parameters, Route: route,
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if a.status == http.StatusOK {
		if err := openapi3filter.ValidateRequest(a.t.Context(), input); err != nil {
			a.t.Errorf("the service took a request that the document does not allow: %v", err)
		}
	}
	err = openapi3filter.ValidateResponse(a.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: a.status, Header: a.header, Body: io.NopCloser(bytes.NewReader(a.body)),
	})
	if err != nil {
		a.t.Errorf("%s: the answer does not match the document: %v", request.URL.Path, err)
	}
	return route.Operation
}

func TestEveryRouteMatchesTheDocument(t *testing.T) {
	t.Parallel()
	s := serve(t)
	document, err := openapi3.NewLoader().LoadFromData(s.get("/openapi.json").has().body)
	must(t, err)
	must(t, document.Validate(t.Context()))

	called := map[string]bool{}
	call := func(method, path, body string) answer {
		t.Helper()
		a := s.do(method, path, body).has()
		called[checkAgainstDocument(a, body).OperationID] = true
		return a
	}
	call("POST", "/v1/sequences/a/next", `{"pattern": "A{yyyyMM}-{seq:3}", "date": "2020-02-28"}`)
	call("POST", "/v1/sequences/a/advance", `{"value": "7"}`)
	call("POST", "/v1/sequences/a/resync", `{"floor": 9}`)
	call("POST", "/v1/sequences/a/parse", `{"text": "A202002-001"}`)
	call("POST", "/v1/preview", `{"pattern": "{yy}{b}{seq:3}", "scope": {"b": "X"}}`)
	held := `{"holder": "` + call("POST", "/v1/locks/l/acquire", `{"lease": "1m"}`).field("holder") + `"}`
	call("POST", "/v1/locks/l/renew", held)
	for _, path := range []string{
		"/getId/k", "/getIdByToday/k", "/v1/sequences?limit=1", "/v1/sequences/a", "/v1/sequences/a/last", "/v1/sequences/a/counters?limit=1",
		"/v1/locks", "/v1/status", "/metrics", "/healthz", "/readyz", "/openapi.json",
	} {
		call("GET", path, "")
	}
	call("POST", "/v1/locks/l/release", held)
	call("POST", "/v1/locks/l/break", "")

	// The metrics name every route that the service has.
	served := strings.Count(string(s.get("/metrics").body), "ordo_http_request_seconds_count{")
	if len(called) != served || document.Paths.Len() != served {
		t.Errorf("the service has %d routes and the document %d; these were called: %v", served, document.Paths.Len(), called)
	}
}
