//go:build unix

package cli_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ordo/ordo/internal/testenv"
)

func TestFirstCommands(t *testing.T) {
	t.Parallel()
	// A zone in which it is about noon, so that the day does not turn during the test.
	hours := 12 - time.Now().UTC().Hour()
	u := newUser(t, fmt.Sprintf("TZ=Etc/GMT%+d", -hours))
	today := time.Now().UTC().Add(time.Duration(hours) * time.Hour).Format("20060102")

	if r := u.run("next order --format {yyyyMMdd}{seq:6}"); r != (result{stdout: today + "000001\n"}) {
		t.Fatalf("%+v", r)
	}
	u.prints(today+"000002", "next order --format {yyyyMMdd}{seq:6}")
	elsewhere := u.command("next order")
	elsewhere.Dir = t.TempDir()
	if got, err := elsewhere.Output(); string(got) != today+"000003\n" {
		t.Fatalf("from another directory: %q, %v", got, err)
	}
	if left, _ := os.ReadDir(elsewhere.Dir); len(left) > 0 {
		t.Errorf("the working directory has %v", left)
	}
	u.prints("1", "next order --data other")
	u.with("ORDO_DATA=other").prints("2", "next order")
	u.with("ORDO_DATA=other").prints("1", "next order --data third")
	u.prints("1", "next order --namespace shop")
}

func TestManyProcessesOnANewDirectory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	children := make([]*testenv.Child, 24)
	for i := range children {
		children[i] = u.start("next n -n 3")
	}
	var got []int
	for _, child := range children {
		if err := child.Wait(); err != nil {
			t.Fatal(err, child.Stderr())
		}
		for _, line := range child.Lines() {
			n, _ := strconv.Atoi(line)
			got = append(got, n)
		}
	}
	if slices.Sort(got); len(slices.Compact(got)) != 72 || got[0] != 1 || got[71] != 72 {
		t.Fatalf("got %v, want 1 to 72", got)
	}
}

func TestNextFlags(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.prints("202102-001", "next a --format {yyyyMM}-{seq:3} --zone Asia/Jakarta --at 2021-01-31T23:48:00Z")
	u.prints("A202102-002", "next a --format A{yyyyMM}-{seq:3} --period 2021-02")
	u.refused("the zone", "next a --zone UTC")
	u.refused("the reset", "next a --format {yyyyMMdd}{seq}")
	u.prints("22-23/0813", "next b --format {fy}/{seq:4} --fiscal-start April --at 2023-03-31 --floor 0812")
	u.prints("0330-1", "next c --format {MMdd}-{seq} --allow-repeats --day-start 04:00 --at 2023-03-31T03:00:00Z")
	u.prints("201605131024011015", "next d --floor 201605131024011014")
	u.prints("1001\n1003", "next e --start 1000 --step 2 --offset 1 --max 1005 -n 2")
	u.refused("1005", "next e -n 2")
	u.prints("1005", "next e")
	u.prints("9\n10", "next f --format {seq:1} --start 9 --widen -n 2")
	u.prints("1", "next g --reset yearly --at 2020-12-31")
	u.prints("1", "next g --at 2021-01-01")

	u.prints("1\n2", "next h -n 2 --idempotency-key k")
	u.prints("1\n2", "next h -n 2 --idempotency-key k")
	u.refused("key", "next h --idempotency-key k")
	u.refused("leave it out", "next h --idempotency-key", "")

	u.prints("1", "next i --expire 7d")
	u.prints("2", "next i --expire 2999-01-01")
	u.prints("3", "next i --expire 200ms")
	time.Sleep(250 * time.Millisecond)
	u.prints("1", "next i")

	u.refused("NAME is missing", "next")
	u.refused("count", "next h -n 0")
	u.refused("digits", "next h --floor 2.02E+13")
	u.refused("2023-03-31", "next h --at 01/02/2024")
}

func TestScopesAndTenants(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.prints("1", "next line 1 23 --tenant acme")
	u.prints("1", "next line 12 3 --tenant acme")
	u.prints("1", "next line 1 23 --tenant other")
	u.with("ORDO_TENANT=acme").prints("2", "next line 1 23")
	u.refused("tenant", "next line 1 23")
	u.refused("--tenant is empty", "next line 1 23 --tenant", "")
	u.refused("2 scope parts", "next line 1 --tenant acme")
	u.prints("NYC-1", "next order NYC --format {scope1}-{seq}")

	if all, acme := u.objects("list line"), u.objects("list line 1 --tenant acme"); len(all) != 3 || len(acme) != 1 || acme[0]["last"] != "2" {
		t.Errorf("all: %v; acme's: %v", all, acme)
	}
	contains(t, u.ok("list"), "NAME", "line", "scope1 scope2", "{scope1}-{seq}")
	if settings := u.objects("show line")[0]; settings["per_tenant"] != true || settings["last"] != nil {
		t.Errorf("%v", settings)
	}
}

func TestMovingACounter(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, line := range []string{"show typo", "list typo", "parse typo 1", "resync typo --floor 1", "forget typo --allow-repeats"} {
		u.refused(`no sequence "typo"`, line)
	}
	u.prints("", "list")

	u.prints("143", "advance inv --format INV{yyyyMM}{seq:5} --period 2017-05 --to 00143")
	u.prints("INV20170500144", "next inv --at 2017-05-20")
	u.prints("144", "advance inv --period 2017-05 --to 5")
	if p := u.objects("parse inv INV20170500144")[0]; p["number"] != "144" || p["period"] != "2017-05" {
		t.Errorf("%v", p)
	}
	u.refused("INV2017", "parse inv INV2017")

	u.prints("1", "next n")
	u.prints("24", "resync n --floor 24")
	u.refused("--allow-repeats", "rewind n --to 3")
	u.refused("--allow-repeats", "forget n")
	u.refused(`"to"`, "rewind n --allow-repeats")
	if last := u.objects("show n")[0]["last"]; last != "24" {
		t.Errorf("the last number is %v", last)
	}
	u.prints("3", "rewind n --to 3 --allow-repeats")
	u.prints("4", "next n")
	u.prints("", "forget n --allow-repeats")
	u.prints("1", "next n")
	u.refused("scope parts", "next n x")
	u.prints("", "forget n --definition --allow-repeats")
	u.prints("1", "next n x")
}

