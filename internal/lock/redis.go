package lock

import (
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
	//go:embed lua/release.lua
	releaseLua string
	//go:embed lua/queue.lua
	queueLua string
	//go:embed lua/shard.lua
	shardLua string
	//go:embed lua/trip.lua
	tripLua string

	tripScript = redisx.NewScript(
		fmt.Sprintf("local GRACE, LIVENESS, MAX_QUEUE = %d, %d, %d\n", grace.Microseconds(), liveness.Microseconds(), maxQueue),
		fmt.Sprintf("local CLAIM, RENEW, RELEASE, BREAK, MORE = %d, %d, %d, %d, %d\n", verbClaim, verbRenew, verbRelease, verbBreak, more),
		entryLua, releaseLua, queueLua, shardLua, tripLua)
)

// redisStore keeps the queues in hashes, laid out in lua/entry.lua.
type redisStore struct {
	conn        *redisx.Conn
	hashes      []string // one for each shard
	met         [redisx.ClusterShards]atomic.Bool
	greeted     atomic.Bool // every shard has been stamped, and agrees on their number
	channels    string      // the start of their names
	process     string
	acceptBlind bool
	wake        waker
	onPause     func(left time.Duration)
}

func newRedisStore(e *Engine) *redisStore {
	return &redisStore{
		conn: e.Redis, hashes: e.Redis.Keys("locks"), channels: e.Redis.Key(0, "wake:"), process: e.process,
		acceptBlind: e.AcceptUnnoticedFailover, wake: e.wake, onPause: e.notePause,
	}
}

func (s *redisStore) shards() int              { return len(s.hashes) }
func (s *redisStore) shardOf(lock string) int  { return s.conn.Shard(lock) }
func (*redisStore) longestPoll() time.Duration { return 400 * time.Millisecond }
func (*redisStore) patience() time.Duration    { return 3 * time.Second }

func (s *redisStore) send(ctx context.Context, shard int, calls []call) {
	l := load{shard, groupByLock(calls)}
	if err := s.greet(ctx); refused(err) {
		l.fail(err)
		return
	}
	_ = s.exchange(ctx, []load{l})
}

// greet visits every shard of a Cluster, at first use and after a loss. Their
// grace periods then run together, where callers would sit out one after another.
func (s *redisStore) greet(ctx context.Context) error {
	if !s.conn.Cluster || s.greeted.Load() {
		return nil
	}
	all := make([]load, len(s.hashes))
	for i := range all {
		all[i].shard = i
	}
	err := s.exchange(ctx, all)
	s.greeted.Store(!refused(err)) // a node that is down must not slow the trips to the others
	return err
}

// exchange runs the script for each load. Its calls get their own errors; the first is also returned.
func (s *redisStore) exchange(ctx context.Context, loads []load) (first error) {
	runs := make([]redisx.Run, len(loads))
	for i, l := range loads {
		runs[i] = s.pack(l)
	}
	s.conn.Run(ctx, tripScript, runs)
	for i, l := range loads {
		text, err := runs[i].Reply.Text()
		if err == nil {
			s.unpack(l, reader(text))
			continue
		}
		err = translate(err)
		if l.fail(err); first == nil {
			first = err
		}
	}
	return first
}

func translate(err error) error {
	switch {
	case redisx.Is(err, redisx.NoHistory):
		return refusal{errs.Invalid("this Redis hides its replication id from scripts, so a failover would go unnoticed and could let two holders in; " +
			"allow INFO for this user, or rely on the fence, with --accept-unnoticed-failover (Config.AcceptUnnoticedFailover in Go)")}
	case redisx.Is(err, "LAYOUT"):
		return refusal{errs.New(errs.ErrConflict, "some processes reach this Redis as a Cluster and others as a single server, so they would not see each other's locks; give them all the same kind of client")}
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
		s.wake(payload.entry())
	}
}

func (s *redisStore) scan(ctx context.Context, prefix string, visit func(string, []entry)) error {
	now, err := s.conn.Client.Time(ctx).Result()
	if err != nil {
		return redisx.Error(err)
	}
	for _, shard := range s.hashes {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var fields []string
			if fields, cursor, err = s.conn.Client.HScan(ctx, shard, cursor, prefix+"*", 1000).Result(); err != nil {
				return redisx.Error(err)
			}
			for field := range slices.Chunk(fields, 2) {
				if field[0] != "#" {
					visit(field[0], live(reader(field[1]), now.UnixMicro()))
				}
			}
		}
	}
	return nil
}
