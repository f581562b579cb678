//go:build unix

package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/testenv"
)

// documentedRules returns the rules of each ACL SETUSER in the manual: the user's, and then those that a cluster adds.
func documentedRules(t *testing.T) (single, cluster []string) {
	page, err := os.ReadFile("../../docs/redis.md")
	must(t, err)
	commands := regexp.MustCompile(`(?m)^ACL SETUSER ordo (.*)$`).FindAllStringSubmatch(string(page), -1)
	if len(commands) < 2 {
		t.Fatalf("the manual has these rules: %q", commands)
	}
	return strings.Fields(commands[0][1]), strings.Fields(commands[1][1])
}

const documentedUser = "ordo:PASSWORD@"

func setUser(t *testing.T, server *testenv.Redis, rules ...string) {
	t.Helper()
	must(t, server.Client().ACLSetUser(t.Context(), "ordo", rules...).Err())
}

// usesEverything goes through each feature that sends Redis a command of its own.
func (u *user) usesEverything(servers ...*testenv.Redis) {
	u.works()
	u.prints("1", "next n")
	u.letIdleCountersLeave()
	u.prints("2", "next n")
	u.prints("9", "advance n --to 9")
	u.with("ORDO_REDIS=").ok("rebind")
	u.ok("rebind")
	u.prints("10", "next n")

	holder := u.hold("lock fund")
	waiter := u.start("lock fund --wait forever -- true")
	testenv.Eventually(u.t, "a waiter", func() bool { return len(u.objects("locks")) == 2 })
	holder.CloseStdin()
	ends(u.t, waiter, 0)

	for _, server := range servers {
		refusals, err := server.Client().Do(u.t.Context(), "acl", "log").Slice()
		if err != nil || len(refusals) > 0 {
			u.t.Errorf("Redis refused %v; %v", refusals, err)
		}
	}
}

func TestTheDocumentedRights(t *testing.T) {
	t.Parallel()
	rules, _ := documentedRules(t)
	server := testenv.StartRedis(t)
	setUser(t, server, rules...)
	u := newUser(t, fileLedger, "ORDO_REDIS=redis://"+documentedUser+server.Addr())
	u.usesEverything(server)

	for _, rule := range rules {
		if command, isCommand := strings.CutPrefix(rule, "+"); isCommand {
			setUser(t, server, "-"+command)
			contains(t, u.run("doctor").stdout, rule)
			setUser(t, server, rule)
		}
	}
}

func TestTheDocumentedRightsOnCluster(t *testing.T) {
	t.Parallel()
	rules, more := documentedRules(t)
	cluster := testenv.StartCluster(t)
	for _, node := range cluster.Nodes() {
		setUser(t, node, append(rules, more...)...)
	}
	u := newUser(t, fileLedger, "ORDO_REDIS="+strings.Replace(cluster.URL(), "://", "://"+documentedUser, 1))
	u.usesEverything(cluster.Nodes()...)
	contains(t, u.with("ORDO_REDIS="+cluster.Nodes()[0].URL()).finds("fatal", "topology"), "redis+cluster://")
}

func TestARedisThatRefusesInfo(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	setUser(t, server, "on", ">PASSWORD", "~*", "&*", "+@all", "-@dangerous")
	u := newUser(t, fileLedger, "ORDO_REDIS=redis://"+documentedUser+server.Addr())
	if r := u.run("next n"); r.stdout != "1\n" || strings.Count(r.stderr, "\n") != 1 || !strings.Contains(r.stderr, "come from the ledger") {
		t.Fatalf("%+v", r)
	}
	u.prints("2", "next n --redis "+server.URL())
	contains(t, u.finds("warning", "scripts"), "+info")
	contains(t, u.exits(125, "lock fund -- true").stderr, "--accept-unnoticed-failover")
	u.prints("ran", "lock fund --accept-unnoticed-failover -- echo ran")

	setUser(t, server, "+info")
	contains(t, u.finds("warning", "stores"), "ordo rebind")
	u.ok("rebind")
	u.healthy()
	u.prints("3", "next n")
}
