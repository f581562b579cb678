package ledger_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/redisledger"
)

const recordsKey = "ordo:{ledger}:records"

func durableRedis(t *testing.T, args ...string) *testenv.Redis {
	t.Helper()
	return testenv.StartRedis(t, append([]string{"--appendonly", "yes", "--appendfsync", "always"}, args...)...)
}

func createRedis(t *testing.T, client redis.UniversalClient) ledger.Ledger {
	t.Helper()
	l, err := redisledger.Create(t.Context(), client)
	check(t, err)
	return l
}

// refusesAll checks that every operation fails with a message that holds text.
func refusesAll(t *testing.T, l ledger.Ledger, text string) {
	t.Helper()
	_, _, readErr := l.Read(t.Context(), []string{"any"})
	_, swapErr := l.Swap(t.Context(), []ledger.Swap{{New: record("any", 1)}})
	_, scanErr := l.Scan(t.Context(), "", "", 1)
	for _, err := range []error{readErr, swapErr, scanErr, l.Purge(t.Context())} {
		refused(t, err, text)
	}
	if fatal(t, l) == nil {
		t.Error("Diagnose found nothing")
	}
}

func TestRedisConforms(t *testing.T) {
	t.Parallel()
	conform(t, createRedis(t, durableRedis(t).Client()))
}

func TestRedisOnCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.StartCluster(t)
	slot := cluster.Slot(recordsKey)
	others := slices.DeleteFunc(slices.Clone(cluster.Nodes()), func(node *testenv.Redis) bool { return node == cluster.Owner(slot) })
	for _, node := range []*testenv.Redis{cluster.Owner(slot), others[0]} {
		check(t, node.Client().ConfigSet(t.Context(), "appendonly", "yes").Err())
		check(t, node.Client().ConfigSet(t.Context(), "appendfsync", "always").Err())
	}
	l := createRedis(t, cluster.Client())
	testSwap(t, l)

	kept := record("kept", 7)
	create(t, l, kept)
	cluster.MoveSlot(slot, others[0])
	create(t, l, record("moved", 1))
	expect(t, l, kept)
	cluster.MoveSlot(slot, others[1]) // the node with no append-only file
	refusesAll(t, l, "appendonly")
}

func TestRedisKeepsWhatItConfirmed(t *testing.T) {
	t.Parallel()
	server := durableRedis(t)
	client := server.Client()
	l := createRedis(t, client)
	create(t, l, record("early", 1))
	check(t, client.BgRewriteAOF(t.Context()).Err()) // so that the file starts with a snapshot
	testenv.Eventually(t, "the rewrite", func() bool {
		return strings.Contains(client.Info(t.Context(), "persistence").Val(), "aof_rewrite_in_progress:0")
	})
	testCrash(t, l, server.Kill, server.Start)
}

func TestRedisRefusesUnsafeSettings(t *testing.T) {
	t.Parallel()
	client := testenv.StartRedis(t, "--maxmemory-policy", "allkeys-lru", "--no-appendfsync-on-rewrite", "yes").Client()
	settings := []struct{ name, safe, unsafe string }{
		{"maxmemory-policy", "volatile-lru", "allkeys-random"},
		{"no-appendfsync-on-rewrite", "no", "yes"},
		{"appendfsync", "always", "everysec"},
		{"appendonly", "yes", "no"},
	}
	for i, next := range settings {
		_, err := redisledger.Create(t.Context(), client)
		for _, s := range settings[i:] {
			refused(t, err, "set "+s.name+" ")
		}
		if client.DBSize(t.Context()).Val() != 0 {
			t.Fatal("a refused Create wrote something")
		}
		check(t, client.ConfigSet(t.Context(), next.name, next.safe).Err())
	}

	l := createRedis(t, client)
	if !strings.Contains(client.Info(t.Context(), "persistence").Val(), "aof_rewrite_in_progress:0") {
		t.Error("Create returned before the append-only file existed")
	}
	for _, s := range settings {
		check(t, client.ConfigSet(t.Context(), s.name, s.unsafe).Err())
		refusesAll(t, l, "set "+s.name+" ")
		if failed := fatal(t, l); !slices.Equal(failed, []string{s.name}) {
			t.Errorf("with %s %s, Diagnose failed %v", s.name, s.unsafe, failed)
		}
		check(t, client.ConfigSet(t.Context(), s.name, s.safe).Err())
	}
}

func TestRedisNeedsItsMarker(t *testing.T) {
	t.Parallel()
	ctx, client := t.Context(), durableRedis(t).Client()
	_, err := redisledger.Open(ctx, client)
	refused(t, err, "ordo ledger create")

	first, kept := createRedis(t, client), record("kept", 7)
	create(t, first, kept)
	expect(t, createRedis(t, client), kept)

	check(t, client.FlushAll(ctx).Err())
	refusesAll(t, first, "holds no ledger")
	second := createRedis(t, client)
	refusesAll(t, first, "replaced")

	check(t, client.Del(ctx, "ordo:{ledger}:index").Err())
	refusesAll(t, second, "has lost")

	check(t, client.HSet(ctx, recordsKey, "#format", 2).Err())
	refusesAll(t, second, "upgrade Ordo")
	if _, err := redisledger.Create(ctx, client); !errors.Is(err, ordo.ErrConflict) {
		t.Errorf("Create over a newer format: %v", err)
	}
}

