package transfer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/errs"
)

// javaString starts a String in Java's serialization, which Spring's RedisTemplate
// applies to keys by default. Two bytes of length follow it, and then the text.
const javaString = "\xac\xed\x00\x05t"

const scanPage = 1000

// Keys are counters in plain Redis strings, as INCR keeps them. They are only ever read.
type Keys struct {
	Redis redis.UniversalClient
	// Pattern names the keys' parts: the sequence's scope parts, {tenant} and date fields.
	Pattern string
	// Headroom is added to each value.
	Headroom int64
	// Seen, if set, hears of each key that fits the pattern, with its value.
	Seen func(Record)

	// Others counts the keys that have the pattern's literal text, and do not fit it. Other is one of them.
	Others int
	Other  string
}

// Records yields a record for each key, from every primary. Like SCAN, it may yield one twice.
func (k *Keys) Records(ctx context.Context, s *Sequence) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		pattern, err := compileKeys(k.Pattern, s)
		if err != nil {
			yield(Record{}, err)
			return
		}
		found := false
		for page, err := range scan(ctx, k.Redis, pattern.glob, javaString+"??"+pattern.glob) {
			var records []Record
			if err == nil {
				records, err = k.read(ctx, pattern, page)
			}
			if err != nil {
				yield(Record{}, errs.Unavailable("the Redis that holds the keys", err))
				return
			}
			for _, record := range records {
				if found = true; k.Seen != nil && record.Flaw == nil {
					k.Seen(record)
				}
				if !yield(record, nil) {
					return
				}
			}
		}
		if !found {
			yield(Record{}, errs.Invalid("no string key fits %q; check the pattern, and the database's number in the URL", k.Pattern))
		}
	}
}

func (k *Keys) read(ctx context.Context, pattern *keyPattern, keys []string) (records []Record, _ error) {
	values, lives := make([]*redis.StringCmd, len(keys)), make([]*redis.DurationCmd, len(keys))
	_, _ = k.Redis.Pipelined(ctx, func(p redis.Pipeliner) error { // each command keeps its own error
		for i, key := range keys {
			values[i], lives[i] = p.Get(ctx, key), p.PTTL(ctx, key)
		}
		return nil
	})
	now := time.Now()
	for i, key := range keys {
		if errors.Is(values[i].Err(), redis.Nil) {
			continue // it expired since the scan
		} else if err := errors.Join(values[i].Err(), lives[i].Err()); err != nil {
			return nil, err
		}
		text, fromJava := strings.CutPrefix(key, javaString)
		if fromJava && len(text) >= 2 {
			text = text[2:]
		}
		r, err := pattern.counter(text, now)
		switch {
		case errors.Is(err, errOtherKey):
			k.Others, k.Other = k.Others+1, text
			continue
		case fromJava && !utf8.ValidString(text):
			err = errors.New("it has a character that Java does not store as UTF-8; advance its counter by hand")
		case err == nil:
			r.Last, err = k.last(values[i].Val())
		}
		if life := lives[i].Val(); life >= 0 && pattern.sequence.Options.Expiring {
			r.Expires = now.Add(life).Format(time.RFC3339Nano)
		}
		r.Key, r.Flaw = text, err
		records = append(records, r)
	}
	return records, nil
}

func (k *Keys) last(value string) (int64, error) {
	n, err := strconv.ParseInt(value, 10, 64)
	switch {
	case err != nil:
		// The value is not shown, since a loose pattern may have matched a secret.
		return 0, errors.New("its value is not an integer, so it is no counter")
	case n > math.MaxInt64-k.Headroom:
		return 0, fmt.Errorf("%d leaves no room in 64 bits for the headroom", n)
	}
	return n + k.Headroom, nil
}

// scan yields pages of the string keys that match the globs.
func scan(ctx context.Context, client redis.UniversalClient, globs ...string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		nodes, err := primaries(ctx, client)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, node := range nodes {
			for _, glob := range globs {
				for cursor, more := uint64(0), true; more; more = cursor != 0 {
					var page []string
					page, cursor, err = node.ScanType(ctx, cursor, glob, scanPage, "string").Result()
					if !yield(page, err) || err != nil {
						return
					}
				}
			}
		}
	}
}

func primaries(ctx context.Context, client redis.UniversalClient) (nodes []redis.Cmdable, _ error) {
	cluster, isCluster := client.(*redis.ClusterClient)
	if !isCluster {
		// One node of a cluster would show a part of the keys, and no error.
		if info, _ := client.Info(ctx, "cluster").Result(); strings.Contains(info, "cluster_enabled:1") {
			return nil, errs.Invalid("the keys are in a Redis Cluster; give its address as redis+cluster://")
		}
		return []redis.Cmdable{client}, nil
	}
	var mu sync.Mutex
	err := cluster.ForEachMaster(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, node)
		return nil
	})
	return nodes, err
}
