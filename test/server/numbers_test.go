package server_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

func TestNumbers(t *testing.T) {
	t.Parallel()
	shared := serve(t, stores(t)...)
	run := func(name string, test func(t *testing.T, s service, path string)) {
		t.Run(name, func(t *testing.T) {
			s := shared
			s.t = t
			test(t, s, "/v1/sequences/"+name)
		})
	}

	run("scopes", func(_ *testing.T, s service, path string) {
		s.post(path+"/next", `{"scope": [1, 23], "count": 2}`).gives("1 2")
		s.post(path+"/next", "\uFEFF"+`{"scope": ["1", "\u00323"]}`+"\r\n").gives("3")
		s.post(path+"/next", `{"scope": [12, 3]}`).gives("1")
		s.post(path+"/next", `{"scope": ["01", 23]}`).gives("1")
		s.post(path+"/next", `{"scope": [201605131024011014, ""], "floor": 201605131024011014}`).gives("201605131024011015")
		s.get(path+"/last?scope=201605131024011014&scope=").has("last", "201605131024011015")
		s.post(path+"/next", `{"scope": [1]}`).fails(400, "invalid", "takes 2 scope parts")
		s.post(path+"/next", `{"scope": [1, 2], "tenant": "acme"}`).fails(409, "conflict", "not kept per tenant")
	})

	run("bad-requests", func(_ *testing.T, s service, path string) {
		for body, phrase := range map[string]string{
			`{"scope": [null]}`: "scope", `{"scope": [1.5]}`: "scope", `{"scope": [1e3]}`: "scope", `{"scope": "7"}`: "a list",
			`{"scopes": []}`: `unknown field "scopes"`, `{"count": 0}`: "1 to 10000", `{"count": 10001}`: "1 to 10000",
			`{"floor": "2.02E+13"}`: "floor", `{"count": 1} {}`: "goes on", `{"count": `: "JSON", `[]`: "object", `count=2`: "JSON",
			"{\"scope\": [\"\xb1\xb1\"]}": "UTF-8", `{"zone": "Mars/Olympus"}`: "zone", `{"pattern": "{yyyy}{seq}", "reset": "daily"}`: "",
		} {
			s.post(path+"/next", body).fails(400, "invalid", phrase)
		}
		s.post(path+"/next?count=2", "").fails(400, "invalid", "JSON body")
		s.post(path+"/next", strings.Repeat(" ", 65<<10)).fails(413, "too_large")
		s.get(path+"/next").fails(405, "wrong_method")
		s.get("/v2").fails(404, "no_route")
		s.get("/v1/sequences?limit=0").fails(400, "invalid")
		s.get("/v1/sequences?tennant=a").fails(400, "invalid", "tennant")

		// Neither those, nor calls that read, have defined the name.
		s.get(path+"/last").fails(404, "unknown_name")
		s.get(path+"/counters").fails(404, "unknown_name")
		s.post(path+"/parse", `{"text": "1"}`).fails(404, "unknown_name")
		s.get(path).fails(404, "unknown_name")
	})

	run("definitions", func(_ *testing.T, s service, path string) {
		s.post(path+"/next", `{"pattern": "{yyyyMM}-{seq:1}", "zone": "Asia/Jakarta", "date": "2021-01-31T23:48:00Z", "start": 8}`).gives("202102-8")
		s.post(path+"/next", `{"period": "2021-02", "count": 2}`).fails(409, "exhausted")
		s.post(path+"/next", `{"pattern": "X{yyyyMM}{seq}"}`).fails(409, "conflict", "the pattern")
		s.post(path+"/next", `{"start": 1}`).fails(409, "conflict", "the start")
		s.post(path+"/next", `{"period": "2021-02", "zone": "asia/jakarta", "reset": "Monthly"}`).gives("202102-9")
		s.get(path+"/last?date=2021-02-03").has("last", "9", "period", "2021-02", "used", "1")
		s.get(path).has("pattern", "{yyyyMM}-{seq:1}", "reset", "month", "zone", "Asia/Jakarta")
	})

	run("fiscal", func(_ *testing.T, s service, path string) {
		s.post(path+"/advance", `{"pattern": "{fy}/{seq:4}", "fiscal_start": "April", "day_start": "04:00", "zone": "UTC", "date": "2023-01-15", "value": 812}`).has("last", "812")
		s.post(path+"/next", `{"date": "2023-04-01T03:59:00Z"}`).gives("22-23/0813")
		s.post(path+"/next", `{"date": "2023-04-01T04:00:00Z"}`).gives("23-24/0001")
		s.post(path+"/advance", `{"date": "2023-03-31", "value": 5}`).has("last", "813")
		s.post(path+"/advance", `{}`).fails(400, "invalid", "value")
	})

	run("check-digits", func(_ *testing.T, s service, path string) {
		s.post(path+"/next", `{"pattern": "{seq:10}{luhn}", "start": 7992739871}`).gives("79927398713")
		s.post(path+"/parse", `{"text": "79927398713"}`).has("number", "7992739871")
		s.post(path+"/parse", `{"text": "79927398714"}`).fails(400, "invalid", "check digit")
	})

	run("odd", func(_ *testing.T, s service, path string) {
		s.post(path+"/next", `{"step": 2, "offset": 1, "count": 3}`).gives("1 3 5")
		s.post(path+"/next", `{"count": 10000}`).has("numbers.0", "7", "numbers.9999", "20005")
	})

	run("expiring", func(t *testing.T, s service, path string) {
		s.post(path+"/next", `{"expiring": true, "expires_in": "50ms", "count": 2}`).gives("1 2")
		testenv.Eventually(t, "the counter to start again", func() bool { return s.get(path+"/last").field("last") == "0" })
	})

	run("idempotent", func(_ *testing.T, s service, path string) {
		s.with("Idempotency-Key", "a").post(path+"/next", `{"count": 2}`).gives("1 2")
		s.post(path+"/next", "").gives("3")
		s.with("Idempotency-Key", `"a"`).post(path+"/next", `{"count": 2}`).gives("1 2")
		s.with("Idempotency-Key", "a").post(path+"/next", "").fails(422, "key_reused")
		s.with("Idempotency-Key", "").post(path+"/next", "").fails(400, "invalid")
	})

	run("text", func(_ *testing.T, s service, _ string) {
		const name, part = `a/b "<ü>"`, `"\<é>`
		path := "/v1/sequences/" + url.PathEscape(name)
		s.post(path+"/next", `{"pattern": "{scope1}-{seq}", "scope": [%q]}`, part).gives(part + "-1")
		s.get(path).has("name", name)
	})

	run("recipe", func(t *testing.T, s service, path string) {
		before := time.Now().Format("20060102")
		s.do("HEAD", "/getId/recipe", "").has()
		first := s.get("/getId/recipe?_=1").has()
		second := s.get("/getIdByToday/recipe")
		s.post(path+"/advance", `{"value": 999999}`).has()
		wide := s.get("/getIdByToday/recipe")
		if time.Now().Format("20060102") != before {
			t.Skip("midnight passed")
		}
		if string(first.body) != "{\"data\":1}\n" || first.header.Get("Cache-Control") != "no-store" {
			t.Errorf("got %s with %v", first.body, first.header)
		}
		second.has("data", before+"000002")
		wide.has("data", before+"1000000")
		s.get("/getId/odd").fails(409, "conflict", "the reset")
	})

	run("paging", func(t *testing.T, s service, path string) {
		for order := range 12 {
			s.post(path+"/next", `{"tenant": "t%d", "scope": [%d]}`, order%2, order).gives("1")
		}
		var seen []string
		for after := ""; after != "<nil>"; {
			page := s.get(path + "/counters?tenant=t1&limit=2&after=" + url.QueryEscape(after)).has()
			seen, after = append(seen, page.field("counters.0.scope.0"), page.field("counters.1.scope.0")), page.field("next")
		}
		if got := fmt.Sprint(seen); got != "[1 11 3 5 7 9]" {
			t.Errorf("the pages hold %s", got)
		}
		s.get(path+"/counters?tenant=t0&prefix=1").has("counters.0.scope", "[10]", "counters.1", "<nil>")
		s.get("/v1/sequences?prefix=od").has("sequences.0.name", "odd", "sequences.0.current.last", "20005", "next", "<nil>")
		s.get("/v1/sequences?limit=1&after=fiscal").has("sequences.0.name", "idempotent", "next", "idempotent")
	})

	run("metrics", func(t *testing.T, s service, _ string) {
		for series, want := range map[string]float64{
			`ordo_numbers_issued_total{sequence="odd"}`:                10003,
			`ordo_sequence_used_ratio{sequence="definitions"}`:         1,
			`ordo_http_problems_total{code="key_reused",route="next"}`: 1,
		} {
			if got := s.metric(series); got != want {
				t.Errorf("%s is %v, want %v", series, got, want)
			}
		}
		if s.metric(`ordo_refills_total{sequence="odd"}`) < 1 {
			t.Error("no refill was counted")
		}
	})
}

