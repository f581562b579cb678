package key

import (
	"slices"
	"strings"
	"testing"
)

func FuzzSplitUndoesJoin(f *testing.F) {
	f.Add("1", "23")
	f.Add("a/b", "%2F")
	f.Add("", "}{\x00\xff+ *")
	f.Fuzz(func(t *testing.T, a, b string) {
		key := Join(a, b)
		if got := Split(key); !slices.Equal(got, []string{a, b}) {
			t.Errorf("Split(%q) = %q, want %q and %q", key, got, a, b)
		}
		if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`{}*?[]\'"`, r) }) {
			t.Errorf("key %q has a character that a store would interpret", key)
		}
	})
}
