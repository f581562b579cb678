package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// MasterName is the name by which a [Sentinel] knows its primary.
const MasterName = "ordo"

// Sentinel is a primary, its replica, and three sentinels that promote the
// replica once the primary has been silent for two seconds.
type Sentinel struct {
	t         testing.TB
	data      [2]*Redis
	sentinels []*Redis
}

// StartSentinel returns once a failover is possible.
func StartSentinel(t testing.TB) *Sentinel {
	t.Helper()
	primary, replica := StartRedis(t), StartRedis(t)
	// Not an argument, which would make it a replica again after any restart.
	replica.Follow(primary)

	s := &Sentinel{t: t, data: [2]*Redis{primary, replica}, sentinels: []*Redis{newRedis(t), newRedis(t), newRedis(t)}}
	for _, r := range s.sentinels {
		file := filepath.Join(r.server.dir, "sentinel.conf")
		check(t, os.WriteFile(file, []byte(s.configuration(r)), 0o600))
		r.server.argv = append(r.server.argv, file, "--sentinel")
		r.admin = r.Client()
		r.Start()
	}
	Eventually(t, "the sentinels to reach each other", func() bool {
		return everyRunning(s.sentinels, func(r *Redis) bool { return r.reports("OK 3 usable", "SENTINEL", "CKQUORUM", MasterName) })
	})
	return s
}

// configuration names every peer, which saves seconds of discovery.
func (s *Sentinel) configuration(self *Redis) string {
	lines := []string{
		"bind 127.0.0.1",
		"port " + self.port(),
		fmt.Sprintf("sentinel myid %040d", self.server.port),
		fmt.Sprintf("sentinel monitor %s 127.0.0.1 %d 2", MasterName, s.data[0].server.port),
		fmt.Sprintf("sentinel known-replica %s 127.0.0.1 %d", MasterName, s.data[1].server.port),
		fmt.Sprintf("sentinel down-after-milliseconds %s 2000", MasterName),
		fmt.Sprintf("sentinel failover-timeout %s 4000", MasterName),
	}
	for _, peer := range s.sentinels {
		if peer != self {
			lines = append(lines, fmt.Sprintf("sentinel known-sentinel %s 127.0.0.1 %d %040[2]d", MasterName, peer.server.port))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// Addrs returns the host:port of each sentinel.
func (s *Sentinel) Addrs() []string { return addrs(s.sentinels) }

// URL returns the address as --redis takes it.
func (s *Sentinel) URL() string {
	return "redis+sentinel://" + strings.Join(s.Addrs(), ",") + "/" + MasterName
}

// Client returns a new client that follows failovers, closed when the test ends.
func (s *Sentinel) Client() *redis.Client {
	c := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: s.Addrs()})
	s.t.Cleanup(func() { c.Close() })
	return c
}

// Primary returns the server that all the sentinels name, alive or not.
func (s *Sentinel) Primary() *Redis {
	s.t.Helper()
	var primary *Redis
	Eventually(s.t, "the sentinels to agree", func() bool {
		for _, primary = range s.data {
			if s.allName(primary) {
				return true
			}
		}
		return false
	})
	return primary
}

// Replica returns the server that is not the Primary.
func (s *Sentinel) Replica() *Redis {
	s.t.Helper()
	if s.Primary() == s.data[0] {
		return s.data[1]
	}
	return s.data[0]
}

// SetDownAfter changes how long the primary must be silent to be replaced.
func (s *Sentinel) SetDownAfter(d time.Duration) {
	s.t.Helper()
	for _, r := range s.sentinels {
		r.do("SENTINEL", "SET", MasterName, "down-after-milliseconds", d.Milliseconds())
	}
}

// AwaitReplica waits until every sentinel could promote the replica. They
// only look now and then, so that can be seconds after it has come back.
func (s *Sentinel) AwaitReplica() {
	s.t.Helper()
	Eventually(s.t, "the sentinels to reach the replica", func() bool {
		return everyRunning(s.sentinels, func(r *Redis) bool {
			cmd := redis.NewMapStringStringSliceCmd(context.Background(), "SENTINEL", "REPLICAS", MasterName)
			_ = r.admin.Process(context.Background(), cmd)
			return len(cmd.Val()) == 1 && cmd.Val()[0]["flags"] == "slave"
		})
	})
}

// Failover promotes the replica, and returns once all the sentinels name it.
// An old primary that is running takes writes for some ten seconds more, until
// the sentinels demote it: kill it first for a failover without two primaries.
func (s *Sentinel) Failover() {
	s.t.Helper()
	next := s.Replica()
	Eventually(s.t, "the replica to be promoted", func() bool {
		if !next.isPrimary() {
			// Refused while one is under way, or the replica is not yet fit.
			s.sentinels[0].admin.Do(context.Background(), "SENTINEL", "FAILOVER", MasterName)
			return false
		}
		return s.allName(next)
	})
}

func (s *Sentinel) allName(primary *Redis) bool {
	return everyRunning(s.sentinels, func(r *Redis) bool { return r.reports("address="+primary.Addr()+",", "INFO", "sentinel") })
}