// documentedConfig returns the example in docs/config.md.
func documentedConfig(t *testing.T) string { return blocks(t, "config.md", "yaml")[0] }

func TestTheDocumentedConfigFile(t *testing.T) {
	t.Parallel()
	const secret = "0123456789abcdef"
	shop := testenv.Postgres(t)
	db := shop.Open()
	_, err := db.Exec("CREATE TABLE order_lines (order_id bigint, line int); INSERT INTO order_lines VALUES (1042, 41)")
	must(t, err)
	file := configFile(t, documentedConfig(t)+"  admin: {secret: admin-"+secret+", role: administer}\n")
	s := serveWith(t, []string{"SHOP_URL=" + shop.URL, "BILLING_TOKEN=" + secret}, "--config", file).as(secret)
	admin := service{s.Child, t, s.url, nil}.as("admin-" + secret)

	s.post("/v1/sequences/order-line/next", `{"scope": [1042]}`).gives("42")
	s.post("/v1/sequences/order-line/next", `{"scope": [7]}`).gives("1")
	s.post("/v1/sequences/order-line/next", `{"scope": ["7 OR true"]}`).fails(503, "unavailable", "floor")
	_, err = db.Exec("INSERT INTO order_lines VALUES (7, 24)")
	must(t, err)
	admin.post("/v1/sequences/order-line/resync", `{"scope": [7]}`).has("last", "24")

	s.post("/v1/sequences/order/next", `{"date": "2020-02-27T16:00:00Z"}`).gives("20200228000001")
	s.post("/v1/sequences/order/next", `{"zone": "UTC"}`).fails(409, "conflict", "the zone")
	s.get("/getId/order").has("data", "1")
	s.post("/v1/sequences/oder/next", "").fails(404, "unknown_name", "config file")
	s.get("/getId/oder").fails(404, "unknown_name")

	s.post("/v1/sequences/invoice/next", "").fails(400, "invalid", "gapless")
	admin.post("/v1/sequences/invoice/advance", `{"period": "2020", "value": 5}`).has()
	s.get("/v1/sequences/invoice/counters").has("counters.0.last", "5")
	s.get("/v1/sequences?after=invoice").has("sequences.0.name", "order", "sequences.1.needs_floor", "true", "sequences.2", "<nil>")

	s.post("/v1/locks/fnud/acquire", "").fails(404, "unknown_name")
	s.post("/v1/locks/fund/acquire", "").fails(400, "invalid", "tenant")
	s.post("/v1/locks/fund/acquire", `{"tenant": "acme", "permits": 2}`).fails(409, "conflict")
	s.post("/v1/locks/fund/acquire", `{"tenant": "acme"}`).has()
}

func TestTheExampleConfigFile(t *testing.T) {
	t.Parallel()
	s := serveWith(t, []string{"ORDO_APP_TOKEN=app-0123456789abcdef", "ORDO_ADMIN_TOKEN=admin-0123456789abcdef"}, "--config", "../../deploy/ordo.yaml")
	s.as("app-0123456789abcdef").post("/v1/sequences/invoice/next", `{"tenant": "acme", "date": "2020-02-28"}`).gives("INV-2020-00001")
}
