package faults

import (
	"encoding/json"
	"flag"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/test/faults/history"
)

var (
	seed          = flag.Uint64("faults.seed", 1, "chooses the order and the details of the faults")
	duration      = flag.Duration("faults.for", 0, "keep starting faults for this long; each is played at least once")
	callers       = flag.Int("faults.callers", lightLoad, "callers of the hot counter in each client, at up to 40 calls a second each")
	recoveryLimit = flag.Duration("faults.recovery", 30*time.Second, "how soon service must be back; the default allows for a loaded machine")
	databaseKind  = flag.String("faults.db", "postgres", "postgres or mysql")
	reportPath    = flag.String("faults.report", "", "write the tallies to this file, for the table command")
)

var databases = map[string]struct {
	shared, private func(testing.TB) *testenv.Database
}{
	"postgres": {testenv.Postgres, testenv.StartPostgres},
	"mysql":    {testenv.MySQL, testenv.StartMySQL},
}

func TestMain(m *testing.M) {
	logging.Disable() // the harness's own connections break all the time
	os.Exit(testenv.Main(m))
}

type (
	limits   = history.Round
	promises = []history.Promise
)

var (
	harmless  = limits{Seamless: true}
	oneWindow = limits{Windows: 1}

	repeats    = promises{history.Unique}
	overlaps   = promises{history.Exclusive, history.Fenced}
	everything = promises{history.Unique, history.Exclusive, history.Fenced}
)

// Most of a fault is waiting, so the lanes run side by side. A lost window can come to
// light a few rounds late, so the faults that may lose none have a lane to themselves.
var lanes = []struct {
	name   string
	deploy func(*run)
	deck   []fault
}{
	{"harmless", proxied, []fault{
		{"None", harmless, nil, nothing},
		{"SCRIPT FLUSH", harmless, nil, flushScripts},
		{"Network: delay", harmless, nil, delay},
		{"Clients: skewed clocks", harmless, nil, skewClocks},
		{"Clients: redeployed", harmless, nil, redeploy},
	}},
	{"restarts", single, []fault{
		{"Restart: no persistence", oneWindow, everything, restartEmpty},
		{"Restart: old snapshot", oneWindow, repeats, restartOnSnapshot},
		{"Restart: AOF without its end", oneWindow, repeats, restartOnAOF},
		{"FLUSHALL", oneWindow, everything, flushAll},
	}},
	{"stores", ownLedger, []fault{
		{"Eviction: allkeys", oneWindow, everything, evictAnything},
		{"Out of memory", oneWindow, nil, outOfMemory},
		{"Ledger: killed", oneWindow, nil, killLedger},
		{"Ledger: replies lost", limits{Windows: 2}, nil, loseLedgerReplies},
	}},
	{"network", proxied, []fault{
		{"Network: replies lost", limits{Windows: 2}, nil, loseReplies},
		{"Network: connections reset", oneWindow, nil, resetConnections},
		{"Network: holder cut off", oneWindow, nil, partition},
		{"Two primaries", limits{Windows: 2, Split: true}, repeats, twoPrimaries},
	}},
	{"kills", single, []fault{
		{"Eviction: volatile", oneWindow, overlaps, evictVolatile},
		{"Client killed: holding a lock", oneWindow, nil, kill(lockHolder)},
		{"Client killed: in a refill", oneWindow, nil, kill(refiller)},
		{"Client killed: in a hand-back", oneWindow, nil, kill(handerBack)},
	}},
	{"freezes", single, []fault{
		{"Client frozen: holding a lock", oneWindow, nil, freeze(lockHolder)},
		{"Client frozen: in a refill", oneWindow, nil, freeze(refiller)},
		{"Client frozen: in a hand-back", oneWindow, nil, freeze(handerBack)},
	}},
	{"sentinel", sentinel, []fault{
		{"Sentinel: planned failover", limits{Windows: 2, Split: true}, nil, failOverAsPlanned},
		{"Sentinel: primary killed", oneWindow, nil, failOverOnCrash},
		{"Sentinel: lagging replica and back", limits{Windows: 2}, repeats, failOverLaggingAndBack},
	}},
	{"cluster", clusterWithReplicas, []fault{
		{"Cluster: failover to a lagging replica", oneWindow, repeats, failOverCluster},
	}},
	{"reshard", cluster, []fault{
		{"Cluster: resharding", limits{Windows: 1, Seamless: true}, nil, reshard},
	}},
}

func TestFaults(t *testing.T) {
	if _, known := databases[*databaseKind]; !known {
		t.Fatalf("-faults.db is %q; use postgres or mysql", *databaseKind)
	}
	deadline, report := time.Now().Add(*duration), history.Report{}
	var mu sync.Mutex
	var running sync.WaitGroup
	for _, lane := range lanes {
		running.Go(func() { // t.Parallel would run only one for each core
			t.Run(lane.name, func(t *testing.T) {
				r := &run{T: t, dir: t.TempDir(), epoch: history.Now()}
				r.rand = rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(lane.name)))))
				r.admins = map[*testenv.Redis]*redis.Client{}
				r.openBooks()
				lane.deploy(r)
				r.playDeck(lane.deck, deadline)
				verdict := r.judge()
				mu.Lock()
				defer mu.Unlock()
				for i, findings := range verdict {
					report.AddRound(r.rounds[i].Fault, findings)
				}
			})
		})
	}
	running.Wait()

	var table strings.Builder
	report.Print(&table)
	t.Logf("seed %d\n%s", *seed, &table)
	if *reportPath != "" {
		data, _ := json.Marshal(report)
		if err := os.WriteFile(*reportPath, data, 0o644); err != nil {
			t.Error(err)
		}
	}
}

// playDeck plays every fault once, and then shuffles and plays on until the deadline.
func (r *run) playDeck(deck []fault, deadline time.Time) {
	for number := range clients {
		r.start(number, orders{})
	}
	for first := true; ; first = false {
		for _, i := range r.rand.Perm(len(deck)) {
			if !first && time.Now().After(deadline) {
				return
			}
			r.play(deck[i])
		}
	}
}
