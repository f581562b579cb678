package server_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ordo/ordo/internal/testenv"
)

// blocks returns the fenced blocks of one language in a page of the manual.
func blocks(t *testing.T, page, language string) (found []string) {
	text, err := os.ReadFile("../../docs/" + page)
	must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s", page, language)
	}
	return found
}

func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	s := serve(t)
	var script, transcript strings.Builder
	for line := range strings.Lines(strings.Join(blocks(t, "http.md", "console"), "")) {
		if typed, is := strings.CutPrefix(line, "$ "); is {
			script.WriteString(typed)
		} else {
			transcript.WriteString(line)
		}
	}
	outputs := blocks(t, "http.md", "text")
	for _, example := range []struct{ needs, runner, file, source, want string }{
		{"curl", "sh", "example.sh", script.String(), transcript.String()},
		{"python3", "python3", "example.py", blocks(t, "http.md", "python")[0], outputs[0]},
		{"javac", "java", "Example.java", blocks(t, "http.md", "java")[0], outputs[1]},
	} {
		t.Run(example.file, func(t *testing.T) {
			testenv.Need(t, example.needs)
			run := exec.CommandContext(t.Context(), testenv.Need(t, example.runner), example.file)
			run.Dir, run.Env, run.Stderr = t.TempDir(), append(os.Environ(), "no_proxy=*"), t.Output()
			must(t, os.WriteFile(filepath.Join(run.Dir, example.file), []byte(strings.ReplaceAll(example.source, "http://localhost:8080", s.url)), 0o600))
			if got, err := run.Output(); err != nil || string(got) != example.want {
				t.Errorf("ended with %v, and printed:\n%s\nThe manual says:\n%s", err, got, example.want)
			}
		})
	}
}
