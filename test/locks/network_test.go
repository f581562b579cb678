package locks_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/testenv"
)

func TestNetwork(t *testing.T) {
	t.Parallel()
	server := redisFleet(t).redis
	for name, test := range (suite{
		"re-sent": resent, "cancelled on the wire": cancelledOnTheWire, "one renewal fails": oneRenewalFails, "cut off": cutOff,
		"late grant": lateGrant, "silent": silentRedis, "message": wakeUpMessage, "no messages": noMessages,
		"round trips": roundTrips, "hidden history": hiddenHistory, "mixed clients": mixedClients,
		"cancelled half held": cancelledHalfHeld,
	}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&fleet{T: t, redis: server})
		})
	}
}

func resent(f *fleet) {
	l, proxy := f.proxied(ordo.LockOptions{Wait: ordo.NoWait, Lease: time.Hour})
	proxy.LoseReplies(2)
	hold := must(l.Acquire(f.Context(), "77"))
	state := list(f.Context(), f.open(ordo.Config{}))[0]
	if len(state.Holders) != 1 || len(state.Waiters) != 0 || state.Holders[0].Token != ordo.Token(hold.Context()) {
		f.Errorf("a re-sent acquire left %+v", state)
	}
	proxy.LoseReplies(2)
	f.wantErr(hold.Release(), nil)
	f.awaitQueue(0, 0)
}

func cancelledOnTheWire(f *fleet) {
	l, proxy := f.proxied(ordo.LockOptions{Lease: time.Hour})
	proxy.Delay(time.Second)
	ctx, cancel := context.WithTimeout(f.Context(), 200*time.Millisecond)
	defer cancel()
	f.wantErr(l.Do(ctx, "77", nothing), context.DeadlineExceeded)
	f.awaitQueue(1, 0)
	f.awaitQueue(0, 0)
}

func cancelledHalfHeld(f *fleet) {
	busy := must(f.lock(patient).Acquire(f.Context(), "B"))
	defer func() { _ = busy.Release() }()
	l, proxy := f.proxied(patient)
	ctx, cancel := context.WithCancel(f.Context())
	result := async(func() error { return l.DoAll(ctx, []string{"A", "B"}, nothing) })
	f.awaitQueue(2, 1)
	proxy.Blackhole(true)
	began := time.Now()
	cancel()
	f.wantErr(result(), context.Canceled)
	if took := time.Since(began); took >= time.Second {
		f.Errorf("the cancelled call returned after %v", took)
	}
	proxy.Blackhole(false)
	f.awaitQueue(1, 0)
}

func oneRenewalFails(f *fleet) {
	proxy := testenv.StartProxy(f, f.redis.Addr())
	hold := must(f.lockVia(f.dial(&redis.Options{Addr: proxy.Addr(), MaxRetries: -1}), patient).Acquire(f.Context(), "77"))
	proxy.LoseReplies(1)
	time.Sleep(grace)
	f.wantErr(hold.Release(), nil)
}

func cutOff(f *fleet) {
	l, proxy := f.proxied(ordo.LockOptions{Lease: 3 * time.Second})
	hold := must(l.Acquire(f.Context(), "77"))
	proxy.Blackhole(true)
	f.wantErr(f.lock(patient).Do(f.Context(), "77", after(hold)), nil)
	f.wantErr(context.Cause(hold.Context()), ordo.ErrLost)
	proxy.Blackhole(false)
	f.wantErr(hold.Release(), ordo.ErrLost)
}

func lateGrant(f *fleet) {
	l, proxy := f.proxied(ordo.LockOptions{Lease: time.Second, Wait: 2 * time.Second})
	proxy.Delay(500 * time.Millisecond)
	f.wantErr(l.Do(f.Context(), "77", func(context.Context) error {
		f.Error("the body started on a grant that could not be trusted")
		return nil
	}), ordo.ErrUnavailable)
}

func silentRedis(f *fleet) {
	l, proxy := f.proxied(noWait)
	proxy.Blackhole(true)
	f.wantErr(l.Do(f.Context(), "77", nothing), ordo.ErrUnavailable)
	proxy.Blackhole(false)
	f.wantErr(f.lock(patient).Do(f.Context(), "77", nothing), nil)
}

