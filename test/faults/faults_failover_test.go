package faults

import (
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

// The faults of Sentinel and Cluster.

// failOverAsPlanned leaves the old primary writable for a while. The sentinels would take ten seconds to demote it.
func failOverAsPlanned(r *run) {
	old, next := r.sentinel.Primary(), r.sentinel.Replica()
	next.AwaitSync(old)
	r.ordoKeys(old)
	r.sentinel.Failover()
	r.awaitTraffic()
	r.bit(r.info(next, "replication", "role") == "master", "the replica would be promoted")
	old.Follow(next)
}

func failOverOnCrash(r *run) { r.crashPrimary(func(_, _ *testenv.Redis) {}) }

func failOverLaggingAndBack(r *run) {
	first := r.sentinel.Primary()
	for range 2 {
		r.crashPrimary(r.lagThenKill)
		r.expectWitness(r.sentinel.Primary(), "old")
	}
	r.bit(r.sentinel.Primary() == first, "the first primary would be back")
}

// crashPrimary leaves it to the sentinels to notice, and brings the old primary back as a replica.
func (r *run) crashPrimary(prepare func(primary, replica *testenv.Redis)) {
	old, next := r.sentinel.Primary(), r.sentinel.Replica()
	next.AwaitSync(old)
	r.sentinel.AwaitReplica()
	r.ordoKeys(old)
	prepare(old, next)
	old.Kill()
	r.sentinel.SetDownAfter(2 * time.Second)
	r.await("the sentinels to promote the replica", func() bool { return r.sentinel.Primary() == next })
	r.sentinel.SetDownAfter(tolerance)
	host, port, _ := net.SplitHostPort(next.Addr())
	old.StartWith("--replicaof", host, port)
}

// lagThenKill kills a primary whose latest writes have not reached its replica.
func (r *run) lagThenKill(primary, replica *testenv.Redis) {
	r.outdate(primary, func() {
		offset := func(server *testenv.Redis) int {
			n, _ := strconv.Atoi(r.info(server, "replication", "master_repl_offset"))
			return n
		}
		written := offset(primary)
		r.await("the replica to catch up", func() bool { return offset(replica) >= written })
		// With its link gone, not even the replica's socket gets the writes that follow.
		replica.Freeze()
		r.do(primary, "CLIENT", "KILL", "TYPE", "replica")
	})
	primary.Kill()
	replica.Thaw()
}

func failOverCluster(r *run) {
	old := r.cluster.Owner(r.cluster.Slot(r.witness()))
	next := r.cluster.Replica(old)
	next.AwaitSync(old)
	r.lagThenKill(old, next)
	r.cluster.Failover(old)
	r.expectWitness(next, "old")
	old.StartWith("--cluster-node-timeout", strconv.FormatInt(tolerance.Milliseconds(), 10))
}

// reshard moves most of Ordo's slots to the node that has fewest, and lets traffic meet each with its keys on two nodes.
func reshard(r *run) {
	slots := map[*testenv.Redis][]int{}
	for _, node := range r.cluster.Nodes() {
		for _, key := range r.admin(node).Keys(r.Context(), "ordo:*:counters").Val() {
			slots[node] = append(slots[node], r.cluster.Slot(key))
		}
		slices.Sort(slots[node])
	}
	nodes := r.cluster.Nodes()
	slices.SortStableFunc(nodes, func(a, b *testenv.Redis) int { return len(slots[a]) - len(slots[b]) })
	target, movable := nodes[0], slices.Concat(slots[nodes[1]], slots[nodes[2]])
	before := len(r.admin(target).Keys(r.Context(), "ordo:*").Val())

	var moves []*testenv.Move
	for _, i := range r.rand.Perm(len(movable))[:len(movable)*3/4] {
		moves = append(moves, r.cluster.BeginMove(movable[i], target))
	}
	for range 2 { // a slot has a key for counters, and one for locks
		r.awaitTraffic()
		for _, move := range moves {
			move.Step()
		}
	}
	r.awaitTraffic()
	for _, move := range moves {
		move.Finish()
	}
	r.bit(len(moves) > 0 && len(r.ordoKeys(target)) >= before+len(moves), "the keys of %d slots would move", len(moves))
}
