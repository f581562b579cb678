package testenv

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

const (
	clusterSlots     = 16384
	clusterPrimaries = 3
)

// Cluster is a Redis Cluster of three primaries with equal shares of the slots.
type Cluster struct {
	t     testing.TB
	nodes []*Redis
	ids   map[*Redis]string
}

// StartCluster returns a cluster with no replicas, once every node serves.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	return startCluster(t, clusterPrimaries)
}

// StartClusterWithReplicas gives each primary a replica, which takes over when
// the primary has been silent for three seconds.
func StartClusterWithReplicas(t testing.TB) *Cluster {
	t.Helper()
	c := startCluster(t, 2*clusterPrimaries)
	replicas := c.nodes[clusterPrimaries:]
	for i, replica := range replicas {
		replica.do("CLUSTER", "REPLICATE", c.ids[c.nodes[i]])
	}
	for i, replica := range replicas {
		replica.AwaitSync(c.nodes[i])
		c.await("every node to know a replica", func(r *Redis) bool {
			return r.reports("slave "+c.ids[c.nodes[i]], "CLUSTER", "NODES")
		})
	}
	return c
}

func startCluster(t testing.TB, size int) *Cluster {
	t.Helper()
	c := &Cluster{t: t, ids: map[*Redis]string{}}
	for i := range size {
		node := StartRedis(t, "--cluster-enabled", "yes", "--cluster-node-timeout", "3000",
			"--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration", "no")
		node.do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < clusterPrimaries {
			first, end := i*clusterSlots/clusterPrimaries, (i+1)*clusterSlots/clusterPrimaries
			check(t, node.admin.ClusterAddSlotsRange(context.Background(), first, end-1).Err())
		}
		for _, peer := range c.nodes {
			node.do("CLUSTER", "MEET", "127.0.0.1", peer.port())
		}
		id, err := node.admin.ClusterMyID(context.Background()).Result()
		check(t, err)
		c.nodes, c.ids[node] = append(c.nodes, node), id
	}
	for _, id := range c.ids {
		c.await("the nodes to meet", func(r *Redis) bool { return r.reports(id, "CLUSTER", "NODES") })
	}
	c.awaitServing()
	return c
}

// Nodes returns the three first primaries, then their replicas in that order.
func (c *Cluster) Nodes() []*Redis { return slices.Clone(c.nodes) }

// Addrs returns the host:port of each node.
func (c *Cluster) Addrs() []string { return addrs(c.nodes) }

// URL returns the address as --redis takes it.
func (c *Cluster) URL() string { return "redis+cluster://" + strings.Join(c.Addrs(), ",") }

// Client returns a new client with default options, closed when the test ends.
func (c *Cluster) Client() *redis.ClusterClient {
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs()})
	c.t.Cleanup(func() { client.Close() })
	return client
}

// Slot returns the slot of a key.
func (c *Cluster) Slot(key string) int {
	c.t.Helper()
	slot, err := c.find("is running", (*Redis).running).admin.ClusterKeySlot(context.Background(), key).Result()
	check(c.t, err)
	return int(slot)
}

// Owner returns the primary that every running node names for a slot.
func (c *Cluster) Owner(slot int) *Redis {
	c.t.Helper()
	return c.find("owns the slot", func(owner *Redis) bool {
		return everyRunning(c.nodes, func(r *Redis) bool { return ownerAddr(r, slot) == owner.Addr() })
	})
}

// ownerAddr returns the owner of a slot as one node sees it.
func ownerAddr(r *Redis, slot int) string {
	for _, s := range slotRanges(r).Val() {
		if s.Start <= slot && slot <= s.End {
			return s.Nodes[0].Addr
		}
	}
	return ""
}

func slotRanges(r *Redis) *redis.ClusterSlotsCmd {
	return r.admin.ClusterSlots(context.Background()) //nolint:staticcheck // Redis 6.2 has no CLUSTER SHARDS
}

// Replica returns the running replica of a primary.
func (c *Cluster) Replica(primary *Redis) *Redis {
	c.t.Helper()
	return c.find("is a replica of "+primary.Addr(), func(r *Redis) bool {
		return r.running() && r.reports("myself,slave "+c.ids[primary], "CLUSTER", "NODES")
	})
}

