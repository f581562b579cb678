//go:build unix

package cli_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/testenv"
)

const module = "github.com/ordo/ordo"

// A toolbox runs go and git.
type toolbox struct {
	t   *testing.T
	env []string
}

func (b toolbox) run(dir, program string, args ...string) string {
	b.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Need(b.t, program), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), b.env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		b.t.Fatalf("%s %q: %v\n%s", program, args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// publish commits the working tree to a new repository. The tools that it returns
// find the module there, and every other in the module cache.
func publish(t *testing.T) (tools toolbox, commit string) {
	const root = "../.."
	repository := t.TempDir()
	tools = toolbox{t, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GOWORK=off"}}
	tools.run(repository, "git", "init", "--bare")
	git := []string{"--git-dir", repository, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}
	tools.run(root, "git", append(git, "add", "--all")...)
	tools.run(root, "git", append(git, "commit", "--message", repository)...)
	commit = tools.run(repository, "git", "rev-parse", "HEAD")[:12]

	// In a module cache of its own, the test would compile every dependency again.
	cache := tools.run(root, "go", "env", "GOMODCACHE")
	t.Cleanup(func() {
		removeMatches(t, filepath.Join(cache, module+"@*-"+commit))
		removeMatches(t, filepath.Join(cache, "cache/download", module, "@v", "*-"+commit+".*"))
	})
	tools.env = append(tools.env,
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOPROXY=file://"+filepath.Join(cache, "cache/download"), "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	return tools, commit
}

func removeMatches(t *testing.T, pattern string) {
	matches, _ := filepath.Glob(pattern)
	for _, match := range matches {
		must(t, filepath.WalkDir(match, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
		must(t, os.RemoveAll(match))
	}
}

const application = `package main

import (
	"context"
	"errors"
	"fmt"

	"` + module + `"
	"` + module + `/sqlledger"
)

func main() {
	_, err := ordo.Open(context.Background(), ordo.Config{})
	fmt.Println(errors.Is(err, ordo.ErrInvalid), sqlledger.Schema(sqlledger.Postgres))
}
`

func TestFromAGitURL(t *testing.T) {
	t.Parallel()
	testenv.Command(t) // so that the dependencies are downloaded, and compiled only once
	tools, commit := publish(t)
	u := newUser(t)

	tools.env = append(tools.env, "GOBIN="+u.home)
	tools.run(u.home, "go", "install", module+"/cmd/ordo@"+commit)
	installed := toolbox{t, nil}
	contains(t, installed.run(u.home, filepath.Join(u.home, "ordo"), "--version"), commit)
	contains(t, installed.run(u.home, filepath.Join(u.home, "ordo"), "next", "n", "--data", ".", "--format", "N{seq}"), "N1")

	u.write("main.go", application)
	tools.run(u.home, "go", "mod", "init", "example.com/shop")
	tools.run(u.home, "go", "get", module+"@"+commit, module+"/sqlledger@"+commit)
	contains(t, tools.run(u.home, "go", "run", "."), "true", "ordo_ledger")

	// Our packages may import each other, the standard library but for the web, and these.
	allowed := []string{module, "github.com/redis/go-redis/v9", "golang.org/x/"}
	const imports = `{{if .Module}}{{if eq .Module.Path "` + module + `"}}{{join .Imports "\n"}}{{end}}{{end}}`
	all := strings.Fields(tools.run(u.home, "go", "list", "-deps", "-test", "-e", "-f", imports, module, module+"/sqlledger"))
	for _, imported := range all {
		host, _, _ := strings.Cut(imported, "/")
		foreign := strings.Contains(host, ".") && !slices.ContainsFunc(allowed, func(prefix string) bool {
			return strings.HasPrefix(strings.TrimPrefix(imported, "["), prefix)
		})
		if foreign || strings.HasPrefix(imported, "net/http") {
			t.Errorf("importing the library brings in %s", imported)
		}
	}
	if !slices.Contains(all, "github.com/redis/go-redis/v9") {
		t.Errorf("the list of imports is incomplete: %v", all)
	}
}