// wakeUpMessage hands the lock to a waiter whose polls get no answer, so only the message can tell it.
func wakeUpMessage(f *fleet) {
	hold := must(f.lock(patient).Acquire(f.Context(), "77"))
	client, hook := f.redis.Client(), new(scriptHook)
	client.AddHook(hook)
	l := f.lockVia(client, patient)
	entered := async(func() error { return l.Do(f.Context(), "77", after(hold)) })
	f.awaitQueue(1, 1)
	testenv.Eventually(f, "the subscription", func() bool {
		return len(client.PubSubChannels(f.Context(), "*message/0}:wake:*").Val()) == 1
	})
	hook.refuse.Store(true)
	defer hook.refuse.Store(false)
	f.wantErr(errors.Join(hold.Release(), entered()), nil)
}

// user returns a client with its own ACL rules.
func (f *fleet) user(name, rules string) *redis.Client {
	args := []any{"ACL", "SETUSER", name, "on", ">secret", "~ordo:*", "resetchannels"}
	for rule := range strings.FieldsSeq(rules) {
		args = append(args, rule)
	}
	check(f.redis.Client().Do(f.Context(), args...).Err())
	return f.dial(&redis.Options{Addr: f.redis.Addr(), Username: name, Password: "secret"})
}

// The commands that docs/locks.md says are needed.
const leastRights = "+evalsha +eval +info +time +hmget +hset +hdel +hscan"

func noMessages(f *fleet) {
	client := f.user("mute", leastRights)
	hold := must(f.lockVia(client, patient).Acquire(f.Context(), "77"))
	l := f.lockVia(client, patient)
	entered := async(func() error { return l.Do(f.Context(), "77", after(hold)) })
	time.Sleep(2 * time.Second) // its polls are now as far apart as they get
	released := time.Now()
	f.wantErr(errors.Join(hold.Release(), entered()), nil)
	if took := time.Since(released); took > 2500*time.Millisecond { // a poll is due within 400 ms
		f.Errorf("the waiter entered after %v", took)
	}
	if states := list(f.Context(), f.open(ordo.Config{Redis: client})); len(states) != 0 {
		f.Errorf("left %+v", states)
	}
}

// A scriptHook counts a client's script calls, and can fail them.
type scriptHook struct {
	calls  atomic.Int64
	refuse atomic.Bool
}

func (*scriptHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*scriptHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *scriptHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" {
			if h.calls.Add(1); h.refuse.Load() {
				return errors.New("refused by the test")
			}
		}
		return next(ctx, cmd)
	}
}

func roundTrips(f *fleet) {
	client, hook := f.redis.Client(), new(scriptHook)
	client.AddHook(hook)
	l := f.lockVia(client, noWait) // the very first lock of the namespace is granted at once
	hold := must(l.Acquire(f.Context(), "77"))
	acquired := hook.calls.Load()
	check(hold.Release())
	if released := hook.calls.Load(); acquired != 1 || released != 2 {
		f.Errorf("a free lock took %d round trips to acquire, and %d in all", acquired, released)
	}
}

func hiddenHistory(f *fleet) {
	client := f.user("blind", "+@all -info")
	err := f.lockVia(client, ordo.LockOptions{Wait: ordo.WaitForever}).Do(f.Context(), "77", nothing)
	if f.wantErr(err, ordo.ErrInvalid); !strings.Contains(err.Error(), "AcceptUnnoticedFailover") {
		f.Errorf("%q has no remedy", err)
	}
	accepting := must(f.open(ordo.Config{Redis: client, AcceptUnnoticedFailover: true}).Lock("fund", patient))
	f.wantErr(contend(f.Context(), "77", 2, 5, accepting), nil)
}

func mixedClients(f *fleet) {
	must(f.lock(patient).Acquire(f.Context(), "77"))
	asCluster := redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
		return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: f.redis.Addr()}}}}, nil
	}})
	f.Cleanup(func() { asCluster.Close() })
	f.wantErr(f.lockVia(asCluster, patient).Do(f.Context(), "77", nothing), ordo.ErrConflict)
}
