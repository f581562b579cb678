package faults

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/test/faults/history"
)

// The faults of the network, and of the ledger.

func (r *run) eachProxy(f func(*testenv.Proxy)) {
	for _, proxy := range r.proxies {
		f(proxy)
	}
}

// breakConnections cuts each client's connections until it has met a broken one, several times over.
func (r *run) breakConnections(cut func(*testenv.Proxy)) {
	for range 3 {
		for i, p := range r.clients {
			since := history.Now()
			r.await("a connection to break", func() bool {
				cut(r.proxies[i])
				r.pause(20*time.Millisecond, 100*time.Millisecond)
				return p.log.Marked(history.Ordo, history.Break) > since
			})
		}
	}
}

func loseReplies(r *run) {
	r.breakConnections(func(p *testenv.Proxy) { p.LoseReplies(1 + r.rand.IntN(12)) })
	r.eachProxy(func(p *testenv.Proxy) { p.LoseReplies(0) })
}

// resetConnections slows the network down, so that the resets find data in flight.
func resetConnections(r *run) {
	r.eachProxy(func(p *testenv.Proxy) { p.Delay(20 * time.Millisecond) })
	r.breakConnections((*testenv.Proxy).Reset)
	r.eachProxy(func(p *testenv.Proxy) { p.Delay(0) })
}

// delay gives each client its own latency, so that their requests overtake each other.
func delay(r *run) {
	for _, proxy := range r.proxies {
		each := time.Duration(5+r.rand.IntN(60)) * time.Millisecond
		proxy.Delay(each)
		probe := redis.NewClient(&redis.Options{Addr: proxy.Addr()})
		defer probe.Close()
		r.must(probe.Ping(r.Context()).Err()) // with the handshake
		began := time.Now()
		r.must(probe.Ping(r.Context()).Err())
		r.bit(time.Since(began) >= 2*each, "a round trip would take %v", 2*each)
	}
	r.awaitTraffic()
	r.eachProxy(func(p *testenv.Proxy) { p.Delay(0) })
}

// partition cuts the holder off until a rival has its lock. What it sent meanwhile then arrives late, or never.
func partition(r *run) {
	holder := r.holder(history.Ordo)
	proxy := r.proxies[holder.number]
	proxy.Blackhole(true)
	cut := history.Now()
	rival := r.awaitAny(history.Ordo, history.Hold, cut)
	r.bit(rival != holder && holder.log.Marked(history.Ordo, history.Hot) < cut, "the holder would be cut off")
	if r.rand.IntN(2) == 0 {
		proxy.Reset()
	}
	proxy.Blackhole(false)
}

// twoPrimaries promotes a replica for one client, while the others keep the old primary. Either may win in the end.
func twoPrimaries(r *run) {
	r.spare.Follow(r.redis)
	r.do(r.spare, "REPLICAOF", "NO", "ONE")
	holder := r.holder(history.Ordo)
	stray := r.other(holder)
	r.proxies[stray.number].SetTarget(r.spare.Addr())
	r.proxies[stray.number].Reset()

	split := history.Now()
	r.await("both primaries to grant the same lock", func() bool { return stray.log.Marked(history.Ordo, history.Hold) > split })
	r.awaitTraffic()
	r.bit(r.holder(history.Ordo) != stray, "the first holder would keep its lock")
	r.bit(r.info(r.redis, "replication", "role")+r.info(r.spare, "replication", "role") == "mastermaster", "both would be primaries")
	r.order(func(o *orders) { o.Linger = false }) // let the two holders race to the database
	r.pause(300*time.Millisecond, time.Second)

	if r.rand.IntN(2) == 0 {
		r.redis, r.spare = r.spare, r.redis
	}
	r.eachProxy(func(p *testenv.Proxy) { p.SetTarget(r.redis.Addr()) })
	r.spare.Restart()
	r.allowSplit()
}

// allowSplit allows for the windows that two primaries take from under each other, for as long as they have served.
func (r *run) allowSplit() {
	r.round.Windows += int((history.Now() - r.round.Began) / (5 * time.Second))
}

func killLedger(r *run) {
	r.ledgerServer.Kill()
	r.awaitEach(history.Ordo, history.Failure, r.round.Began)
	r.pause(0, 2*time.Second)
	r.ledgerServer.Start()
}

// loseLedgerReplies leaves clients unsure whether their writes were committed.
func loseLedgerReplies(r *run) {
	for range 20 {
		r.ledgerProxy.LoseReplies(1 + r.rand.IntN(3))
		r.pause(20*time.Millisecond, 150*time.Millisecond)
	}
	r.await("a call to the ledger to fail", func() bool {
		r.ledgerProxy.LoseReplies(1)
		for _, p := range r.clients {
			if p.log.Marked(history.Ordo, history.LedgerFailure) > r.round.Began {
				return true
			}
		}
		return false
	})
	r.ledgerProxy.LoseReplies(0)
}
