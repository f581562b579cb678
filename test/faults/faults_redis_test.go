package faults

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ordo/ordo/test/faults/history"
)

// The faults of a single Redis.

func restartEmpty(r *run) {
	r.outdate(r.redis, func() { r.must(os.RemoveAll(filepath.Join(r.redis.Dir(), "dump.rdb"))) })
	r.redis.Restart()
	r.expectWitness(r.redis, "")
}

func restartOnSnapshot(r *run) {
	r.outdate(r.redis, func() { r.do(r.redis, "SAVE") })
	r.redis.Kill()
	r.pause(0, time.Second)
	r.redis.Start()
	r.expectWitness(r.redis, "old")
}

// restartOnAOF cuts off the end of the file, as a power failure does: kill -9 alone would lose nothing.
func restartOnAOF(r *run) {
	r.do(r.redis, "CONFIG", "SET", "appendonly", "yes")
	r.await("the first append-only file", func() bool {
		return r.info(r.redis, "persistence", "aof_rewrite_scheduled")+r.info(r.redis, "persistence", "aof_rewrite_in_progress") == "00"
	})
	var path string
	var synced os.FileInfo
	r.outdate(r.redis, func() {
		path = filepath.Join(r.redis.Dir(), "appendonly.aof") // before Redis 7
		if parts, _ := filepath.Glob(filepath.Join(r.redis.Dir(), "appendonlydir", "*.incr.aof")); len(parts) > 0 {
			path = parts[len(parts)-1]
		}
		r.await("the witness to be appended", func() bool {
			data, _ := os.ReadFile(path)
			return strings.Contains(string(data), r.witness())
		})
		var err error
		synced, err = os.Stat(path)
		r.must(err)
	})
	r.redis.Kill()
	r.must(os.Truncate(path, synced.Size()))
	r.redis.StartWith("--appendonly", "yes")
	r.expectWitness(r.redis, "old")
	r.do(r.redis, "CONFIG", "SET", "appendonly", "no")
	r.must(os.RemoveAll(filepath.Join(r.redis.Dir(), "appendonlydir")))
}

func flushAll(r *run) {
	r.ordoKeys(r.redis)
	r.do(r.redis, "SET", r.witness(), "old")
	r.do(r.redis, "FLUSHALL")
	r.expectWitness(r.redis, "")
}

func flushScripts(r *run) {
	refusals := func() string { return r.info(r.redis, "errorstats", "errorstat_NOSCRIPT") }
	for range 3 {
		before := refusals()
		r.do(r.redis, "SCRIPT", "FLUSH")
		r.await("a script to be missed", func() bool { return refusals() != before })
		r.awaitTraffic()
	}
}

func outOfMemory(r *run) {
	r.do(r.redis, "CONFIG", "SET", "maxmemory-policy", "noeviction")
	r.do(r.redis, "CONFIG", "SET", "maxmemory", "1")
	r.awaitEach(history.Ordo, history.Failure, r.round.Began)
	r.pause(0, 2*time.Second)
	r.do(r.redis, "CONFIG", "SET", "maxmemory", "0")
}

// evictVolatile takes the plain lock. Ordo's keys have no TTL, so they must stay.
func evictVolatile(r *run) {
	evicted := r.evict("volatile-random", func(evicted map[string]int) bool { return evicted[plainLock(history.BusyFund)] > 0 })
	for key := range evicted {
		if strings.HasPrefix(key, "ordo:") {
			r.Errorf("a volatile policy evicted %s", key)
		}
	}
}

func evictAnything(r *run) {
	targets := append(r.ordoKeys(r.redis), plainCounter(len(r.rounds)), plainLock(history.BusyFund))
	evicted := r.evict("allkeys-random", func(evicted map[string]int) bool {
		for _, key := range targets {
			if evicted[key] == 0 {
				return false
			}
		}
		return true
	})
	for key, times := range evicted {
		if strings.HasSuffix(key, ":counters") {
			r.round.Windows = max(r.round.Windows, times)
		}
	}
}

// evict fills a small memory with other keys until Redis has reported enough evictions, and returns them by key.
func (r *run) evict(policy string, enough func(map[string]int) bool) map[string]int {
	admin, ctx := r.admin(r.redis), r.Context()
	const channel, last = "__keyevent@0__:evicted", "no more"
	notices := admin.Subscribe(ctx, channel)
	defer notices.Close()
	_, err := notices.Receive(ctx)
	r.must(err)
	evicted := map[string]int{}
	catchUp := func() {
		r.do(r.redis, "PUBLISH", channel, last)
		for {
			notice, err := notices.ReceiveMessage(ctx)
			if r.must(err); notice.Payload == last {
				return
			}
			evicted[notice.Payload]++
		}
	}

	used, err := strconv.Atoi(r.info(r.redis, "memory", "used_memory"))
	r.must(err)
	r.do(r.redis, "CONFIG", "SET", "maxmemory-policy", policy)
	r.do(r.redis, "CONFIG", "SET", "maxmemory", used+1<<20)
	var fillers []string
	filler := strings.Repeat("x", 30_000)
	r.await("the evictions", func() bool {
		pipe := admin.Pipeline()
		for range 40 {
			fillers = append(fillers, "filler:"+strconv.Itoa(len(fillers)))
			pipe.Set(ctx, fillers[len(fillers)-1], filler, time.Minute)
		}
		_, _ = pipe.Exec(ctx) // some may find no room
		catchUp()
		return enough(evicted)
	})
	r.do(r.redis, "CONFIG", "SET", "maxmemory", "0")
	catchUp()
	r.must(admin.Del(ctx, fillers...).Err())
	return evicted
}
