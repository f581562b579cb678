package server_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

// A load takes numbers from instances until each goes away, and counts how often it got each number.
type load struct {
	callers sync.WaitGroup
	mu      sync.Mutex
	got     map[int64]int
}

func (l *load) add(s service) {
	for range 8 {
		l.callers.Go(func() {
			for {
				a, err := s.try(s.t.Context(), "POST", "/v1/sequences/a/next", `{"scope": [1]}`)
				if err != nil {
					return
				} else if a.status == http.StatusOK {
					l.mu.Lock()
					l.got[a.number("numbers.0")]++
					l.mu.Unlock()
				}
			}
		})
	}
}

func (l *load) waitFor(s service, numbers float64) {
	const issued = `ordo_numbers_issued_total{sequence="a"}`
	goal := s.metric(issued) + numbers
	testenv.Eventually(s.t, "traffic", func() bool { return s.metric(issued) >= goal })
}

func (l *load) checkUnique(t *testing.T) {
	l.callers.Wait()
	for n, times := range l.got {
		if times > 1 {
			t.Fatalf("%d was issued %d times", n, times)
		}
	}
}

func TestAKilledInstanceRepeatsNothing(t *testing.T) {
	t.Parallel()
	flags, l := stores(t), load{got: map[int64]int{}}
	a, b := serve(t, flags...), serve(t, flags...)
	l.add(a)
	l.add(b)
	l.waitFor(a, 300)
	a.Kill()
	l.waitFor(b, 300)
	a = serve(t, flags...)
	l.add(a)
	l.waitFor(a, 300)
	a.Kill()
	b.Kill()
	l.checkUnique(t)
	if len(l.got) < 800 {
		t.Errorf("only %d numbers arrived", len(l.got))
	}
}

func TestAGracefulStopSkipsNothing(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"embedded": {"--data", t.TempDir()}, "redis": stores(t)} {
		l := load{got: map[int64]int{}}
		for range 2 {
			s := serve(t, append(flags, "--request-timeout", "1m")...)
			l.add(s)
			l.waitFor(s, 100)
			s.stop()
			l.checkUnique(t)
		}
		next := serve(t, flags...).post("/v1/sequences/a/next", `{"scope": [1]}`).has().number("numbers.0")
		if next != int64(len(l.got))+1 {
			t.Errorf("%s: %d numbers arrived, and the next is %d", name, len(l.got), next)
		}
	}
}

func TestSilentStoresGiveAProblemInTime(t *testing.T) {
	t.Parallel()
	redis, db := testenv.StartRedis(t), testenv.Postgres(t)
	toLedger := testenv.StartProxy(t, db.Addr)
	s := serve(t, "--redis", redis.URL(), "--ledger", strings.Replace(db.URL, db.Addr, toLedger.Addr(), 1), "--request-timeout", "500ms")
	serves := func() bool { return s.post("/v1/sequences/a/next", "").status == http.StatusOK }
	testenv.Eventually(t, "a first number", serves)

	redis.Freeze()
	toLedger.Blackhole(true)
	began := time.Now()
	var calls sync.WaitGroup
	for _, route := range []string{
		"POST /v1/sequences/a/next", "POST /v1/sequences/new/next", "GET /v1/sequences", "GET /v1/sequences/a/last",
		"POST " + fund + "/acquire", "GET /v1/locks", "GET /readyz",
	} {
		calls.Go(func() {
			method, path, _ := strings.Cut(route, " ")
			s.do(method, path, "").fails(503, "unavailable")
		})
	}
	calls.Wait()
	if took := time.Since(began); took > 30*time.Second {
		t.Errorf("the answers took %v", took)
	}
	s.get("/healthz").has()
	s.get("/v1/status").has("redis.state", "down", "ledger.state", "down")

	redis.Thaw()
	toLedger.Blackhole(false)
	testenv.Eventually(t, "recovery", func() bool { return serves() && s.get("/readyz").status == http.StatusOK })
}
