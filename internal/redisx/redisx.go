// Package redisx runs Ordo's scripts on a single Redis, Sentinel or Cluster.
//
// State lives in a fixed number of shards, and a script touches keys of one
// slot only on Cluster. go-redis re-sends a command whose reply was lost, so
// every script must be safe to run twice.
package redisx

import (
	"context"
	_ "embed"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// ClusterShards is a constant of the protocol: clients that disagree on it would not see each other.
const ClusterShards = 16

// format is the version of the keys' layout, and part of every key.
const format = "1"

// A Conn is one namespace on the application's Redis client.
type Conn struct {
	Client  redis.UniversalClient
	Cluster bool // a script may name only keys of one shard
	prefix  string
}

// New checks that the client keeps each key on one server at a time.
func New(client redis.UniversalClient, namespace string) (*Conn, error) {
	c := &Conn{Client: client, prefix: "ordo:" + format + ":{" + key.Join(namespace) + "/"}
	switch client.(type) {
	case *redis.ClusterClient:
		c.Cluster = true
	case *redis.AutoPipeliner:
		return nil, errs.Invalid("an AutoPipeliner hides what kind of Redis it reaches; give Ordo, which batches by itself, the client underneath")
	case *redis.Ring, *redis.MultiDBClient:
		return nil, errs.Invalid("a %T moves keys between servers with no coordination; use a single-server, Sentinel or Cluster client", client)
	}
	return c, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Shards returns how many shards there are. Only a Cluster gains from more than one.
func (c *Conn) Shards() int {
	if c.Cluster {
		return ClusterShards
	}
	return 1
}

// Shard returns the shard that holds the counter or lock with this key.
func (c *Conn) Shard(key string) int {
	if !c.Cluster {
		return 0
	}
	return int(crc32.Checksum([]byte(key), castagnoli) % ClusterShards)
}

// Keys returns the [Conn.Key] of each shard.
func (c *Conn) Keys(kind string) []string {
	keys := make([]string, c.Shards())
	for shard := range keys {
		keys[shard] = c.Key(shard, kind)
	}
	return keys
}

// Key returns the Redis key for one kind of state in a shard, such as
// ordo:1:{default/7}:counters. The keys of a shard share a Cluster slot.
func (c *Conn) Key(shard int, kind string) string {
	return c.prefix + strconv.Itoa(shard) + "}:" + kind
}

//go:embed prelude.lua
var prelude string

// NewScript joins the sources behind prelude.lua.
func NewScript(sources ...string) *redis.Script {
	return redis.NewScript(prelude + strings.Join(sources, ""))
}

// A Run is one call of a script. [Conn.Run] sets Reply.
type Run struct {
	Keys  []string
	Args  []any
	Reply *redis.Cmd
}

// Eval runs a script once. Pass its error through [Error].
func (c *Conn) Eval(ctx context.Context, script *redis.Script, keys []string, args ...any) *redis.Cmd {
	runs := [1]Run{{Keys: keys, Args: args}}
	c.Run(ctx, script, runs[:])
	return runs[0].Reply
}

// A server that answers so has not run the script, and soon will.
var transient = []string{"TRYAGAIN", "MOVED", "ASK"}

// Run makes the runs in one round trip to each server. Each fails by itself.
func (c *Conn) Run(ctx context.Context, script *redis.Script, runs []Run) {
	c.send(ctx, script.EvalSha, runs)
	for attempt := range 8 {
		var positions []int
		var again []Run
		for i, run := range runs {
			err := run.Reply.Err()
			if err != nil && (Is(err, "NOSCRIPT") || Is(err, transient...)) {
				positions, again = append(positions, i), append(again, run)
			}
		}
		if len(again) == 0 {
			return
		}
		time.Sleep(time.Millisecond * time.Duration(1<<attempt-1))
		c.send(ctx, script.Eval, again)
		for i, position := range positions {
			runs[position] = again[i]
		}
	}
}

type evaluator func(context.Context, redis.Scripter, []string, ...any) *redis.Cmd

func (c *Conn) send(ctx context.Context, eval evaluator, runs []Run) {
	if len(runs) == 1 {
		runs[0].Reply = eval(ctx, c.Client, runs[0].Keys, runs[0].Args...)
		return
	}
	pipe := c.Client.Pipeline()
	for i, run := range runs {
		runs[i].Reply = eval(ctx, pipe, run.Keys, run.Args...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		// A pipeline that never reached a server leaves its commands with neither value nor error.
		for _, run := range runs {
			if run.Reply.Err() == nil && run.Reply.Val() == nil {
				run.Reply.SetErr(err)
			}
		}
	}
}

// Is reports whether err is a reply from Redis that starts with one of the codes.
func Is(err error, codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return redis.HasErrorPrefix(err, code) })
}

// NoHistory is the code of the error from a server that hides its replication id from scripts.
const NoHistory = "NOHISTORY"

// Error translates an error from go-redis.
func Error(err error) error { return errs.Unavailable("Redis", err) }