func TestRedisDoubtsAPromotedReplica(t *testing.T) {
	t.Parallel()
	ctx, primary := t.Context(), durableRedis(t, "--repl-diskless-sync-delay", "0")
	proxy := testenv.StartProxy(t, primary.Addr())
	client := redis.NewClient(&redis.Options{Addr: proxy.Addr()})
	defer client.Close()
	l, kept := createRedis(t, client), record("kept", 7)
	create(t, l, kept)

	replica := durableRedis(t)
	admin := replica.Client()
	host, port, _ := strings.Cut(primary.Addr(), ":")
	check(t, admin.Do(ctx, "REPLICAOF", host, port).Err())
	testenv.Eventually(t, "the replica's file", func() bool {
		info := admin.Info(ctx).Val()
		return strings.Contains(info, "master_link_status:up") && strings.Contains(info, "aof_rewrite_in_progress:0") && strings.Contains(info, "aof_rewrite_scheduled:0")
	})
	check(t, admin.Do(ctx, "REPLICAOF", "NO", "ONE").Err())
	create(t, l, record("lost", 8)) // having had a replica does not count against the primary

	proxy.SetTarget(replica.Addr())
	proxy.Reset()
	check(t, client.Ping(ctx).Err()) // reconnects
	refusesAll(t, l, "promoted")
	replica.Restart()
	testenv.Eventually(t, "the restart", func() bool { return client.DBSize(ctx).Err() == nil })
	refusesAll(t, l, "promoted")
	_, err := redisledger.Create(ctx, client)
	refused(t, err, "promoted")

	check(t, admin.HDel(ctx, recordsKey, "#history").Err())
	expect(t, l, kept, ledger.Record{Key: "lost"})
}

// The settings were changed at run time only, so a restart undoes them and loads an old snapshot.
func TestRedisDoubtsASnapshot(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--appendfsync", "always")
	ctx, client := t.Context(), server.Client()
	check(t, client.ConfigSet(ctx, "appendonly", "yes").Err())
	l := createRedis(t, client)
	check(t, client.Save(ctx).Err())
	create(t, l, record("lost", 8))

	server.Restart()
	check(t, client.Ping(ctx).Err()) // reconnects
	refusesAll(t, l, "set appendonly yes")
	check(t, client.ConfigSet(ctx, "appendonly", "yes").Err())
	refusesAll(t, l, "restarted without")
}

func TestRedisAdmitsALostReply(t *testing.T) {
	t.Parallel()
	proxy := testenv.StartProxy(t, durableRedis(t).Addr())
	client := redis.NewClient(&redis.Options{Addr: proxy.Addr()})
	defer client.Close()
	l, written := createRedis(t, client), record("written", 1)

	proxy.LoseReplies(1)
	if applied, err := l.Swap(t.Context(), []ledger.Swap{{New: written}}); !errors.Is(err, ordo.ErrUnavailable) {
		t.Errorf("got %v, %v", applied, err)
	}
	expect(t, l, written)
}

func TestRedisRights(t *testing.T) {
	t.Parallel()
	const rights = "~ordo:{ledger}:* +multi +exec +eval +config|get +info +time +exists +unlink " +
		"+hexists +hget +hmget +hset +hdel +zadd +zrem +zrangebylex +zrangebyscore"
	server := durableRedis(t)
	user := func(name, rights string) *redis.Client {
		args := []any{"ACL", "SETUSER", name, "on", ">secret"}
		for right := range strings.FieldsSeq(rights) {
			args = append(args, right)
		}
		check(t, server.Client().Do(t.Context(), args...).Err())
		client := redis.NewClient(&redis.Options{Addr: server.Addr(), Username: name, Password: "secret"})
		t.Cleanup(func() { client.Close() })
		return client
	}
	l := createRedis(t, user("least", rights))
	testSwap(t, l)
	testPurge(t, l)
	for _, right := range []string{"+config|get", "+info"} {
		_, err := redisledger.Open(t.Context(), user(right, strings.Replace(rights, right, "", 1)))
		refused(t, err, right)
	}
}

func TestRedisFullOfCacheKeepsTheLedger(t *testing.T) {
	t.Parallel()
	client := durableRedis(t, "--maxmemory", "4mb", "--maxmemory-policy", "volatile-random").Client()
	l, kept := createRedis(t, client), record("kept", 7)
	kept.Expires = 1 << 60
	create(t, l, kept)
	for i := range 80 {
		check(t, client.Set(t.Context(), fmt.Sprint(i), strings.Repeat("x", 100_000), time.Hour).Err())
	}
	if client.DBSize(t.Context()).Val() > 60 {
		t.Fatal("nothing was evicted")
	}
	expect(t, l, kept)
}
