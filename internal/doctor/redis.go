package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

// A server is what one primary says of itself.
type server struct {
	addr    string
	info    map[string]string // empty if INFO is refused
	offset  time.Duration     // of its clock
	hasTime bool
}

func checkRedis(ctx context.Context, conn *redisx.Conn) []ledger.Finding {
	servers, err := primaries(ctx, conn.Client)
	if err != nil {
		return []ledger.Finding{fatal("connection", err.Error(), "check the URL, its user and password, and that Redis is up; docs/redis.md lists the forms")}
	}
	var findings []ledger.Finding
	for _, s := range servers {
		for _, finding := range s.findings(conn.Cluster) {
			if len(servers) > 1 {
				finding.Detail = s.addr + ": " + finding.Detail
			}
			findings = append(findings, finding)
		}
	}
	findings = append(findings, checkClockSpread(servers)...)
	if slices.ContainsFunc(findings, func(f ledger.Finding) bool { return f.Fatal }) {
		return findings // the checks below would fail for the same reason, and less clearly
	}
	return append(findings, checkRights(ctx, conn), checkScripts(ctx, conn))
}

func primaries(ctx context.Context, client redis.UniversalClient) (servers []server, err error) {
	var mu sync.Mutex
	ask := func(ctx context.Context, client *redis.Client) error {
		s := server{addr: client.Options().Addr, info: map[string]string{}}
		text, err := client.Info(ctx).Result()
		if err != nil && !denied(err) {
			return err
		}
		for line := range strings.Lines(text) {
			if name, value, found := strings.Cut(strings.TrimSpace(line), ":"); found {
				s.info[name] = value
			}
		}
		sent := time.Now()
		now, err := client.Time(ctx).Result()
		s.offset, s.hasTime = offset(sent, now), err == nil
		mu.Lock()
		defer mu.Unlock()
		servers = append(servers, s)
		return nil
	}
	switch client := client.(type) {
	case *redis.ClusterClient:
		err = client.ForEachMaster(ctx, ask)
	case *redis.Client:
		err = ask(ctx, client)
	}
	slices.SortFunc(servers, func(a, b server) int { return strings.Compare(a.addr, b.addr) })
	return servers, err
}

func (s server) findings(clusterClient bool) []ledger.Finding {
	findings := []ledger.Finding{warning("version", "unknown, as are the topology and the eviction policy", "allow INFO")}
	if len(s.info) > 0 {
		findings = []ledger.Finding{s.version(), s.topology(clusterClient), s.eviction()}
	}
	if s.hasTime {
		findings = append(findings, checkClock(s.offset, "fencing tokens follow Redis's clock, and a replica's must agree with it"))
	}
	return findings
}

func (s server) version() ledger.Finding {
	if version := s.info["valkey_version"]; version != "" {
		return ok("version", "Valkey %s", version)
	}
	finding := ok("version", "Redis %s", s.info["redis_version"])
	var major, minor int
	if _, err := fmt.Sscanf(s.info["redis_version"], "%d.%d", &major, &minor); err == nil && slices.Compare([]int{major, minor}, []int{6, 2}) < 0 {
		finding.Remedy, finding.Fatal = "upgrade to Redis 6.2 or later, or to Valkey", true
	}
	return finding
}

func (s server) topology(clusterClient bool) ledger.Finding {
	switch mode := cmp.Or(s.info["redis_mode"], s.info["server_mode"]); {
	case mode == "sentinel":
		return fatal("topology", "a sentinel", "use redis+sentinel://HOST:PORT,HOST:PORT/MASTER")
	case mode == "cluster" && !clusterClient:
		return fatal("topology", "one node of a cluster", "use redis+cluster://HOST:PORT,HOST:PORT")
	case s.info["role"] == "slave":
		return fatal("topology", "a replica", "connect to the primary, or through redis+sentinel://")
	default:
		return ok("topology", "%s primary; replicas: %s", mode, cmp.Or(s.info["connected_slaves"], "unknown"))
	}
}

func (s server) eviction() ledger.Finding {
	policy := s.info["maxmemory_policy"]
	limit, _ := strconv.ParseFloat(s.info["maxmemory"], 64)
	used, _ := strconv.ParseFloat(s.info["used_memory"], 64)
	if limit == 0 {
		return ok("eviction", "no memory limit")
	}
	finding := ok("eviction", "%s, with %.0f%% of the memory used", policy, 100*used/limit)
	if strings.HasPrefix(policy, "allkeys") {
		finding.Remedy = "set maxmemory-policy to noeviction or a volatile policy; each eviction of Ordo's keys may skip numbers, and pauses locks for 5 s"
	} else if policy == "noeviction" && used > 0.9*limit {
		finding.Remedy = "raise maxmemory; a full Redis refuses numbers and locks"
	}
	return finding
}

// grace is how far the primaries' clocks may differ before a slot that moves could see its tokens fall.
const grace = 5 * time.Second

func checkClockSpread(servers []server) []ledger.Finding {
	var offsets []time.Duration
	for _, s := range servers {
		if s.hasTime {
			offsets = append(offsets, s.offset)
		}
	}
	if len(offsets) < 2 {
		return nil
	}
	spread := slices.Max(offsets) - slices.Min(offsets)
	finding := ok("clocks", "the primaries differ by %v", spread.Round(time.Millisecond))
	if spread >= grace {
		finding.Remedy, finding.Fatal = "keep them in step, with NTP; fencing tokens may fall when a slot moves", true
	}
	return []ledger.Finding{finding}
}
