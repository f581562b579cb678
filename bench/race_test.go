package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/testenv"
)

var (
	rounds      = flag.Int("rounds", 5, "how many turns each contender gets")
	roundLength = flag.Duration("round", time.Second, "the length of a turn")
	peers       = flag.Int("peers", 100, "race only this many of each row's peers, and at least one")
	profiles    = flag.String("profiles", "", "write each contender's CPU profile to this directory")
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A row is one workload. Its first contender is Ordo.
type row struct {
	title      string
	work       work
	contenders []string
	goals      []goal

	processes int                                // of each contender; 1 by default
	database  func(testing.TB) *testenv.Database // PostgreSQL by default
	noRedis   bool
	delay     time.Duration // added to each round trip to Redis
	warmUp    time.Duration // of Ordo, after the round that every contender gets
	leadIn    time.Duration // of Ordo, before each turn, so that its counters see a steady load
	start     func(t testing.TB, j job) side
}

// A side is a contender that is ready to play.
type side struct {
	play func(time.Duration) result
	stop func()
	note func() string // what else there is to say of it afterwards
}

var schema = []string{
	"CREATE TABLE counter (name varchar(40) PRIMARY KEY, value bigint NOT NULL)",
	"INSERT INTO counter VALUES ('id', 0)",
	"CREATE TABLE line (parent varchar(40), id bigint, PRIMARY KEY (parent, id))",
}

// prepare gives a contender a Redis and a database of its own.
func (r row) prepare(t testing.TB, name string) (_ side, roundTrip float64) {
	newDatabase, start := r.database, r.start
	if newDatabase == nil {
		newDatabase = testenv.Postgres
	}
	if start == nil {
		start = r.startPlayers
	}
	db := newDatabase(t)
	pool := db.Open()
	for _, statement := range schema {
		must(pool.Exec(statement))
	}
	pool.Close()

	j := job{Contender: name, Work: r.work, Database: *db, Profile: *profiles}
	if !r.noRedis {
		j.Redis = testenv.StartRedis(t).Addr()
	}
	if r.delay > 0 {
		proxy := testenv.StartProxy(t, j.Redis)
		proxy.Delay(r.delay / 2)
		j.Redis = proxy.Addr()
		roundTrip = ping(j.Redis)
	}
	if strings.HasPrefix(name, "ordo ") {
		j.Command = testenv.Command(t)
	}
	if r.noRedis {
		return start(t, j), roundTrip
	}
	return watchRedis(start(t, j), j.goRedis()), roundTrip
}

// watchRedis adds the server's CPU time to each result.
func watchRedis(s side, server *redis.Client) side {
	used := func() (seconds float64) {
		info := server.InfoMap(setUp, "cpu")
		for _, mode := range []string{"used_cpu_user", "used_cpu_sys"} {
			seconds += must(strconv.ParseFloat(info.Item("CPU", mode), 64))
		}
		return seconds
	}
	play := s.play
	s.play = func(length time.Duration) result {
		before := used()
		r := play(length)
		r.RedisCPU = used() - before
		return r
	}
	return s
}

func ping(addr string) (seconds float64) {
	client := redis.NewClient(&redis.Options{Addr: addr})
	defer client.Close()
	var times []float64
	for range 101 {
		began := time.Now()
		check(client.Ping(setUp).Err())
		times = append(times, time.Since(began).Seconds())
	}
	return median(times)
}

func (r row) startPlayers(t testing.TB, j job) side {
	processes := make([]*testenv.Child, max(r.processes, 1))
	var remark string
	for j.Process = range processes {
		processes[j.Process] = player.Start(t, j)
		remark = processes[j.Process].Line()
	}
	return side{
		play: func(length time.Duration) (total result) {
			for _, process := range processes {
				process.Send(length.String())
			}
			for _, process := range processes {
				var part result
				check(json.Unmarshal([]byte(process.Line()), &part))
				total.add(part)
			}
			return total
		},
		stop: func() {
			for _, process := range processes {
				process.CloseStdin()
				check(process.Wait())
			}
		},
		note: func() string {
			if r.work.Keys < 1_000_000 {
				return remark
			}
			return "Redis holds " + j.goRedis().InfoMap(setUp, "memory").Item("Memory", "used_memory_human")
		},
	}
}

// A race is the results of a row, by contender and round.
type race struct {
	row
	results   [][]result
	notes     []string
	roundTrip float64
}

func (r row) run(t testing.TB, rounds int, length time.Duration) race {
	outcome := race{row: r, results: make([][]result, len(r.contenders))}
	sides := make([]side, len(r.contenders))
	for i, name := range r.contenders {
		sides[i], outcome.roundTrip = r.prepare(t, name)
		if sides[i].play(length); i == 0 && r.warmUp > 0 {
			sides[i].play(r.warmUp)
		}
	}
	for round := range rounds {
		for turn := range sides {
			i := (turn + round) % len(sides)
			if i == 0 && r.leadIn > 0 {
				sides[i].play(r.leadIn)
			}
			outcome.results[i] = append(outcome.results[i], sides[i].play(length))
		}
	}
	for _, s := range sides {
		outcome.notes = append(outcome.notes, s.note())
		s.stop()
	}
	return outcome
}

// BenchmarkTable prints the table. Use -benchtime 1x.
func BenchmarkTable(b *testing.B) {
	var lines []string
	for _, r := range table {
		b.Run(r.title, func(b *testing.B) {
			r.contenders = r.contenders[:min(1+max(*peers, 1), len(r.contenders))]
			outcome := r.run(b, *rounds, *roundLength)
			fmt.Print("\n", outcome.details())
			b.ReportMetric(0, "ns/op")
			lines = append(lines, outcome.line())
		})
	}
	fmt.Printf("\n%s\n%s\n\n", heading, strings.Join(lines, "\n"))
}

// TestContendersRun keeps the benchmarks working, with one row of each kind and no judgement of speed.
func TestContendersRun(t *testing.T) {
	for _, title := range smokeRows {
		r := table[slices.IndexFunc(table, func(r row) bool { return r.title == title })]
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			r.work.Callers, r.processes = 2, 1
			for i, results := range r.run(t, 1, 50*time.Millisecond).results {
				if results[0].Calls == 0 {
					t.Errorf("%s made no calls", r.contenders[i])
				}
			}
		})
	}
}
