package config

import (
	"time"

	"go.yaml.in/yaml/v3"
)

// A lock is an entry of the file.
type lock struct {
	line                 int
	perTenant            bool
	wait, lease, maxHold time.Duration
	permits              int64
}

func readLock(name, node *yaml.Node) (lock, error) {
	l := lock{line: name.Line}
	err := readFields(node, fields{
		"per_tenant": value(&l.perTenant, parseBool),
		"wait":       value(&l.wait, ParseDuration),
		"lease":      value(&l.lease, ParseDuration),
		"max_hold":   value(&l.maxHold, ParseDuration),
		"permits":    value(&l.permits, parsePositive),
	})
	return l, err
}
