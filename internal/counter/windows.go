package counter

import (
	"context"
	"embed"
	"encoding/binary"
	"math"
	"strconv"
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
	conn     *redisx.Conn
	shards   [redisx.Shards]string
	ledgerID string
	salt     string // the ledger's part of the stamp, so that another ledger's window is never used
	takes    *batch.Batcher[demand, share]
	steps    *batch.Batcher[step, outcome]

	onLoss   func()
	mu       sync.Mutex
	stamps   [redisx.Shards]int64 // the last seen
	lastLoss time.Time
}

const (
	lanes     = 4
	tripLimit = 1024 // Lua cannot unpack many more fields at once
)

func newWindows(conn *redisx.Conn, ledgerID string, onLoss func()) *windows {
	salt, _ := strconv.ParseUint(ledgerID[:12], 16, 64)
	w := &windows{conn: conn, ledgerID: ledgerID, salt: string(appendCount(nil, int64(salt))), onLoss: onLoss}
	for i := range w.shards {
		w.shards[i] = conn.Key(i, "counters")
	}
	w.takes = batch.New(lanes, tripLimit, w.sendTakes)
	w.steps = batch.New(lanes, tripLimit, w.sendSteps)
	return w
}

func (w *windows) close() {
	w.takes.Close()
	w.steps.Close()
}

// A parcel is the items that one script call carries, in order of shard.
type parcel struct {
	redisx.Run
	items []int32
}

// pack groups the items of a trip into script calls: one in all, or on Cluster
// one for each shard. Each call's arguments are a header, which starts with the
// salt, the time and how many items each key has, and then the items' keys.
// describe adds an item to the header.
func (w *windows) pack(count int, keyOf func(item int32) string, describe func(header []byte, item int32) []byte) []parcel {
	// A counting sort: ends[s] moves from the start of shard s to its end.
	var sizes, ends [redisx.Shards]int
	shardOf := make([]uint8, count)
	for i := range shardOf {
		shardOf[i] = uint8(redisx.Shard(keyOf(int32(i))))
		sizes[shardOf[i]]++
	}
	for shard := 1; shard < redisx.Shards; shard++ {
		ends[shard] = ends[shard-1] + sizes[shard-1]
	}
	sorted := make([]int32, count)
	for i, shard := range shardOf {
		sorted[ends[shard]] = int32(i)
		ends[shard]++
	}

	span := redisx.Shards
	if w.conn.Cluster {
		span = 1
	}
	var parcels []parcel
	for first := 0; first < redisx.Shards; first += span {
		p := parcel{items: sorted[ends[first]-sizes[first] : ends[first+span-1]]}
		if len(p.items) == 0 {
			continue
		}
		header := appendTime(append(make([]byte, 0, 48+8*len(p.items)), w.salt...), time.Now())
		for shard := first; shard < first+span; shard++ {
			if sizes[shard] > 0 {
				p.Keys = append(p.Keys, w.shards[shard])
				header = binary.LittleEndian.AppendUint16(header, uint16(sizes[shard]))
			}
		}
		p.Args = make([]any, 1, len(p.items)+2)
		for _, item := range p.items {
			header = describe(header, item)
			p.Args = append(p.Args, keyOf(item))
		}
		p.Args[0] = header
		parcels = append(parcels, p)
	}
	return parcels
}

// send runs the parcels and gives each item its part of the reply, which is size
// bytes long. A server that hides its history gives neither that nor an error.
func (w *windows) send(ctx context.Context, script *redis.Script, parcels []parcel, size int, receive func(item int32, reply reader, err error)) {
	runs := make([]redisx.Run, len(parcels))
	for i, p := range parcels {
		runs[i] = p.Run
	}
	w.conn.Run(ctx, script, runs)
	for i, p := range parcels {
		text, err := runs[i].Reply.Text()
		failed := err != nil
		if failed && redisx.Is(err, redisx.NoHistory) {
			err = nil
		} else if failed {
			err = redisError{redisx.Error(err)}
		}
		for j, item := range p.items {
			if failed {
				receive(item, "", err)
			} else {
				receive(item, reader(text[j*size:(j+1)*size]), nil)
			}
		}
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

func (w *windows) noteStamp(key string, stamp int64) {
	server := 0
	if w.conn.Cluster {
		server = redisx.Shard(key)
	}
	w.mu.Lock()
	before := w.stamps[server]
	w.stamps[server] = stamp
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