// Failover promotes the replica of a primary, which may be killed or frozen,
// and returns it once the cluster serves again. As after a crash, writes that
// had not reached the replica are lost.
func (c *Cluster) Failover(primary *Redis) *Redis {
	c.t.Helper()
	replica := c.Replica(primary)
	c.awaitOneEpoch()
	ranges, err := slotRanges(replica).Result()
	check(c.t, err)
	replica.do("CLUSTER", "FAILOVER", "TAKEOVER")
	for _, s := range ranges {
		if s.Nodes[0].Addr == primary.Addr() {
			c.awaitOwner(s.Start, replica)
		}
	}
	c.awaitServing()
	return replica
}

// MoveSlot moves a slot to another primary one key at a time, by the steps of
// redis-cli --cluster reshard.
func (c *Cluster) MoveSlot(slot int, to *Redis) {
	c.t.Helper()
	if c.Owner(slot) != to {
		c.BeginMove(slot, to).Finish()
	}
}

// A Move is a slot on its way to another primary.
type Move struct {
	cluster  *Cluster
	slot     int
	from, to *Redis
}

// BeginMove marks a slot as migrating but moves no key, so that a test can act
// between the steps of [Cluster.MoveSlot].
func (c *Cluster) BeginMove(slot int, to *Redis) *Move {
	c.t.Helper()
	c.awaitOneEpoch()
	from := c.Owner(slot)
	to.do("CLUSTER", "SETSLOT", slot, "IMPORTING", c.ids[from])
	from.do("CLUSTER", "SETSLOT", slot, "MIGRATING", c.ids[to])
	return &Move{cluster: c, slot: slot, from: from, to: to}
}

// Step moves one key, and reports whether there was one left to move.
func (m *Move) Step() bool {
	m.cluster.t.Helper()
	keys, err := m.from.admin.ClusterGetKeysInSlot(context.Background(), m.slot, 1).Result()
	check(m.cluster.t, err)
	if len(keys) == 0 {
		return false
	}
	m.from.do("MIGRATE", "127.0.0.1", m.to.port(), keys[0], 0, patience.Milliseconds())
	return true
}

// Finish moves the remaining keys, and returns once every node knows the owner.
func (m *Move) Finish() {
	c := m.cluster
	c.t.Helper()
	for more := true; more; {
		more = m.Step()
	}
	// The new owner must hear first, or the two would redirect to each other.
	m.to.do("CLUSTER", "SETSLOT", m.slot, "NODE", c.ids[m.to])
	m.from.do("CLUSTER", "SETSLOT", m.slot, "NODE", c.ids[m.to])
	c.awaitOwner(m.slot, m.to)
}

// find waits for a node that satisfies cond.
func (c *Cluster) find(what string, cond func(*Redis) bool) *Redis {
	c.t.Helper()
	var i int
	Eventually(c.t, "a node that "+what, func() bool {
		i = slices.IndexFunc(c.nodes, cond)
		return i >= 0
	})
	return c.nodes[i]
}

// await waits until cond holds of every running node.
func (c *Cluster) await(what string, cond func(*Redis) bool) {
	c.t.Helper()
	Eventually(c.t, what, func() bool { return everyRunning(c.nodes, cond) })
}

func (c *Cluster) awaitOwner(slot int, owner *Redis) {
	c.t.Helper()
	c.await("every node to know a slot's new owner", func(r *Redis) bool { return ownerAddr(r, slot) == owner.Addr() })
}

func (c *Cluster) awaitServing() {
	c.t.Helper()
	c.await("the cluster to serve", func(r *Redis) bool { return r.reports("cluster_state:ok", "CLUSTER", "INFO") })
}

var currentEpoch = regexp.MustCompile(`cluster_current_epoch:\d+`)

// awaitOneEpoch lets the last change spread. A node claims slots with an epoch
// above the highest it has heard of, so an earlier claim could otherwise win.
func (c *Cluster) awaitOneEpoch() {
	c.t.Helper()
	Eventually(c.t, "the nodes to agree on the epoch", func() bool {
		epochs := map[string]bool{}
		for _, r := range c.nodes {
			if r.running() {
				epochs[currentEpoch.FindString(r.admin.ClusterInfo(context.Background()).Val())] = true
			}
		}
		return len(epochs) == 1
	})
}
