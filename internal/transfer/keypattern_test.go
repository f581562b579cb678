package transfer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
)

func TestKeyPatterns(t *testing.T) {
	now := time.Date(2020, time.March, 5, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		reset              ordo.Reset
		pattern, key, want string
	}{
		{ordo.Daily, "n:{tenant}:{shop}:{yyyyMMdd}", "n:acme:007:20200228", `n:*:*:* acme ["007"] 2020-02-28`},
		{ordo.Monthly, "{{{shop}}}[*]{yyMMdd}", "{a:b}[*]200228", `{*}\[\*\]*  ["a:b"] 2020-02`},
		{ordo.Weekly, "{shop}:{yyyy-MM-dd}", "a:2020-02-28", `["a"] 2020-W09`},
		{ordo.Daily, "today:{shop}", "today:a", `["a"] 2020-03-05`},
		{ordo.Daily, "n:{shop}:{yyyyMMdd}", "n:a:20200230", "does not fit"},
		{ordo.Never, "n:{tenant}:{shop}", "n:a:b:c", "more than one way"},
		{ordo.Never, "{shop}:n", " a:n", "starts with a space"},
		{ordo.Daily, "n:{shop}:{yyyyMM}", "", "does not say which day"},
		{ordo.Never, "n:*", "", "with {shop}"},
		{ordo.Never, "n:{shop}:{till}", "", `key pattern "n:{shop}:{till}", column 10`},
	} {
		s := &Sequence{Calendar: calendar.Calendar{Zone: time.UTC, Reset: c.reset}}
		s.Options = ordo.SequenceOptions{PerTenant: true, Scope: []string{"shop"}}
		k, err := compileKeys(c.pattern, s)
		var got string
		if err == nil {
			r, flaw := k.counter(c.key, now)
			got, err = fmt.Sprintf("%s %s %q %s", k.glob, r.Tenant, r.Scope, r.Period), flaw
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s on %q: got %s, want %s", c.pattern, c.key, got, c.want)
		}
	}
}
