//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// fragments puts the README's other Go beside its program, to be compiled and not run.
const fragments = `package main

import (
	"context"
	"database/sql"

	"github.com/redis/go-redis/v9"

	"` + module + `"
	"` + module + `/sqlledger"
)

func uses(ctx context.Context, c *ordo.Client, db *sql.DB, rebalance func(context.Context, int) error) (int64, string, error) {
	%s
	return line, number, err
}

func opening(ctx context.Context, dsn string, rdb *redis.Client) (*ordo.Client, error) {
	%s
	return c, err
}
`

func TestTheReadmesProgram(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	must(t, err)
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	must(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(readme, -1)
	if len(blocks) != 3 {
		t.Fatalf("the README has %d blocks of Go, and this test knows of 3", len(blocks))
	}

	u := newUser(t)
	u.write("main.go", string(blocks[1][1]))
	u.write("fragments.go", fmt.Sprintf(fragments, blocks[0][1], blocks[2][1]))
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(root, "readme/main.go"):      filepath.Join(u.home, "main.go"),
		filepath.Join(root, "readme/fragments.go"): filepath.Join(u.home, "fragments.go"),
	}})
	must(t, err)
	u.write("overlay.json", string(overlay))

	tools, program := toolbox{t, nil}, filepath.Join(u.home, "program")
	tools.run(root, "go", "build", "-overlay", filepath.Join(u.home, "overlay.json"), "-o", program, "./readme")
	contains(t, tools.run(u.home, program), "INV-20", "-00001 <nil>")
	contains(t, tools.run(u.home, program), "-00002 <nil>")
}
