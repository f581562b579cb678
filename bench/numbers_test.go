package bench

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/embedded"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/sqlledger"
)

var (
	setUp    = context.Background()
	dialects = map[string]sqlledger.Dialect{"postgres": sqlledger.Postgres, "mysql": sqlledger.MySQL, "sqlite": sqlledger.SQLite}
)

func (j job) goRedis() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: j.Redis, PoolSize: max(j.Work.Callers, 20)})
}

func (j job) autoPipeline(options *redis.AutoPipelineOptions) *redis.AutoPipeliner {
	return must(j.goRedis().AutoPipelineWithOptions(options))
}

func (j job) rueidisOptions() rueidis.ClientOption {
	return rueidis.ClientOption{InitAddress: []string{j.Redis}, ForceSingleClient: true, PipelineMultiplex: -1}
}

func (j job) pool(size int) *sql.DB {
	db := must(sql.Open(j.Database.Driver, j.Database.DSN))
	if j.Database.Kind == "sqlite" {
		size = 1 // SQLite has one writer, and queueing in the pool beats its busy handler
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// ordo opens a client with default settings.
func (j job) ordo() *ordo.Client {
	config := ordo.Config{Namespace: "bench", Logger: slog.New(slog.DiscardHandler)}
	if j.Redis != "" {
		config.Redis = redis.NewClient(&redis.Options{Addr: j.Redis})
	}
	if j.Database.Kind == "sqlite" {
		config.Ledger = must(embedded.OpenFile(setUp, j.Database.URL[len("sqlite:"):]+".ledger"))
	} else {
		config.Ledger = must(sqlledger.Open(setUp, j.pool(4), dialects[j.Database.Kind]))
	}
	return must(ordo.Open(setUp, config))
}

// keys returns the counter that each call is for. The draws are made beforehand, from one seed.
func (j job) keys() func(caller, call int) string {
	names := make([]string, max(j.Work.Keys, 1))
	for i := range names {
		names[i] = strconv.Itoa(1_000_000 + i)
	}
	if len(names) == 1 {
		return func(int, int) string { return names[0] }
	}
	const draws = 1 << 23
	random, drawn := rand.New(rand.NewPCG(1, uint64(j.Process))), make([]int32, draws)
	zipf := rand.NewZipf(random, 1.01, 1, uint64(len(names)-1))
	for i := range drawn {
		if drawn[i] = random.Int32N(int32(len(names))); j.Work.Zipf {
			drawn[i] = int32(zipf.Uint64())
		}
	}
	stride := draws / j.Work.Callers
	return func(caller, call int) string { return names[drawn[(caller*stride+call)%draws]] }
}

var (
	ordoNext = enter("Ordo", func(j job) operation {
		if j.Work.Keys <= 1 {
			ids := must(j.ordo().Sequence("id", ordo.SequenceOptions{}))
			return func(ctx context.Context, _, _ int) error { return failure(ids.Next(ctx)) }
		}
		lines, key := must(j.ordo().Sequence("line", ordo.SequenceOptions{Scope: []string{"order"}})), j.keys()
		return func(ctx context.Context, caller, call int) error { return failure(lines.Next(ctx, key(caller, call))) }
	})
	ordoSerial = enter("Ordo serial", func(j job) operation {
		orders := must(j.ordo().Serial("order", "{yyyyMMdd}{seq:10}", ordo.SerialOptions{}))
		return func(ctx context.Context, _, _ int) error { return failure(orders.Next(ctx)) }
	})
	ordoBatch = enter("Ordo batch", func(j job) operation {
		ids := must(j.ordo().Sequence("batch", ordo.SequenceOptions{}))
		return func(ctx context.Context, _, _ int) error { return failure(ids.Take(ctx, 10_000)) }
	})

	bareINCR = []string{
		enter("go-redis AutoPipeline INCR", func(j job) operation { return incr(j, j.autoPipeline(nil)) }),
		enter("go-redis full-duplex INCR", func(j job) operation { return incr(j, j.autoPipeline(&redis.AutoPipelineOptions{FullDuplex: true})) }),
		enter("rueidis INCR", func(j job) operation {
			client, key := must(rueidis.NewClient(j.rueidisOptions())), j.keys()
			return func(ctx context.Context, caller, call int) error {
				return client.Do(ctx, client.B().Incr().Key(key(caller, call)).Build()).Error()
			}
		}),
	}
	plainINCR = enter("go-redis INCR", func(j job) operation { return incr(j, j.goRedis()) })

	// usualRecipe increments a key only if it exists, so that a miss can be seeded from the table.
	usualRecipe = enter("script + EXPIRE", func(j job) operation {
		next, key := recipe(j.goRedis(), func(context.Context, string) (int64, error) { return 0, nil }), j.keys()
		return func(ctx context.Context, caller, call int) error { return next(ctx, "recipe:"+key(caller, call)) }
	})
)

func incr(j job, client redis.Cmdable) operation {
	key := j.keys()
	return func(ctx context.Context, caller, call int) error { return client.Incr(ctx, key(caller, call)).Err() }
}

var incrIfThere = redis.NewScript(`return redis.call('EXISTS', KEYS[1]) == 1 and redis.call('INCR', KEYS[1])`)

func recipe(client *redis.Client, highest func(context.Context, string) (int64, error)) func(context.Context, string) error {
	return func(ctx context.Context, key string) error {
		err := incrIfThere.Run(ctx, client, []string{key}).Err()
		if errors.Is(err, redis.Nil) {
			check(client.SetNX(ctx, key, must(highest(ctx, key)), 0).Err())
			err = client.Incr(ctx, key).Err()
		}
		return errors.Join(err, client.Expire(ctx, key, 10*time.Minute).Err())
	}
}

// An atomic add is too quick to call one at a time.
const addsPerCall = 1000

var (
	ordoBlocks = enter("Ordo blocks", func(j job) operation {
		ids := must(must(j.ordo().Sequence("block", ordo.SequenceOptions{Block: 1_000_000})).Bind(setUp))
		return func(ctx context.Context, _, _ int) error {
			for range addsPerCall {
				if _, err := ids.Next(ctx); err != nil {
					return err
				}
			}
			return nil
		}
	})
	atomicAdd = enter("atomic add", func(job) operation {
		counter := new(atomic.Int64)
		return func(context.Context, int, int) error {
			for range addsPerCall {
				counter.Add(1)
			}
			return nil
		}
	})
)

// The row's database has these tables; see schema.
const highestLine = "SELECT max(id) FROM line WHERE parent = $1"

func newParent(caller, call int) string { return strconv.Itoa(call) + "-" + strconv.Itoa(caller) }

var (
	ordoParents = enter("Ordo with a floor", func(j job) operation {
		lines := must(j.ordo().Sequence("line", ordo.SequenceOptions{Scope: []string{"order"}, Floor: ordo.QueryFloor(j.pool(16), highestLine)}))
		return threeTimes(func(ctx context.Context, parent string) error { return failure(lines.Next(ctx, parent)) })
	})
	seededRow = enter("seeded counter row", func(j job) operation {
		// One statement for each number, which reads the table only for a new row.
		next := must(j.pool(j.Work.Callers).Prepare(`WITH old AS (UPDATE counter SET value = value + 1 WHERE name = $1 RETURNING value),
			new AS (INSERT INTO counter SELECT $1, coalesce((` + highestLine + `), 0) + 1 WHERE NOT EXISTS (SELECT FROM old)
				ON CONFLICT (name) DO UPDATE SET value = counter.value + 1 RETURNING value)
			SELECT value FROM old UNION ALL SELECT value FROM new`))
		return threeTimes(func(ctx context.Context, parent string) error {
			return next.QueryRowContext(ctx, parent).Scan(new(int64))
		})
	})
	seededRecipe = enter("script, max query, SETNX, EXPIRE", func(j job) operation {
		db := j.pool(16)
		return threeTimes(recipe(j.goRedis(), func(ctx context.Context, parent string) (int64, error) {
			var highest sql.NullInt64
			err := db.QueryRowContext(ctx, highestLine, parent).Scan(&highest)
			return highest.Int64, err
		}))
	})
)

func threeTimes(next func(context.Context, string) error) operation {
	return func(ctx context.Context, caller, call int) error {
		parent := newParent(caller, call)
		return errors.Join(next(ctx, parent), next(ctx, parent), next(ctx, parent))
	}
}

const bumpRow = "UPDATE counter SET value = value + 1 WHERE name = 'id' RETURNING value"

var (
	counterRow = enter("counter row", func(j job) operation {
		// More connections only queue on the row's lock.
		bump := must(j.pool(2).Prepare(bumpRow))
		return func(ctx context.Context, _, _ int) error { return bump.QueryRowContext(ctx).Scan(new(int64)) }
	})

	ordoGapless = enter("Ordo gapless", func(j job) operation {
		db := j.pool(j.Work.Callers)
		invoices := must(j.ordo().Sequence("invoice", ordo.SequenceOptions{Gapless: must(gapless.Open(setUp, db, dialects[j.Database.Kind]))}))
		return mostlyCommitted(db, func(ctx context.Context, tx *sql.Tx) error { return failure(invoices.Next(ordo.WithTx(ctx, tx))) })
	})
	rowInTransaction = enter("hand-written row", func(j job) operation {
		return mostlyCommitted(j.pool(j.Work.Callers), func(ctx context.Context, tx *sql.Tx) error {
			if j.Database.Kind == "mysql" {
				return failure(must(tx.ExecContext(ctx, "UPDATE counter SET value = LAST_INSERT_ID(value + 1) WHERE name = 'id'")).LastInsertId())
			}
			return tx.QueryRowContext(ctx, bumpRow).Scan(new(int64))
		})
	})
)

// mostlyCommitted rolls back every third transaction.
func mostlyCommitted(db *sql.DB, body func(context.Context, *sql.Tx) error) operation {
	return func(ctx context.Context, caller, call int) error {
		tx := must(db.BeginTx(ctx, nil))
		defer tx.Rollback()
		if err := body(ctx, tx); err != nil || (caller+call)%3 == 0 {
			return err
		}
		return tx.Commit()
	}
}

var (
	ordoCommand = enter("ordo next", func(j job) operation {
		return process(j.Command, "next", "id", "--redis", "redis://"+j.Redis, "--ledger", j.Database.URL)
	})
	ordoCommandEmbedded = enter("ordo next, embedded", func(j job) operation {
		return process(j.Command, "next", "id", "--data", j.Command+".data")
	})
	psql = enter("psql", func(j job) operation {
		// Debian's psql on PATH is a Perl wrapper, which would flatter Ordo.
		path := "psql"
		if found := must(filepath.Glob("/usr/lib/postgresql/*/bin/psql")); len(found) > 0 {
			path = found[len(found)-1]
		}
		return process(path, "-XAtc", bumpRow, j.Database.URL)
	})
)

func process(path string, args ...string) operation {
	return func(ctx context.Context, _, _ int) error { return exec.CommandContext(ctx, path, args...).Run() }
}
