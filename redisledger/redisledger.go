// Package redisledger keeps Ordo's ledger in Redis, for teams with no SQL
// database. It may be the same Redis that serves numbers and locks.
//
// A write is durable because, with appendfsync always, Redis syncs its
// append-only file before it sends any reply. Each call reads those settings in
// the same transaction, and fails if they no longer hold. Replicas add nothing:
// one may be promoted without the last writes, so a promoted server is refused
// until an operator accepts it. The ledger exists only after [Create], and every
// call needs its marker, so a flush stops the numbers instead of starting them again.
// It does not survive a flush or the loss of the primary's disk.
package redisledger

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/ledger"
	"github.com/ordo/ordo/internal/redisx"
)

const purgePage = 1000

// A Ledger is an ordo.Ledger in Redis. Its methods are for Ordo to call.
type Ledger struct {
	client redis.UniversalClient
	id     string
}

// Open returns the ledger that [Create] made on a single-server, Sentinel or
// Cluster client, which the caller closes.
func Open(ctx context.Context, client redis.UniversalClient) (*Ledger, error) {
	return open(ctx, client, "open")
}

// Create makes an empty ledger, or returns the one that exists. Run it once, by
// hand: a program that calls it at start-up would repeat its numbers after a flush.
func Create(ctx context.Context, client redis.UniversalClient) (*Ledger, error) {
	// Open checks the settings, so an unfit server is left untouched.
	l, err := Open(ctx, client)
	if !errors.Is(err, errMissing) {
		return l, err
	}
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	for {
		if l, err = open(ctx, client, "create", hex.EncodeToString(id[:])); !errors.Is(err, errRewriting) {
			return l, err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%w)", err, ctx.Err())
		}
	}
}

func open(ctx context.Context, client redis.UniversalClient, operation string, args ...any) (*Ledger, error) {
	if client == nil {
		return nil, errs.Invalid("redisledger needs a Redis client, and got nil")
	}
	if _, err := redisx.New(client, ""); err != nil {
		return nil, err
	}
	l := &Ledger{client: client}
	reply, err := l.call(ctx, operation, args...)
	if err != nil {
		return nil, err
	}
	l.id = reply[0]
	return l, nil
}

// Info describes the ledger.
func (l *Ledger) Info() ledger.Info { return ledger.Info{ID: l.id, Kind: "Redis"} }

// Read returns the record of each key, and the server's time.
func (l *Ledger) Read(ctx context.Context, keys []string) ([]ledger.Record, time.Time, error) {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	reply, err := l.call(ctx, "read", args...)
	if err != nil {
		return nil, time.Time{}, err
	}
	records := make([]ledger.Record, len(keys))
	for i, key := range keys {
		if records[i], err = decode(key, reply[i+1]); err != nil {
			return nil, time.Time{}, err
		}
	}
	now, err := strconv.ParseInt(reply[0], 10, 64)
	return records, time.UnixMilli(now), err
}

// Swap applies the swaps whose records are unchanged, and reports which those were.
func (l *Ledger) Swap(ctx context.Context, swaps []ledger.Swap) ([]bool, error) {
	args := make([]any, 0, 4*len(swaps))
	for _, swap := range swaps {
		args = append(args, swap.New.Key, swap.Old, encode(swap.New), swap.New.Expires)
	}
	reply, err := l.call(ctx, "swap", args...)
	if err != nil {
		return nil, err
	}
	applied := make([]bool, len(swaps))
	for i, digit := range reply {
		applied[i] = digit == "1"
	}
	return applied, nil
}

// Scan returns the first records whose keys start with prefix and sort above after.
func (l *Ledger) Scan(ctx context.Context, prefix, after string, limit int) ([]ledger.Record, error) {
	from, to := ledger.KeyRange(prefix, after)
	reply, err := l.call(ctx, "scan", from, to, limit)
	if err != nil {
		return nil, err
	}
	records := make([]ledger.Record, len(reply)/2)
	for i := range records {
		if records[i], err = decode(reply[2*i], reply[2*i+1]); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// Purge deletes the records that have expired, a page at a time.
func (l *Ledger) Purge(ctx context.Context) error {
	for {
		if deleted, err := l.call(ctx, "purge", purgePage); err != nil || len(deleted) < purgePage {
			return err
		}
	}
}

func encode(r ledger.Record) string {
	if !r.Exists() {
		return ""
	}
	return fmt.Sprintf("%d %d %d %d %s", r.Version, r.Number, r.Updated, r.Expires, r.Data)
}

func decode(key, text string) (r ledger.Record, err error) {
	if r.Key = key; text == "" {
		return r, nil
	}
	for _, field := range []*int64{&r.Version, &r.Number, &r.Updated, &r.Expires} {
		var digits string
		digits, text, _ = strings.Cut(text, " ")
		if *field, err = strconv.ParseInt(digits, 10, 64); err != nil {
			return r, refusal("the record " + key + " of the Redis ledger is unreadable; restore the ledger from a backup")
		}
	}
	r.Data = text
	return r, nil
}