func TestConfigFileAndPrune(t *testing.T) {
	t.Parallel()
	shop := testenv.SQLite(t)
	db := shop.Open()
	_, err := db.Exec("CREATE TABLE line (parent TEXT, id INTEGER); INSERT INTO line VALUES ('7', 41)")
	must(t, err)
	bare := newUser(t)
	u := bare.with("ORDO_CONFIG=" + bare.write("ordo.yaml", `
databases:
  shop: `+shop.URL+`
sequences:
  plain:
  line:
    scope: [order]
    floor: {database: shop, query: "SELECT max(id) FROM line WHERE parent = ?"}
locks:
  fund:
`))
	u.prints("42", "next line 7")
	u.refused(`defines no sequence "lnie"`, "next lnie 7")
	u.refused(`defines no lock "fnud"`, "lock fnud -- true")
	u.refused("defined differently", "next line 7 --start 5")
	bare.refused("floor", "next line 8")
	_, err = db.Exec("INSERT INTO line VALUES ('7', 60)")
	must(t, err)
	u.prints("60", "resync line 7")
	u.prints("61", "next line 7")

	u.refused("no floor", "prune plain --idle 1ms --dry-run")
	u.refused("never saved may recur", "prune line --idle 1ms")
	u.prints("", "prune line --idle 90d --dry-run")
	dry := u.run("prune line --idle 1ms --dry-run")
	contains(t, dry.stdout, "61")
	contains(t, dry.stderr, "pruned: 1", "never saved may recur")
	u.prints(`{"pruned":"1"}`, "prune line --idle 1ms --allow-repeats --json")
	u.prints("61", "next line 7")
}

func TestAHugeBatchStreams(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	cmd := u.command("next n -n 1000000000000")
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	lines := bufio.NewScanner(out)
	for want := 1; want <= 100_000; want++ {
		if lines.Scan(); lines.Text() != strconv.Itoa(want) {
			t.Fatalf("got %q, want %d", lines.Text(), want)
		}
	}
	out.Close()
	if cmd.Wait() == nil {
		t.Error("it succeeded, although its reader had gone")
	}
	u.prints("1000000000001", "next n")
}

func TestAFailedWriteIsAnError(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	readOnly, err := os.Open(u.write("output", ""))
	must(t, err)
	defer readOnly.Close()
	for _, line := range []string{"next n", "list", "list n --json", "show n", "advance n --to 5", "doctor", "schema ledger sqlite"} {
		var stderr strings.Builder
		cmd := u.command(line)
		cmd.Stdout, cmd.Stderr = readOnly, &stderr
		if cmd.Run() == nil || !strings.Contains(stderr.String(), "write") {
			t.Errorf("%s: %v, %q", line, cmd.ProcessState, stderr.String())
		}
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const nasty, escaped = "a\x1b[2J\n\u009b\u202e\x7fé", `a\x1b[2J\n\u009b\u202e\x7fé`
	u.prints(escaped+"-1", "next --format {scope1}-{seq}", nasty, nasty)
	contains(t, u.ok("list"), escaped)
	contains(t, u.ok("list", nasty), escaped)
	if name := u.objects("list")[0]["name"]; name != nasty {
		t.Errorf("JSON gives %q", name)
	}
	for _, r := range []result{u.run("list --json"), u.run("show", nasty), u.run("next", nasty), u.run("next --" + "\x1b[2J"), u.run("next n --config", nasty)} {
		if strings.ContainsAny(r.stdout+r.stderr, "\x1b\u009b\u202e\x7f") {
			t.Errorf("%#v", r)
		}
	}
}

func TestHelp(t *testing.T) {
	t.Parallel()
	u := newUser(t, "ORDO_REDIS=redis://:SECRET@127.0.0.1:1")
	contains(t, u.ok("--version"), "ordo version ")
	contains(t, u.ok("completion bash"), "__start_ordo")
	for line := range strings.Lines(u.ok("__complete", "")) {
		name, _, isCommand := strings.Cut(line, "\t")
		if !isCommand || name == "help" || name == "completion" {
			continue
		}
		if name == "ledger" {
			name = "ledger create"
		}
		help := u.ok(name + " --help")
		contains(t, help, "Examples:", "ordo "+name)
		if strings.Contains(help, "SECRET") {
			t.Errorf("the help of %s shows the environment's password", name)
		}
	}
	u.refused("next", "nxet order")
	if state, _ := filepath.Glob(filepath.Join(u.home, "*")); len(state) > 0 {
		t.Errorf("the help created %v", state)
	}
}

func TestAFormatIsRecordedAndCanBeUndone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.prints("1", "next plain --reset day --at 2020-02-28")
	u.prints("2", "next plain --at 2020-02-28")
	u.refused("allow repeats", "next ticket --reset day --format {seq}")

	u.prints("IVN1", "next n --format IVN{seq}")
	u.prints("2", "next n --format {seq}")
	u.prints("3", "next n")
	u.refused("the reset", "next n --format {yyyy}-{seq}")
	u.ok("forget n --definition --allow-repeats")
	u.prints("2020-1", "next n --format {yyyy}-{seq} --at 2020-02-28")
}
