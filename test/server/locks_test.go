package server_test

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/testenv"
)

const fund = "/v1/locks/fund"

// queue starts an acquire, and returns once the lock lists it as its nth waiter.
func (s service) queue(ctx context.Context, body string, nth int) <-chan answer {
	s.t.Helper()
	answers := make(chan answer, 1)
	go func() {
		a, _ := s.try(ctx, "POST", fund+"/acquire", body)
		answers <- a
	}()
	testenv.Eventually(s.t, "the request to queue", func() bool {
		return s.get("/v1/locks").field("locks.0.waiters."+strconv.Itoa(nth-1)) != "<nil>"
	})
	return answers
}

func (a answer) number(field string) int64 {
	a.t.Helper()
	n, err := strconv.ParseInt(a.field(field), 10, 64)
	must(a.t, err)
	return n
}

func TestLocksAcrossInstances(t *testing.T) {
	t.Parallel()
	flags := append(stores(t), "--max-waiting", "2")
	a, b := serve(t, flags...), serve(t, flags...)

	first := a.post(fund+"/acquire", `{"key": 77, "lease": "5m", "who": "<first>"}`).has()
	held := `{"key": "77", "holder": "` + first.field("holder") + `"}`
	if busy := b.post(fund+"/acquire", `{"key": "77", "wait": "20ms"}`).fails(409, "busy", "<first>"); busy.header.Get("Retry-After") == "" {
		t.Error("a busy lock has no Retry-After")
	}
	if renewed := b.post(fund+"/renew", held).has("token", first.field("token")); renewed.number("renew_after_ms") >= renewed.number("trust_ms") {
		t.Errorf("the renewal is due too late: %s", renewed.body)
	}
	if list := b.get("/v1/locks").has("locks.0.holders.0.who", "<first>"); strings.Contains(string(list.body), first.field("holder")) {
		t.Error("the listing shows the holder id")
	}
	b.post(fund+"/release", `{"key": "77", "holder": "%s"}`, strings.Repeat("0", 32)).fails(409, "lost")

	// The first waiter leaves, so the second is next.
	leaving, leave := context.WithCancel(t.Context())
	b.queue(leaving, `{"key": 77, "wait": "1m", "lease": "5m"}`, 1)
	waiter := b.queue(t.Context(), `{"key": 77, "wait": "1m", "lease": "5m"}`, 2)
	b.post(fund+"/acquire", `{"key": 77}`).fails(429, "too_many_waiting")
	leave()
	b.post(fund+"/release", held).has()
	second := (<-waiter).has()
	if second.number("token") <= first.number("token") || second.number("queued_ms") == 0 {
		t.Errorf("after %s came %s", first.body, second.body)
	}
	a.post(fund+"/release", held).fails(409, "lost")

	held = `{"key": "77", "holder": "` + second.field("holder") + `"}`
	a.post(fund+"/break", `{"key": 77}`).has("broken", "true")
	b.post(fund+"/renew", held).fails(409, "lost")
	b.post(fund+"/release", held).fails(409, "lost")
	testenv.Eventually(t, "nothing to be held", func() bool { return a.get("/v1/locks").field("locks") == "[]" })

	for series, want := range map[string]float64{
		`ordo_lock_wait_seconds_count{lock="fund"}`: 1, `ordo_lock_hold_seconds_count{lock="fund"}`: 1,
		`ordo_lock_refusals_total{lock="fund",reason="busy"}`: 1, `ordo_lock_losses_total{lock="fund"}`: 3,
	} {
		if got := b.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
}

func TestKindsOfLock(t *testing.T) {
	t.Parallel()
	s := serve(t)
	const rest = `"wait": "0s", "lease": "5m"}`

	both := s.post(fund+"/acquire", `{"keys": ["b", "a"], `+rest).has("keys.1.key", "b")
	both.has("token", both.field("keys.1.token"))
	s.post(fund+"/acquire", `{"keys": ["c", "a"], `+rest).fails(409, "busy")
	s.post(fund+"/acquire", `{"key": "c", "wait": "30s"}`).has()
	s.post(fund+"/acquire", `{"key": "a", "tenant": "acme", `+rest).has()
	s.post(fund+"/release", `{"keys": ["b", "a"], "holder": %q}`, both.field("holder")).has()

	for range 2 {
		s.post("/v1/locks/report/acquire", `{"shared": true, `+rest).has()
		s.post("/v1/locks/pool/acquire", `{"permits": 2, `+rest).has()
	}
	s.post("/v1/locks/report/acquire", `{`+rest).fails(409, "busy")
	s.post("/v1/locks/pool/acquire", `{"permits": 2, `+rest).fails(409, "busy")

	for _, body := range []string{`{"wait": "2m"}`, `{"wait": 3}`, `{"lease": "1ms"}`, `{"key": null}`, `{"keys": []}`, `{"key": "a", "keys": ["b"]}`} {
		s.post(fund+"/acquire", body).fails(400, "invalid")
	}
}

func TestTheDefaultWaitFollowsAGracePeriod(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	s := serve(t, "--redis", redis.URL(), "--ledger", testenv.Postgres(t).URL, "--request-timeout", "1s")
	must(t, redis.Client().FlushAll(t.Context()).Err())
	first := s.queue(t.Context(), `{"wait": "1m", "lease": "5m"}`, 1)
	s.post(fund+"/acquire", `{}`).fails(409, "busy")
	(<-first).has()
}

func TestARestartLetsNoSecondHolderIn(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(*testing.T) []string{
		"embedded": func(t *testing.T) []string { return []string{"--data", t.TempDir()} },
		"redis":    stores,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := flags(t)
			s := serve(t, flags...)
			holder := s.post(fund+"/acquire", `{"lease": "5m"}`).has().field("holder")
			waiter := s.queue(t.Context(), `{"wait": "1m"}`, 1)
			s.stop()
			(<-waiter).fails(503, "unavailable", "stopping")

			for range 2 {
				s = serve(t, flags...)
				s.post(fund+"/acquire", `{"wait": "50ms"}`).fails(409, "busy")
				s.post(fund+"/renew", `{"holder": %q}`, holder).has()
				s.Kill()
			}
		})
	}
}
