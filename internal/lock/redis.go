package lock

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/redisx"
)

var (
	//go:embed lua/entry.lua
	entryLua string
	//go:embed lua/shard.lua
	shardLua string
	//go:embed lua/queue.lua
	queueLua string
	//go:embed lua/trip.lua
	tripLua string

	tripScript = redisx.NewScript(
		fmt.Sprintf("local GRACE, LIVENESS, MAX_QUEUE = %d, %d, %d\n", grace.Microseconds(), liveness.Microseconds(), maxQueue),
		fmt.Sprintf("local CLAIM, RELEASE, BREAK, MORE = %d, %d, %d, %d\n", verbClaim, verbRelease, verbBreak, more),
		entryLua, shardLua, queueLua, tripLua)
)

// more marks a verb after which another request for the same lock follows.
const more = 0x80

// redisStore keeps the queues in one hash for each shard, laid out in lua/entry.lua.
type redisStore struct {
	conn        *redisx.Conn
	shards      [redisx.Shards]string
	met         [redisx.Shards]atomic.Bool
	channels    string // the start of their names
	process     string
	acceptBlind bool
	wake        waker
	onPause     func(left time.Duration)
}

func newRedisStore(e *Engine) *redisStore {
	s := &redisStore{
		conn: e.Redis, channels: e.Redis.Key(0, "wake:"), process: e.process,
		acceptBlind: e.AcceptUnnoticedFailover, wake: e.wake, onPause: e.notePause,
	}
	for i := range s.shards {
		s.shards[i] = s.conn.Key(i, "locks")
	}
	return s
}

func (*redisStore) longestPoll() time.Duration { return 400 * time.Millisecond }

// A load is the calls for one shard, with those for one lock next to each other.
type load struct {
	shard int
	calls []*call
}

func (s *redisStore) send(ctx context.Context, calls []call) {
	if !s.exchange(ctx, sortIntoLoads(calls)) {
		return
	}
	// What one shard has lost, the others have too. Start their grace periods
	// now, or callers would sit out one after another.
	all := make([]load, redisx.Shards)
	for i := range all {
		all[i].shard = i
	}
	s.exchange(ctx, all)
}

func sortIntoLoads(calls []call) []load {
	places := make([]uint32, len(calls)) // the shard, then the position
	for i := range calls {
		places[i] = uint32(redisx.Shard(calls[i].Request.lock)<<16 | i)
	}
	slices.Sort(places)
	sorted := make([]*call, len(calls))
	loads := make([]load, 0, min(len(calls), redisx.Shards))
	first := 0
	for i, place := range places {
		sorted[i] = &calls[uint16(place)]
		if i+1 == len(places) || places[i+1]>>16 != place>>16 {
			l := load{int(place >> 16), sorted[first : i+1]}
			slices.SortStableFunc(l.calls, func(a, b *call) int { return cmp.Compare(a.Request.lock, b.Request.lock) })
			loads, first = append(loads, l), i+1
		}
	}
	return loads
}

// exchange runs the script once, or on Cluster once for each shard. It reports whether a shard was stamped.
func (s *redisStore) exchange(ctx context.Context, loads []load) (stamped bool) {
	perRun := len(loads)
	if s.conn.Cluster {
		perRun = 1
	}
	runs := make([]redisx.Run, len(loads)/perRun)
	for i := range runs {
		runs[i] = s.pack(loads[i*perRun:][:perRun])
	}
	s.conn.Run(ctx, tripScript, runs)
	for i, run := range runs {
		text, err := run.Reply.Text()
		reply := reader(text)
		for _, l := range loads[i*perRun:][:perRun] {
			if err != nil {
				l.fail(translate(err))
			} else if s.unpack(l, &reply) {
				stamped = true
			}
		}
	}
	return stamped
}

func (l load) fail(err error) {
	for _, c := range l.calls {
		c.Err = err
	}
}

func (s *redisStore) pack(loads []load) redisx.Run {
	size := 0
	for _, l := range loads {
		size += len(l.calls)
	}
	run := redisx.Run{Keys: make([]string, len(loads)), Args: make([]any, 2, 2+size)}
	input := append(make([]byte, 0, 64+64*size), flag(s.acceptBlind))
	for i, l := range loads {
		run.Keys[i] = s.shards[l.shard]
		countAt, before := len(input), len(run.Args)
		input = append(input, 0, 0, flag(s.met[l.shard].Load()))
		for j, c := range l.calls {
			r := &c.Request
			verb := byte(r.verb)
			if j+1 < len(l.calls) && l.calls[j+1].Request.lock == r.lock {
				verb += more
			} else {
				run.Args = append(run.Args, &r.lock)
			}
			input = append(input, verb, 0, 0)
			start := len(input)
			if r.hasTerms() {
				input = r.append(input)
			} else {
				input = append(input, r.id[:]...)
			}
			le.PutUint16(input[start-2:], uint16(len(input)-start))
		}
		le.PutUint16(input[countAt:], uint16(len(run.Args)-before))
	}
	run.Args[0], run.Args[1] = input, &s.channels
	return run
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (s *redisStore) unpack(l load, reply *reader) (stamped bool) {
	paused := time.Duration(reply.double()) * time.Microsecond
	stamped = reply.uint(1) == 1
	s.met[l.shard].Store(true)
	if paused > 0 {
		s.onPause(paused)
	}
	for _, c := range l.calls {
		c.Result = answer{reply.entry(), paused}
	}
	return stamped
}

func translate(err error) error {
	switch {
	case redisx.Is(err, redisx.NoHistory):
		return refusal{errs.Invalid("this Redis hides its replication id from scripts, so a failover would go unnoticed and could let two holders in; " +
			"allow INFO for this user, or set Config.AcceptUnnoticedFailover and rely on the fence")}
	case redisx.Is(err, "NOAUTH", "WRONGPASS", "NOPERM", "WRONGTYPE"), strings.Contains(err.Error(), "user executing the script"):
		return refusal{redisx.Error(err)}
	}
	return redisx.Error(err)
}

func (s *redisStore) listen(ctx context.Context) {
	subscription := s.conn.Client.Subscribe(ctx, s.channels+s.process)
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })()
	for message := range subscription.Channel() {
		payload := reader(message.Payload)
		e := payload.entry()
		s.wake(string(payload), e)
	}
}

func (s *redisStore) scan(ctx context.Context, prefix string, visit func(string, []entry)) error {
	now, err := s.conn.Client.Time(ctx).Result()
	if err != nil {
		return redisx.Error(err)
	}
	for _, shard := range s.shards {
		fields := s.conn.Client.HScan(ctx, shard, 0, prefix+"*", 1000).Iterator()
		for fields.Next(ctx) {
			if lock := fields.Val(); fields.Next(ctx) && lock != "#" {
				visit(lock, live(reader(fields.Val()), now.UnixMicro()))
			}
		}
		if err := fields.Err(); err != nil {
			return redisx.Error(err)
		}
	}
	return nil
}
