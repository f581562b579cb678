package faults

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/sqlx"
	"github.com/ordo/ordo/internal/testenv"
	"github.com/ordo/ordo/test/faults/history"
)

// A site is a lane's servers. Each lane sets the ones that its faults need.
type site struct {
	endpoints [clients]endpoint
	ledger    database
	business  *testenv.Database

	redis, spare *testenv.Redis
	proxies      [clients]*testenv.Proxy // between each client and redis
	sentinel     *testenv.Sentinel
	cluster      *testenv.Cluster
	ledgerServer *testenv.Database
	ledgerProxy  *testenv.Proxy

	admins map[*testenv.Redis]*redis.Client
}

func (r *run) reach(e endpoint) {
	for i := range r.endpoints {
		r.endpoints[i] = e
	}
}

func single(r *run) {
	r.redis = testenv.StartRedis(r.T, "--notify-keyspace-events", "Ee")
	r.reach(endpoint{Addrs: []string{r.redis.Addr()}})
}

func proxied(r *run) {
	r.redis, r.spare = testenv.StartRedis(r.T), testenv.StartRedis(r.T)
	for i := range r.proxies {
		r.proxies[i] = testenv.StartProxy(r.T, r.redis.Addr())
		r.endpoints[i] = endpoint{Addrs: []string{r.proxies[i].Addr()}}
	}
}

// tolerance is how long a server may be silent, so that a loaded machine causes no failover of its own.
const tolerance = 15 * time.Second

func sentinel(r *run) {
	r.sentinel = testenv.StartSentinel(r.T)
	r.sentinel.SetDownAfter(tolerance)
	r.reach(endpoint{Addrs: r.sentinel.Addrs(), Master: testenv.MasterName})
}

func cluster(r *run)             { r.join(testenv.StartCluster(r.T)) }
func clusterWithReplicas(r *run) { r.join(testenv.StartClusterWithReplicas(r.T)) }

func (r *run) join(c *testenv.Cluster) {
	r.cluster = c
	for _, node := range c.Nodes() {
		r.do(node, "CONFIG", "SET", "cluster-node-timeout", tolerance.Milliseconds())
	}
	r.reach(endpoint{Addrs: c.Addrs(), Cluster: true})
}

// ownLedger adds a ledger on a server of its own, behind a proxy, to a single Redis.
func ownLedger(r *run) {
	single(r)
	r.ledgerServer = databases[*databaseKind].private(r.T)
	r.ledgerProxy = testenv.StartProxy(r.T, r.ledgerServer.Addr)
	r.ledger = database{r.ledgerServer.Driver, strings.Replace(r.ledgerServer.DSN, r.ledgerServer.Addr, r.ledgerProxy.Addr(), 1)}
}

// openBooks makes the application's database, which holds the ledger too unless the lane has its own.
func (r *run) openBooks() {
	r.business = databases[*databaseKind].shared(r.T)
	r.ledger = database{r.business.Driver, r.business.DSN}
	statements := []string{
		"CREATE TABLE fund (recipe INT, id INT, version BIGINT, balance BIGINT, PRIMARY KEY (recipe, id))",
		"CREATE TABLE journal (recipe INT, transfer BIGINT, fund INT, version BIGINT, amount BIGINT, token BIGINT, instant BIGINT)",
	}
	for id := range funds {
		statements = append(statements, fmt.Sprintf("INSERT INTO fund VALUES (%d, %d, 0, 0), (%d, %[2]d, 0, 0)", history.Ordo, id, history.Plain))
	}
	db := r.business.Open()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		r.must(err)
	}
}

func (r *run) readBooks() ([]history.Fund, []history.Entry) {
	db := r.business.Open()
	funds, err := sqlx.Query(r.Context(), db, func(f *history.Fund) []any {
		return []any{&f.Recipe, &f.ID, &f.Balance}
	}, "SELECT recipe, id, balance FROM fund")
	r.must(err)
	journal, err := sqlx.Query(r.Context(), db, func(e *history.Entry) []any {
		return []any{&e.Recipe, &e.Transfer, &e.Fund, &e.Version, &e.Amount, &e.Token, &e.At}
	}, "SELECT * FROM journal")
	r.must(err)
	return funds, journal
}

// admin returns the harness's own connection to a server.
func (r *run) admin(server *testenv.Redis) *redis.Client {
	if r.admins[server] == nil {
		r.admins[server] = server.Client()
	}
	return r.admins[server]
}

func (r *run) do(server *testenv.Redis, command ...any) {
	r.Helper()
	r.must(r.admin(server).Do(r.Context(), command...).Err())
}

// info returns one field of INFO, or "".
func (r *run) info(server *testenv.Redis, section, field string) string {
	_, rest, _ := strings.Cut(r.admin(server).Info(r.Context(), section).Val(), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func (r *run) ordoKeys(server *testenv.Redis) []string {
	r.Helper()
	keys, err := r.admin(server).Keys(r.Context(), "ordo:*").Result()
	r.must(err)
	r.bit(len(keys) > 0, "Ordo had keys on %s", server.Addr())
	return keys
}

// The witness is a key that shows how far back a server's data has gone. It shares the plain counter's slot.
func (r *run) witness() string { return plainCounter(len(r.rounds)) + ":witness" }

func (r *run) expectWitness(server *testenv.Redis, want string) {
	r.Helper()
	got, err := r.admin(server).Get(r.Context(), r.witness()).Result()
	if !errors.Is(err, redis.Nil) {
		r.must(err)
	}
	r.bit(got == want, "the witness would be %q; it is %q", want, got)
}

// outdate takes a copy of the primary's data, and then lets the clients leave it behind.
func (r *run) outdate(primary *testenv.Redis, takeCopy func()) {
	r.Helper()
	r.ordoKeys(primary)
	r.do(primary, "SET", r.witness(), "old")
	takeCopy()
	r.do(primary, "SET", r.witness(), "new")
	r.awaitTraffic()
}
