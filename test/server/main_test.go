// Package server_test runs "ordo serve" as a process, and uses it as its clients would.
package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ordo/ordo/internal/cli"
	"github.com/ordo/ordo/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// command runs the command in the test binary, so that the race detector watches it too.
// Arguments of the form NAME=VALUE that come first are its environment.
var command = testenv.NewRole("ordo", func(args []string) error {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ORDO_") {
			_ = os.Unsetenv(name)
		}
	}
	for ; strings.Contains(args[0], "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		_ = os.Setenv(name, value)
	}
	os.Args = append([]string{"ordo"}, args...)
	if status := cli.Main(); status != 0 {
		return fmt.Errorf("status %d", status)
	}
	return nil
})

// A service is a running instance, and a way of calling it.
type service struct {
	*testenv.Child
	t       *testing.T
	url     string
	headers []string // names and values
}

// serve starts an instance on an embedded ledger of its own, unless the flags name stores.
func serve(t *testing.T, flags ...string) service { return serveWith(t, nil, flags...) }

func serveWith(t *testing.T, environment []string, flags ...string) service {
	t.Helper()
	child := command.Start(t, append(append(environment, "serve", "--listen", "127.0.0.1:0", "--data", t.TempDir()), flags...))
	t.Cleanup(func() {
		if strings.Contains(child.Stderr(), "DATA RACE") {
			t.Error("the service has a data race")
		}
	})
	return service{Child: child, t: t, url: child.Line()}
}

// stores returns the flags for a Redis and a PostgreSQL ledger.
func stores(t *testing.T) []string {
	return []string{"--redis", testenv.StartRedis(t).URL(), "--ledger", testenv.Postgres(t).URL}
}

func configFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "ordo.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s service) stop() {
	s.t.Helper()
	s.Signal(syscall.SIGTERM)
	must(s.t, s.Wait())
}

func (s service) with(headers ...string) service {
	s.headers = append(headers, s.headers...)
	return s
}

func (s service) as(token string) service { return s.with("Authorization", "Bearer "+token) }

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

type answer struct {
	t       *testing.T
	request *http.Request
	status  int
	header  http.Header
	body    []byte
}

// try sends a request with no Content-Type.
func (s service) try(ctx context.Context, method, path, body string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	for i := 0; i < len(s.headers); i += 2 {
		request.Header.Set(s.headers[i], s.headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{s.t, request, response.StatusCode, response.Header, text}, err
}

// do also checks the answer against the OpenAPI document.
func (s service) do(method, path, body string) answer {
	s.t.Helper()
	a, err := s.try(s.t.Context(), method, path, body)
	must(s.t, err)
	checkAgainstDocument(a, body)
	return a
}

func (s service) get(path string) answer {
	s.t.Helper()
	return s.do("GET", path, "")
}

func (s service) post(path, body string, args ...any) answer {
	s.t.Helper()
	if len(args) > 0 {
		body = fmt.Sprintf(body, args...)
	}
	return s.do("POST", path, body)
}

// field returns the value at a path such as "locks.0.key", as text. It is "<nil>" if there is none.
func (a answer) field(path string) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(a.body))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else {
			value = object[step]
		}
	}
	return fmt.Sprint(value)
}

// has checks for a 200 with these fields and values.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	if a.status != http.StatusOK {
		a.t.Fatalf("%s: %d %s", a.request.URL.Path, a.status, a.body)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := a.field(pairs[i]); got != pairs[i+1] {
			a.t.Errorf("%s: %s is %s, want %s", a.request.URL.Path, pairs[i], got, pairs[i+1])
		}
	}
	return a
}

func (a answer) gives(numbers string) {
	a.t.Helper()
	a.has("numbers", "["+numbers+"]")
}

// fails checks for a problem whose detail has these phrases.
func (a answer) fails(status int, code string, phrases ...string) answer {
	a.t.Helper()
	if a.status != status || a.field("code") != code {
		a.t.Errorf("%s: got %d %s, want %d %s", a.request.URL.Path, a.status, a.body, status, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(a.field("detail"), phrase) {
			a.t.Errorf("%s: %q does not say %q", a.request.URL.Path, a.field("detail"), phrase)
		}
	}
	return a
}

// metric returns the value of a series, or -1 if there is none.
func (s service) metric(series string) float64 {
	for line := range strings.Lines(string(s.get("/metrics").has().body)) {
		if text, found := strings.CutPrefix(strings.TrimSpace(line), series+" "); found {
			value, _ := strconv.ParseFloat(text, 64)
			return value
		}
	}
	return -1
}
