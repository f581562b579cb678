package config

import (
	"errors"
	"strings"
	"testing"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/ordotest"
)

// next returns the number that a request gives, or its error.
func next(t *testing.T, c *Catalog, r Request, scope ...string) (string, error) {
	r.Parts = len(scope)
	serial, err := c.Serial(t.Context(), r)
	if err != nil {
		return "", err
	}
	return serial.Next(ordo.WithTenant(t.Context(), "acme"), scope...)
}

type step struct {
	Request
	want string
	err  error
}

func follow(t *testing.T, c *Catalog, steps []step) {
	t.Helper()
	for i, s := range steps {
		if got, err := next(t, c, s.Request); got != s.want || !errors.Is(err, s.err) {
			t.Errorf("step %d: got %q, %v; want %q, %v", i, got, err, s.want, s.err)
		}
	}
}

func TestTheLedgerFillsInWhatWasNotSaid(t *testing.T) {
	follow(t, NewCatalog(ordotest.New(t), &File{}), []step{
		{Request{Name: "a", Access: Existing}, "", ordo.ErrUnknown},
		{Request{Name: "a", Settings: Settings{Pattern: "A{seq:2}", Start: "0", Step: "5"}}, "A00", nil},
		{Request{Name: "a", Access: Existing}, "A05", nil},
		{Request{Name: "a", Settings: Settings{Step: "5", Reset: "Never", FiscalStart: "1"}}, "A10", nil},
		{Request{Name: "a", Settings: Settings{Pattern: "B{seq:2}"}}, "", ordo.ErrConflict},
		{Request{Name: "a", Settings: Settings{Widen: true}}, "", ordo.ErrConflict},
		{Request{Name: "a", Tenant: true}, "", ErrShared},
		{Request{Name: "a", Access: Amend, Settings: Settings{Step: "1"}}, "", ordo.ErrConflict},
		{Request{Name: "a", Access: Amend, Settings: Settings{Pattern: "{yyyy}{seq:2}"}}, "", ordo.ErrConflict},
		{Request{Name: "a", Access: Amend, Settings: Settings{Pattern: "B{seq:3}"}}, "B015", nil},
	})
}

func TestTheFileIsTheDefinition(t *testing.T) {
	client := ordotest.New(t)
	if _, err := client.Sequence("other", ordo.SequenceOptions{}); err != nil {
		t.Fatal(err)
	}
	c := NewCatalog(client, parse(t, "sequences:\n  a: {pattern: 'A{seq}', block: 10, per_tenant: true}\n  plain:\n"))
	follow(t, c, []step{
		{Request{Name: "a", Tenant: true}, "A1", nil},
		{Request{Name: "a", Settings: Settings{Pattern: "A{seq}"}}, "A2", nil},
		{Request{Name: "a", Access: Amend, Settings: Settings{Start: "7"}}, "", ordo.ErrConflict},
		{Request{Name: "plain", Tenant: true}, "", ErrShared},
		{Request{Name: "plain"}, "1", nil},
		{Request{Name: "other"}, "", ordo.ErrUnknown},
	})
	if _, err := c.Lock("any", ordo.LockOptions{}); err != nil {
		t.Errorf("the file defines no lock, so any should do: %v", err)
	}

	err := NewCatalog(client, parse(t, "sequences:\n  a:\n")).DeclareAll(t.Context())
	if !errors.Is(err, ordo.ErrConflict) || !strings.Contains(err.Error(), "ordo.yaml: line 2: the ledger records") {
		t.Errorf("got %v", err)
	}
}

func TestAHitNeedsNoStoreAndNoMemory(t *testing.T) {
	client := ordotest.New(t)
	c, ctx, r := NewCatalog(client, &File{}), t.Context(), Request{Name: "a", Parts: 1, Settings: Settings{Reset: "day"}}
	first, err := c.Serial(ctx, r)
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
	allocations := testing.AllocsPerRun(100, func() {
		if again, err := c.Serial(ctx, r); again != first {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("a hit makes %v allocations", allocations)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	var c cache[int, int]
	for i := range 3 * cacheSize {
		c.put(i, i)
		if got, _ := c.get(i); got != i || len(c.entries) > cacheSize {
			t.Fatalf("after %d, it gives %d and holds %d", i, got, len(c.entries))
		}
	}
}
