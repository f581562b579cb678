package redisledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ordo/ordo/internal/ledger"
)

// settings is a reply to CONFIG GET.
type settings map[string]string

// The first safe value is the one to recommend.
var requirements = []struct {
	name string
	safe []string
	risk string
}{
	{"appendonly", []string{"yes"}, "a restart loses what came after the last snapshot"},
	{"appendfsync", []string{"always"}, "Redis replies before a write is on disk"},
	{"no-appendfsync-on-rewrite", []string{"no"}, "nothing is synced during a save or a rewrite"},
	// The volatile policies take only keys with a TTL, and the ledger's have none.
	{"maxmemory-policy", []string{"noeviction", "volatile-lru", "volatile-lfu", "volatile-lrm", "volatile-random", "volatile-ttl"}, "Redis may evict the ledger"},
}

func (s settings) findings() []ledger.Finding {
	findings := make([]ledger.Finding, len(requirements))
	for i, r := range requirements {
		findings[i] = ledger.Finding{Check: r.name, Detail: s[r.name]}
		if !slices.Contains(r.safe, s[r.name]) {
			findings[i].Remedy, findings[i].Fatal = fmt.Sprintf("set %s %s (with %q, %s)", r.name, r.safe[0], s[r.name], r.risk), true
		}
	}
	return findings
}

// check names every setting that has to change.
func (s settings) check() error {
	var remedies []string
	for _, finding := range s.findings() {
		if finding.Fatal {
			remedies = append(remedies, finding.Remedy)
		}
	}
	if remedies == nil {
		return nil
	}
	return refusal("this Redis cannot keep a ledger; in its configuration file, " + strings.Join(remedies, "; "))
}

// Diagnose checks the marker, and the settings on which durability depends.
func (l *Ledger) Diagnose(ctx context.Context) []ledger.Finding {
	var findings []ledger.Finding
	reply, config, err := l.send(ctx, "open")
	if err == nil {
		findings, err = config.findings(), translate(reply.Err())
	}
	marker := ledger.Finding{Check: "marker", Detail: l.id}
	if err != nil {
		marker.Detail, marker.Remedy, marker.Fatal = "unusable", strings.TrimPrefix(err.Error(), "ordo: "), true
	}
	return append(findings, marker)
}
