package config

import (
	"cmp"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
)

// A lock is an entry of the file.
type lock struct {
	ordo.LockOptions
	line int
}

func readLock(name, node *yaml.Node) (lock, error) {
	l := lock{line: name.Line}
	var permits, retries int64
	err := readFields(node, fields{
		"per_tenant":  value(&l.PerTenant, parseBool),
		"wait":        value(&l.Wait, ParseWait),
		"lease":       value(&l.Lease, ParseDuration),
		"max_hold":    value(&l.MaxHold, ParseDuration),
		"permits":     value(&permits, parsePositive),
		"retries":     value(&retries, parseInt),
		"retry_pause": value(&l.RetryPause, ParseDuration),
	})
	l.Permits, l.Retries = int(permits), int(retries)
	return l, err
}

// ParseWait reads a lock's wait: a duration, "forever", or "none" or 0 for [ordo.NoWait].
func ParseWait(text string) (time.Duration, error) {
	switch normal(text) {
	case "none":
		return ordo.NoWait, nil
	case "forever":
		return ordo.WaitForever, nil
	}
	wait, err := ParseDuration(text)
	return cmp.Or(wait, ordo.NoWait), err
}

// Lock returns the named lock, with the options that [Catalog.LockOptions] gives. It does no I/O.
func (c *Catalog) Lock(name string, said ordo.LockOptions) (*ordo.Lock, error) {
	options, err := c.LockOptions(name, said)
	if err != nil {
		return nil, err
	}
	return c.client.Lock(name, options)
}

// LockOptions fills in what a caller did not say about a lock. said.PerTenant means
// that the caller has a tenant. A caller chooses its own wait, lease and retries.
// The rest binds every caller, and so must agree with the file.
func (c *Catalog) LockOptions(name string, said ordo.LockOptions) (ordo.LockOptions, error) {
	if len(c.file.locks) == 0 {
		return said, nil
	}
	l, defined := c.file.locks[name]
	switch permits := cmp.Or(l.Permits, 1); {
	case !defined:
		return said, errs.New(errs.ErrUnknown, "the config file defines no lock %q; check the name, or add it there", name)
	case said.PerTenant && !l.PerTenant:
		return said, shared(name)
	case said.Permits != 0 && said.Permits != permits:
		return said, errs.New(errs.ErrConflict, "the config file gives lock %q %d permits, not %d", name, permits, said.Permits)
	case l.MaxHold != 0 && said.MaxHold > l.MaxHold:
		return said, errs.New(errs.ErrConflict, "the config file lets lock %q be held for %v at most, not %v", name, l.MaxHold, said.MaxHold)
	}
	o := l.LockOptions
	o.Wait, o.Lease, o.MaxHold = cmp.Or(said.Wait, o.Wait), cmp.Or(said.Lease, o.Lease), cmp.Or(said.MaxHold, o.MaxHold)
	o.Retries, o.RetryPause = cmp.Or(said.Retries, o.Retries), cmp.Or(said.RetryPause, o.RetryPause)
	return o, nil
}
