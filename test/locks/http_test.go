package locks_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/ordohttp"
)

func TestMiddleware(t *testing.T) {
	t.Parallel()
	f := redisFleet(t)
	must(f.lock(patient).Acquire(t.Context(), "busy"))
	fund := func(r *http.Request) string { return r.URL.Path[1:] }
	locked := ordohttp.Locked(f.lock(ordo.LockOptions{Wait: ordo.NoWait, MaxHold: 2 * time.Second}), fund)
	server := httptest.NewServer(locked(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fund(r) != "stuck" && ordo.Token(r.Context()) != 0 {
			w.WriteHeader(http.StatusCreated)
		}
		if strings.HasPrefix(fund(r), "stuck") {
			<-r.Context().Done()
		}
	})))
	defer server.Close()

	const aborted = 0
	for key, want := range map[string]int{"free": 201, "busy": 409, strings.Repeat("k", 600): 400, "stuck": 503, "stuck-later": aborted} {
		got, retry := aborted, ""
		if response, err := server.Client().Post(server.URL+"/"+key, "", nil); err == nil {
			got, retry = response.StatusCode, response.Header.Get("Retry-After")
			response.Body.Close()
		}
		if got != want || (retry == "1") != (want == 409) {
			t.Errorf("%.20s: got status %d and Retry-After %q, want %d", key, got, retry, want)
		}
	}
}
