package config

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/gapless"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/key"
)

// ErrShared means that a caller named a tenant, and the sequence or lock is not kept per tenant.
// Such an error is also an [ordo.ErrConflict].
var ErrShared = fmt.Errorf("%w: not kept per tenant", errs.ErrConflict)

func shared(name string) error {
	return errs.New(ErrShared, "%q is shared, not kept per tenant, so it cannot be used with a tenant", name)
}

// A Catalog finds sequences and locks by name. It is safe for concurrent use.
type Catalog struct {
	client  *ordo.Client
	file    *File
	serials cache[Request, *ordo.Serial]

	mu        sync.Mutex
	declared  map[string]*ordo.Serial // those of the file
	databases map[string]database
}

// NewCatalog returns a catalog that declares nothing, and opens no database, until it is asked.
func NewCatalog(client *ordo.Client, file *File) *Catalog {
	return &Catalog{client: client, file: file, declared: map[string]*ordo.Serial{}, databases: map[string]database{}}
}

// A Request names a sequence, and holds what the caller said about it.
type Request struct {
	Name string
	// Parts is the number of scope parts. A new sequence calls them scope1, scope2 and so on.
	Parts int
	// Tenant says that the caller has one. It makes a new sequence per tenant.
	Tenant bool
	Access Access
	Settings
}

// Access says what a request may do to the ledger's record of a name that is not in the file.
type Access int

// The kinds of access.
const (
	// Create records a new name, and refuses settings that differ from an existing record.
	Create Access = iota
	// Existing is for calls that read: a new name is an [ordo.ErrUnknown].
	Existing
	// Amend is Create, and may also change what a Go program may: the pattern, start, maximum and width.
	Amend
)

// Serial returns the sequence that the request names. A plain one prints its bare numbers.
// A request that was answered lately costs no I/O and no allocation.
func (c *Catalog) Serial(ctx context.Context, r Request) (*ordo.Serial, error) {
	if serial, ok := c.serials.get(r); ok {
		return serial, nil
	}
	r.Name = strings.Clone(r.Name) // it may be a slice of a long request
	find := c.recorded
	if c.file.DefinesSequences() {
		find = c.configured
	}
	serial, err := find(ctx, r)
	if err == nil {
		c.serials.put(r, serial)
	}
	return serial, err
}

// DefinesSequences reports whether the file's sequences are the only ones.
func (f *File) DefinesSequences() bool { return len(f.sequences) > 0 }

func (c *Catalog) configured(ctx context.Context, r Request) (*ordo.Serial, error) {
	serial, err := c.declare(ctx, r.Name)
	if err != nil {
		return nil, err
	}
	if r.Tenant && !c.file.sequences[r.Name].Options.PerTenant {
		return nil, shared(r.Name)
	}
	if r.Settings != (Settings{}) {
		d, err := c.Definition(ctx, r.Name)
		if err == nil {
			err = r.agree(d)
		}
		if err != nil {
			return nil, err
		}
	}
	return serial, nil
}

func (c *Catalog) recorded(ctx context.Context, r Request) (*ordo.Serial, error) {
	d, err := c.client.Definition(ctx, r.Name)
	switch {
	case errors.Is(err, ordo.ErrUnknown) && r.Access != Existing:
		d.Options, err = ordo.SequenceOptions{PerTenant: r.Tenant}, nil
		if r.Parts > key.MaxParts {
			return nil, errs.Invalid("the scope has %d parts; the limit is %d", r.Parts, key.MaxParts)
		}
		for i := range r.Parts {
			d.Options.Scope = append(d.Options.Scope, fmt.Sprint("scope", i+1))
		}
	case err != nil:
	case r.Tenant && !d.Options.PerTenant:
		err = shared(r.Name)
	case d.Gapless:
		err = errs.New(errs.ErrConflict, "sequence %q is gapless, so its counters are in the application's database; "+
			"to reach them, define it in the config file with \"gapless: DATABASE\"", r.Name)
	case r.Access != Amend:
		err = r.agree(d)
		r.Pattern = "" // a plain sequence agrees with {seq}, and must stay plain
	case r.Pattern != "" && r.Pattern != SettingsOf(d).Pattern:
		d.Options.Reset = "" // a new pattern implies its own, which must not silently give way
	}
	if err == nil {
		d, err = r.Apply(d)
	}
	if err != nil {
		return nil, err
	}
	return Declare(c.client, r.Name, d.Pattern, d.Options)
}

// declare declares a sequence of the file, once.
func (c *Catalog) declare(ctx context.Context, name string) (*ordo.Serial, error) {
	s, ok := c.file.sequences[name]
	if !ok {
		return nil, errs.New(errs.ErrUnknown, "the config file defines no sequence %q; check the name, or add it there", name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if serial, ok := c.declared[name]; ok {
		return serial, nil
	}
	options, err := c.options(ctx, s)
	if err != nil {
		return nil, c.file.place(s.line, err)
	}
	serial, err := Declare(c.client, name, s.Pattern, options)
	if err != nil {
		return nil, c.file.place(s.line, err)
	}
	c.declared[name] = serial
	return serial, nil
}

// options adds to a sequence's options those that need a database.
func (c *Catalog) options(ctx context.Context, s sequence) (ordo.SequenceOptions, error) {
	o := s.Options
	if f := s.floor; f.database != nil {
		db, err := c.database(f.database.Value)
		if err != nil {
			return o, err
		}
		if f.printed {
			o.TextFloor = ordo.QueryTextFloor(db.pool, f.query, f.params...)
		} else {
			o.Floor = ordo.QueryFloor(db.pool, f.query, f.params...)
		}
	}
	if s.gapless != nil {
		db, err := c.database(s.gapless.Value)
		if err == nil {
			o.Gapless, err = gapless.Open(ctx, db.pool, db.dialect)
		}
		return o, err
	}
	return o, nil
}

// DeclareAll declares everything in the file, so that a fault in it shows at start-up.
func (c *Catalog) DeclareAll(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(c.file.sequences)) {
		if _, err := c.declare(ctx, name); err != nil {
			return err
		}
	}
	for name, l := range c.file.locks {
		if _, err := c.client.Lock(name, l.LockOptions); err != nil {
			return c.file.place(l.line, err)
		}
	}
	return nil
}

// Definition returns what the ledger records of a sequence that the catalog reaches.
func (c *Catalog) Definition(ctx context.Context, name string) (ordo.Definition, error) {
	if c.file.DefinesSequences() {
		if _, err := c.declare(ctx, name); err != nil {
			return ordo.Definition{}, err
		}
	}
	return c.client.Definition(ctx, name)
}

// Definitions is [ordo.Client.Definitions] for the sequences that the catalog reaches.
func (c *Catalog) Definitions(ctx context.Context, prefix, after string) iter.Seq2[ordo.Definition, error] {
	if !c.file.DefinesSequences() {
		return c.client.Definitions(ctx, prefix, after)
	}
	return func(yield func(ordo.Definition, error) bool) {
		for _, name := range slices.Sorted(maps.Keys(c.file.sequences)) {
			if name > after && strings.HasPrefix(name, prefix) && !yield(c.Definition(ctx, name)) {
				return
			}
		}
	}
}
