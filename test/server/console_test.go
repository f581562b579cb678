package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ordo/ordo/internal/testenv"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Need(t, "chromium")), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// The browser is to reach the test's servers, and nothing else.
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) typeInto(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// text returns what an element shows, with its white space collapsed.
func (b browser) text(selector string) string {
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join(" ")`, selector)
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](script)) // it fails while a page loads
	return strings.Join(strings.Fields(text), " ")
}

func (b browser) sees(selector, phrase string) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(b.text(selector), phrase); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s does not show %q. The page shows: %s", selector, phrase, b.text("body"))
		}
	}
}

func TestInABrowser(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	b.do() // the browser belongs to this test, not to the first of its parts
	t.Run("console", func(t *testing.T) { testConsole(t, browser{t, b.ctx}) })
	t.Run("another site", func(t *testing.T) { testAnotherSite(t, browser{t, b.ctx}) })
}

func testConsole(t *testing.T, b browser) {
	const markup = `<img src=x onerror=alert(1)>`
	redis := testenv.StartRedis(t)
	s := serve(t, "--config", configFile(t, tokens), "--redis", redis.URL(), "--ledger", testenv.Postgres(t).URL).as(admin)
	s.post("/v1/sequences/ticket/next", `{"pattern": "T{seq:2}", "count": 90}`).has()
	for order := range 30 {
		s.post("/v1/sequences/line/next", `{"tenant": "acme", "scope": [%d]}`, 1000+order).has()
	}
	s.post("/v1/sequences/line/next", `{"tenant": "zenith", "scope": [%q]}`, markup).has()

	b.do(chromedp.Navigate(s.url))
	b.typeInto("#sign-in input", "wrong\r")
	b.sees("#sign-in", "does not know that token")
	b.typeInto("#sign-in input", admin+"\r")
	b.sees("#health", "Redis up Ledger up")
	b.sees("#sequences", "ticket T{seq:2} never 90")
	b.sees("#sequences .high", "90%")

	b.click("#sequences tbody a")
	b.sees("#counters", "acme 1024 1")
	b.click("#counters [name=next]")
	b.sees("#counters", "zenith "+markup)
	b.typeInto("#counters input:nth-child(1)", "acme")
	b.sees("#counters", "Page 1")
	b.typeInto("#counters input:nth-child(2)", "1027")
	b.sees("#counters tbody tr:only-child", "acme 1027 1")

	const last = "/v1/sequences/line/last?tenant=acme&scope=1027"
	b.click("#counters tbody button")
	b.typeInto("#confirm input", "99")
	b.click("#confirm [name=cancel]")
	s.get(last).has("last", "1")
	b.click("#counters tbody button")
	b.typeInto("#confirm input", "9007199254740993\r")
	b.sees("#counters", "acme 1027 9007199254740993")
	s.get(last).has("last", "9007199254740993")

	holder := s.post(fund+"/acquire", `{"key": 77, "lease": "5m", "who": %q}`, markup).has().field("holder")
	s.queue(t.Context(), `{"key": 77, "wait": "1m", "who": "payroll"}`, 1)
	b.sees("#locks td:nth-child(3)", markup)
	b.sees("#locks td:nth-child(4)", "payroll")
	b.click("#locks tbody button")
	b.click("#confirm [name=proceed]")
	b.sees("#toast", "fund is broken")
	s.post(fund+"/renew", `{"key": 77, "holder": %q}`, holder).fails(409, "lost")

	b.typeInto("#preview [name=date]", "2020-02-28")
	b.sees("#preview output", "INV-202002-00003 2020-03 INV-202003-00001")
	b.typeInto("#preview [name=pattern]", "{nonsense}")
	b.sees("#preview .error", "nonsense")

	b.click("#sign-out")
	b.typeInto("#sign-in input", reader+"\r")
	b.sees("#counters", "acme 1000")
	if buttons := b.text("tbody button"); buttons != "" {
		t.Errorf("a reader is offered %s", buttons)
	}
	redis.Kill()
	b.sees("#health", "Redis down Ledger up")
}

func testAnotherSite(t *testing.T, b browser) {
	s := serve(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><img src="%[1]s/getId/a" referrerpolicy="no-referrer"><iframe name="f"></iframe>
			<form method="post" action="%[1]s/v1/sequences/a/next" target="f"></form>
			<script>document.forms[0].submit(); fetch("%[1]s/v1/locks/a/acquire", {method: "POST", mode: "no-cors"})</script>`, s.url)
	}))
	defer site.Close()
	b.do(chromedp.Navigate(strings.Replace(site.URL, "127.0.0.1", "localhost", 1)))
	for _, route := range []string{"getId", "next", "acquire"} {
		testenv.Eventually(t, route+" to be refused", func() bool {
			return s.metric(`ordo_http_problems_total{code="cross_site",route="`+route+`"}`) >= 1
		})
	}

	b.do(chromedp.Navigate(s.url))
	b.sees("#sequences", "None yet")
	b.sees("#locks", "No lock is held")
	if policy := s.get("/").header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("another site may frame the console: %s", policy)
	}
}
