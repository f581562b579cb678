package bench

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/ordo/ordo/internal/testenv"
)

const (
	ordoServe    = "ordo serve"
	plainService = "plain recipe behind net/http"
	emptyService = "empty handler"
)

var unlockIfMine = redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)

// service is the peer of ordo serve: INCRBY and EXPIREAT for numbers, SET NX and a script for locks.
var service = testenv.NewRole("service", func(j job) error {
	rdb, mux := j.goRedis(), http.NewServeMux()
	type request struct {
		Count       int64
		Scope       []string
		Key, Holder string
	}
	handle := func(route string, answer func(*http.Request, request) []byte) {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			q := request{Count: 1}
			if r.ContentLength > 0 {
				check(json.NewDecoder(r.Body).Decode(&q))
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(answer(r, q))
		})
	}
	handle("POST /v1/sequences/{name}/next", func(r *http.Request, q request) []byte {
		key := r.PathValue("name") + strings.Join(q.Scope, ":")
		last := must(rdb.IncrBy(setUp, key, q.Count).Result())
		check(rdb.ExpireAt(setUp, key, time.Now().Add(24*time.Hour)).Err())
		answer := []byte(`{"numbers":[`)
		for n := last - q.Count + 1; n <= last; n++ {
			answer = append(strconv.AppendInt(append(answer, '"'), n, 10), `",`...)
		}
		return append(answer[:len(answer)-1], "]}"...)
	})
	handle("POST /v1/locks/{name}/acquire", func(_ *http.Request, q request) []byte {
		holder := hex.EncodeToString([]byte(rand.Text()[:16]))
		check(rdb.SetNX(setUp, q.Key, holder, 10*time.Second).Err())
		return []byte(`{"holder":"` + holder + `","key":"` + q.Key + `"}`)
	})
	handle("POST /v1/locks/{name}/release", func(_ *http.Request, q request) []byte {
		check(unlockIfMine.Run(setUp, rdb, []string{q.Key}, q.Holder).Err())
		return []byte(`{"released":true}`)
	})

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("http://" + listener.Addr().String())
	if j.Contender == emptyService {
		return http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	}
	return http.Serve(listener, mux)
})

// underWrk starts a contender's server, which wrk then loads as load.lua says.
func underWrk(load string) func(testing.TB, job) side {
	return func(t testing.TB, j job) side {
		wrk := testenv.Need(t, "wrk")
		var server *testenv.Child
		note := func() string { return "" }
		if j.Contender == ordoServe {
			server, note = startOrdo(t, j, load)
		} else {
			server = service.Start(t, j)
		}
		url := server.Line()
		play := func(length time.Duration) (r result) {
			seconds := fmt.Sprintf("%.0fs", max(length.Seconds(), 1))
			output := must(exec.Command(wrk, "-t1", fmt.Sprint("-c", j.Work.Callers), "-d", seconds, "--timeout", "10s", "-s", "load.lua", url, "--", load).Output())
			_, line, _ := strings.Cut(string(output), "result ")
			var numbers []int
			for field := range strings.FieldsSeq(line) {
				numbers = append(numbers, must(strconv.Atoi(field)))
			}
			if numbers[2] > 0 {
				t.Fatalf("%s: wrk saw errors:\n%s%s", j.Contender, output[:bytes.Index(output, []byte("result "))], server.Stderr())
			}
			r.Calls, r.Rate = numbers[0], float64(numbers[0])/float64(numbers[1])*1e6
			for _, quantile := range numbers[3:] {
				r.Latencies.add(time.Duration(quantile) * time.Microsecond)
			}
			return r
		}
		return side{play: play, stop: server.Kill, note: note}
	}
}

func startOrdo(t testing.TB, j job, load string) (server *testenv.Child, note func() string) {
	stores := []string{"--redis", "redis://" + j.Redis, "--ledger", j.Database.URL}
	serve := exec.Command(j.Command, append(stores, "serve", "--listen", "127.0.0.1:0")...)
	if load != "scattered" {
		return testenv.Spawn(t, serve), func() string { return "" }
	}

	counters := []byte("sequence,scope1,last\n")
	for i := range 1_000_000 {
		counters = fmt.Appendf(counters, "line,%d,41\n", i+1)
	}
	path := t.TempDir() + "/counters.csv"
	check(os.WriteFile(path, counters, 0o600))
	began := time.Now()
	if output, err := exec.Command(j.Command, append(stores, "import", "--create", path)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	imported := time.Since(began)
	return testenv.Spawn(t, serve), func() string {
		status := must(os.ReadFile(fmt.Sprint("/proc/", serve.Process.Pid, "/status")))
		peak := must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
		return fmt.Sprintf("at most **%d MB** resident (target 100); imported in **%.0f s** (target 60)", peak/1024, imported.Seconds())
	}
}
