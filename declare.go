package ordo

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/ordo/ordo/internal/counter"
	"github.com/ordo/ordo/internal/definition"
	"github.com/ordo/ordo/internal/key"
	"github.com/ordo/ordo/internal/pattern"
)

// A declaration is what a [Sequence] shares with the copies that With makes of it.
type declaration struct {
	client   *Client
	name     string
	prefix   string // of its counters' keys
	options  SequenceOptions
	recorded definition.Definition
	pattern  *pattern.Pattern
	rules    counter.Rules
	numbers  definition.Numbering

	timeless bool // neither its counters nor its text depend on the time
	current  atomic.Pointer[period]
}

// declareTime bounds the wait for the ledger in calls that have no context.
const declareTime = 10 * time.Second

// declare checks a sequence against the ledger's record of its name, and records it. A plain sequence has no text.
func (c *Client) declare(name, text string, o SequenceOptions) (*Sequence, error) {
	if err := c.checkSequenceName(name); err != nil {
		return nil, err
	}
	o = o.withDefaults()
	p, err := o.compile(text)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), declareTime)
	defer cancel()
	recorded, err := definition.Declare(ctx, c.ledger, o.definition(name, text, p))
	if err != nil {
		return nil, err
	}

	o.Start, o.Max = recorded.Start, recorded.Max
	if o.Zone == nil || o.Zone == time.Local {
		if o.Zone, err = recordedZone(recorded); err != nil {
			return nil, err
		}
	}
	if p, err = o.compile(text); err != nil {
		return nil, err
	}

	d := &declaration{client: c, name: name, prefix: key.Join(name, ""), options: o, recorded: recorded, pattern: p, numbers: o.numbering(p)}
	d.rules = counter.Rules{
		Name: name, Base: d.numbers.Base(), Fallback: o.LedgerFallback, Expiring: o.Expiring, CheckFloorless: d.checkFloorless,
		// A counter counts every integer, and each step of them holds one number to issue.
		Max: min(d.numbers.Align(d.numbers.Max), math.MaxInt64-o.Step+1) + o.Step - 1,
	}
	now := d.periodAt(time.Now())
	d.timeless = now.stamp.Covers(time.Time{})
	d.current.Store(now)
	return &Sequence{declaration: d}, nil
}
