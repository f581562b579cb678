package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/ordo/ordo"
)

const clean = `databases:
  shop: sqlite:shop.db
sequences:
  bill:
    pattern: "{fy}/{seq:4}"
    scope: [branch]
    per_tenant: true
    zone: Asia/Kolkata
    reset: year
    fiscal_start: 4
    day_start: "04:00"
    start: 10
    max: 9000
    gapless: shop
locks:
  fund:
    wait: none
    lease: 90s
`

const typed = `# As a person might type it.
---
Sequences:
    bill:
        <<: &common {Per-Tenant: Yes, zone: asia/kolkata, start: 5}
        pattern: '{fy}/{seq:4}'
        scope: branch

        reset: Yearly   # from April
        fiscal-start: APRIL
        day_start: 4 AM
        start: 010
        max: "9_000"
        gapless: shop
LOCKS: {fund: {wait: 0, lease: 1m 30s}}
databases: {shop: "sqlite:shop.db"}
tokens:
---
`

func parse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse("ordo.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func inUTF16(text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		b = append(b, byte(unit), byte(unit>>8))
	}
	return string(b)
}

func TestSpellingsOfOneFile(t *testing.T) {
	want := Settings{Pattern: "{fy}/{seq:4}", Zone: "Asia/Kolkata", Reset: "year", Start: "10", Max: "9000", Step: "1", Offset: "0", FiscalStart: "April", DayStart: "04:00"}
	for name, text := range map[string]string{
		"clean": clean, "typed": typed, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": inUTF16(clean),
	} {
		f := parse(t, text)
		bill := f.sequences["bill"]
		if got := SettingsOf(bill.Definition); got != want || !bill.Options.PerTenant || fmt.Sprint(bill.Options.Scope) != "[branch]" || bill.gapless.Value != "shop" {
			t.Errorf("%s: got %+v from %+v", name, got, bill)
		}
		if got := f.locks["fund"].LockOptions; got != (ordo.LockOptions{Wait: ordo.NoWait, Lease: 90 * time.Second}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAnEmptyFileDefinesNothing(t *testing.T) {
	for _, text := range []string{"", "\uFEFF", "\r\n", "# to do\n", "---\n", "sequences:\nlocks: {}\n"} {
		if f := parse(t, text); len(f.sequences)+len(f.locks)+len(f.tokens) > 0 {
			t.Errorf("%q defines %+v", text, f)
		}
	}
}

var faults = map[string]string{
	"sequence:\n  a:\n":                                                           `line 1: unknown key "sequence"`,
	"sequences:\n  a:\n    patern:\n      x\n":                                    `line 3: unknown key "patern"`,
	"sequences:\n  a:\n    pattern: {seq}\n":                                      "line 3: expected a single value; put text that starts with {",
	"sequences:\n  a:\n    zone: Mars\n":                                          "line 3: zone:",
	"sequences:\n  a:\n    start:\n":                                              "line 3: the value is missing",
	"sequences:\n  a:\n    start: 1.000\n":                                        "line 3: start:",
	"sequences:\n  a:\n    max: 0\n":                                              "line 3: maximum: 0 is too low",
	"sequences:\n  a:\n    scope: a, b\n":                                         "line 3: write a list in brackets",
	"sequences:\n  a:\n    widen: maybe\n":                                        "line 3:",
	"sequences:\n  a:\n    gapless: shop\n":                                       `line 3: there is no database "shop"`,
	"sequences:\n  a:\n    floor: {query: x}\n":                                   "line 3: a floor needs a database",
	"sequences:\n  a:\n    floor: {database: d, query: x, params: ['@tenant']}\n": `line 3: this floor has no parameter "@tenant"`,
	"sequences:\n  a:\n  a:\n":                                                    "line 3:",
	"sequences:\n  a:\n    start: 1\n    Start: 2\n":                              "line 4:",
	"sequences:\n  - a\n":                                                         "line 2: expected lines",
	"sequences:\n\ta:\n":                                                          "line 2:",
	"sequences: &s\n  <<: *s\n":                                                   "contains itself",
	"locks:\n  a:\n    wait: 3\n":                                                 `line 3: "3" is not a duration`,
	"tokens:\n  a:\n    secret: hunter2\n":                                        "line 2: a token needs a secret and a role",
	"tokens:\n  a: hunter2\n":                                                     "line 2: expected lines",
	"tokens:\n  a: {role: use, secret:hunter2}\n":                                 "line 2:",
	"tokens:\n  a: {role: use, secret: *hunter2}\n":                               "in quotes",
	"tokens:\n  a: {role: use, secret: hunter2}\n":                                "line 2: a secret needs 16",
	"tokens:\n  a: {role: root, secret: hunter2}\n":                               `line 2: "root" is not a role`,
	"tokens:\n  a: {role: use, secret: hunter2, tenant: ''}\n":                    "line 2: the value is missing",
	"tokens:\n  a: &t {role: use, secret: hunter2-hunter2-0}\n  b: *t\n":          `token "a" has the same secret`,
}

func TestFaultsAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range faults {
		f, err := Parse("ordo.yaml", []byte(text))
		if err == nil {
			_, err = f.Tokens()
		}
		if !errors.Is(err, ordo.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q and no secret", text, err, want)
		}
	}
}

func TestSecretsComeFromTheEnvironment(t *testing.T) {
	f := parse(t, "tokens:\n  app:\n    role: Use\n    tenant: 007\n    secret: ${ORDO_TEST_SECRET}\n")
	if _, err := f.Tokens(); err == nil || !strings.Contains(err.Error(), "line 5: the environment variable ORDO_TEST_SECRET") {
		t.Errorf("got %v", err)
	}
	t.Setenv("ORDO_TEST_SECRET", "0123456789${HOME}\n")
	got, err := f.Tokens()
	if want := []Token{{"app", "0123456789${HOME}", Use, "007"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(typed)
	for text := range faults {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("ordo.yaml", []byte(text)); err != nil && !errors.Is(err, ordo.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	})
}
