package transfer_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestAdopt(t *testing.T) {
	t.Parallel()
	// The account may only read, so a write to the source would fail the test.
	source := testenv.StartRedis(t, "--user", "reader", "on", ">secret", "~*", "+@read", "+@connection")
	ctx, keys, s := t.Context(), source.Client(), newSite(t, nil)
	const javaKey = "\xac\xed\x00\x05t\x00\x16no:globex:007:20200229"
	check(keys.MSet(ctx, "no:acme:7:20200228", 41, javaKey, 5, "no:acme:7:lock", 1).Err())
	check(keys.HSet(ctx, "no:acme:8:20200228", "field", 1).Err())
	orders := must(s.Serial("order", "{yyyyMMdd}{seq:4}", ordo.SerialOptions{PerTenant: true, Scope: []string{"shop"}}))
	next := func(tenant, shop, day string) string {
		return must(orders.With(ordo.Call{Period: day}).Next(ordo.WithTenant(ctx, tenant), shop))
	}
	adopt := func(flags ...string) result {
		return s.run("", append([]string{"adopt", "order", "no:{tenant}:{shop}:{yyyyMMdd}", "--from", "redis://reader:secret@" + source.Addr()}, flags...)...)
	}

	listing := adopt("--dry-run").want(0, "2 counters would be advanced", `left out, such as "no:acme:7:lock"`)
	equal(t, strings.Split(listing, "\n")[0], `"no:acme:7:20200228": tenant "acme", scope ["7"], period 2020-02-28 continues above 41`)
	equal(t, next("acme", "7", "2020-02-28"), "202002280001")

	adopt().want(0, "2 counters advanced")
	equal(t, next("acme", "7", "2020-02-28"), "202002280042")
	equal(t, next("globex", "007", "2020-02-29"), "202002290006")

	check(keys.Set(ctx, "no:acme:9:20200228", "text", 0).Err())
	adopt("--headroom", "100").want(1, `key "no:acme:9:20200228": its value is not an integer`, "2 counters advanced")
	equal(t, next("acme", "7", "2020-02-28"), "202002280142")

	s.run("", "adopt", "order", "none:{tenant}:{shop}", "--from", source.URL()).want(1, "no string key fits")
}

func TestAdoptFromOrdosOwnRedis(t *testing.T) {
	t.Parallel()
	ctx, redis := t.Context(), testenv.StartRedis(t)
	s := newSite(t, redis)
	s.configure("sequences:\n  ticket: {expiring: true}\n")
	check(redis.Client().Set(ctx, "ticket", 9, time.Hour).Err())

	s.run("", "adopt", "ticket", "ticket", "--dry-run").want(0, "1 counters would")
	equal(t, strings.Count(s.run("", "export", "--json").want(0), "\n"), 0)
	s.run("", "adopt", "ticket", "ticket").want(0, "1 counters advanced")
	if file := s.run("", "export", "--json").want(0); !strings.Contains(file, `"last":"9","expires":"2`) {
		t.Errorf("want 9, with the key's expiry, in:\n%s", file)
	}
}

func TestAdoptFromACluster(t *testing.T) {
	t.Parallel()
	ctx, cluster, s := t.Context(), testenv.StartCluster(t), newSite(t, nil)
	keys := cluster.Client()
	for i := range 60 {
		check(keys.Set(ctx, fmt.Sprintf("line:{%d}", i), i+1, 0).Err())
	}
	lines := must(s.Sequence("line", ordo.SequenceOptions{Scope: []string{"order"}}))

	s.run("", "adopt", "line", "line:{{{order}}}", "--from", cluster.Nodes()[0].URL()).want(1, "redis+cluster://")
	s.run("", "adopt", "line", "line:{{{order}}}", "--from", cluster.URL()).want(0, "60 counters advanced")
	for i := range 60 {
		equal(t, must(lines.Last(ctx, strconv.Itoa(i))), int64(i+1))
	}
}
