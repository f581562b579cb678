package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// denied recognises a command that an ACL forbids or that the server has hidden.
func denied(err error) bool { return redisx.Is(err, "NOPERM", "unknown command") }

// checkRights tries each command that Ordo needs, in a form that has no effect.
func checkRights(ctx context.Context, conn *redisx.Conn) ledger.Finding {
	unused, channel := conn.Key(0, "doctor"), conn.Key(0, "wake:doctor")
	refused := func(commands ...[]any) (rights []string) {
		for _, command := range commands {
			if denied(conn.Client.Do(ctx, command...).Err()) {
				rights = append(rights, fmt.Sprint("+", command[0]))
			}
		}
		return rights
	}
	needed := refused(
		[]any{"eval", "return 1", 1, unused},
		[]any{"evalsha", strings.Repeat("0", 40), 1, unused},
		[]any{"hmget", unused, "field"},
		[]any{"hset", unused, "field", "value", "no value"}, // Redis checks the right, and then finds the pair incomplete
		[]any{"hdel", unused, "field"},
		[]any{"hscan", unused, 0},
		[]any{"unlink", unused},
		[]any{"time"},
		[]any{"ping"},
	)
	wakeUps := refused([]any{"publish", channel, ""})
	subscription := conn.Client.Subscribe(ctx, channel)
	defer subscription.Close()
	if _, err := subscription.Receive(ctx); denied(err) {
		wakeUps = append(wakeUps, "+subscribe")
	}

	switch {
	case needed != nil:
		missing := strings.Join(append(needed, wakeUps...), " ")
		return fatal("rights", "refused: "+missing, "grant this user "+missing+" on ~ordo:* and &ordo:*")
	case wakeUps != nil:
		missing := strings.Join(wakeUps, " ")
		return warning("rights", "refused: "+missing, "grant this user "+missing+" on &ordo:*; until then, those who wait for a lock find out by polling")
	}
	return ok("rights", "all that Ordo needs")
}

var probe = redisx.NewScript(`redis.call('TIME') local id, refusal = history() return id or refusal`)

// checkScripts looks for what managed services allow outside scripts, and refuse inside them.
func checkScripts(ctx context.Context, conn *redisx.Conn) ledger.Finding {
	switch err := conn.Eval(ctx, probe, []string{conn.Key(0, "doctor")}).Err(); {
	case redisx.Is(err, redisx.NoHistory):
		return warning("scripts", "are not shown the replication id, so a failover cannot be noticed",
			"allow INFO (+info). Until then numbers come straight from the ledger, and locks are refused without --accept-unnoticed-failover")
	case err != nil:
		return fatal("scripts", err.Error(), "use a primary that runs Lua scripts, and allows TIME in them")
	}
	return ok("scripts", "can read the clock and the replication id")
}
