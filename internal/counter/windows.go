package counter

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/batch"
	"github.com/ordo/ordo/internal/redisx"
)

//go:embed lua
var lua embed.FS

func script(names ...string) *redis.Script {
	sources := make([]string, len(names))
	for i, name := range names {
		source, err := lua.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		sources[i] = string(source)
	}
	return redisx.NewScript(sources...)
}

// windows is the Redis side of the counters: one hash for each shard, laid out in lua/entry.lua.
type windows struct {
	conn   *redisx.Conn
	shards []string
	owner  string // the ledger's id, and the layout: shards that say otherwise are not used
	salt   string // the owner's part of the stamp, so that another's window is never used
	takes  batch.Sharded[demand, share]
	steps  batch.Sharded[step, outcome]

	onLoss   func()
	mu       sync.Mutex
	stamps   [redisx.ClusterShards]int64 // the last seen
	lastLoss time.Time
}

const (
	lanes     = 4
	tripLimit = 1024 // Lua cannot unpack many more fields at once
)

const onCluster = "+cluster"

func newWindows(conn *redisx.Conn, ledgerID string, onLoss func()) *windows {
	w := &windows{conn: conn, shards: conn.Keys("counters"), owner: ledgerID, onLoss: onLoss}
	if conn.Cluster {
		w.owner += onCluster
	}
	digest := sha256.Sum256([]byte(w.owner))
	salt := reader(digest[:])
	w.salt = string(appendCount(nil, salt.next(6)))
	w.takes = batch.NewSharded(len(w.shards), lanes, tripLimit, w.sendTakes)
	w.steps = batch.NewSharded(len(w.shards), lanes, tripLimit, w.sendSteps)
	return w
}

func (w *windows) close() {
	w.takes.Close()
	w.steps.Close()
}

// A trip is some items, each about one counter of a shard, for a script that answers each with replySize bytes.
type trip struct {
	script    *redis.Script
	shard     int
	items     int
	keyOf     func(item int) *string // a pointer, which becomes an argument without a copy
	describe  func(header []byte, item int) []byte
	trailer   []any // arguments after the keys
	replySize int
	// A server that hides its history gives neither a reply nor an error.
	receive func(item int, reply reader, err error)
}

func (w *windows) send(ctx context.Context, t trip) {
	header := appendTime(append(make([]byte, 0, 16+8*t.items), w.salt...), time.Now())
	args := make([]any, 1, 1+t.items+len(t.trailer))
	for item := range t.items {
		header, args = t.describe(header, item), append(args, t.keyOf(item))
	}
	args[0] = header
	text, err := w.conn.Eval(ctx, t.script, w.shards[t.shard:][:1], append(args, t.trailer...)...).Text()
	size := t.replySize
	if err != nil {
		if size = 0; redisx.Is(err, redisx.NoHistory) {
			err = nil
		} else {
			err = redisError{redisx.Error(err)}
		}
	}
	for item := range t.items {
		t.receive(item, reader(text[item*size:(item+1)*size]), err)
	}
}

// A redisError is an error from Redis, as opposed to the ledger or a floor.
type redisError struct{ error }

func (e redisError) Unwrap() error { return e.error }

// noteLoss reports a loss of data once, however many shards and callers meet it.
func (w *windows) noteLoss() {
	w.mu.Lock()
	fresh := time.Since(w.lastLoss) > time.Second
	w.lastLoss = time.Now()
	w.mu.Unlock()
	if fresh {
		w.onLoss()
	}
}

func (w *windows) noteStamp(shard int, stamp int64) {
	w.mu.Lock()
	before := w.stamps[shard]
	w.stamps[shard] = stamp
	w.mu.Unlock()
	if before != 0 && before != stamp {
		w.noteLoss()
	}
}

// Scripts do arithmetic only on counts, which are exact as doubles. Numbers and
// versions need all 64 bits, so scripts only copy and compare their bytes.

func appendCount(b []byte, count int64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(float64(count)))
}

func appendOpaque(b []byte, value int64) []byte {
	return binary.LittleEndian.AppendUint64(b, uint64(value))
}

const timeSize = 6

func appendTime(b []byte, t time.Time) []byte {
	return appendOpaque(b, t.UnixMilli())[:len(b)+timeSize]
}

// A reader is the rest of a packed reply.
type reader string

func (r *reader) next(size int) int64 {
	var bytes [8]byte
	copy(bytes[:], (*r)[:size])
	*r = (*r)[size:]
	return int64(binary.LittleEndian.Uint64(bytes[:]))
}

func (r *reader) opaque() int64 { return r.next(8) }
func (r *reader) count() int64  { return int64(math.Float64frombits(uint64(r.next(8)))) }
