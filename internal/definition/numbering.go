package definition

import (
	"cmp"
	"math"

	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/pattern"
)

// StartAtZero is a start of 0, since a zero Start means the default of 1.
const StartAtZero = math.MinInt64

// A Numbering is the numbers that a sequence issues: those from First to Max that leave Offset when divided by Step.
type Numbering struct{ First, Max, Step, Offset int64 }

// NewNumbering fills in the defaults, and lowers the maximum to what the pattern can print.
func NewNumbering(start, maximum, step, offset int64, p *pattern.Pattern) Numbering {
	n := Numbering{First: cmp.Or(start, 1), Max: min(cmp.Or(maximum, math.MaxInt64), p.Max()), Step: cmp.Or(step, 1), Offset: offset}
	if start == StartAtZero {
		n.First = 0
	}
	return n
}

// Base is where a new counter stands.
func (n *Numbering) Base() int64 { return n.First - 1 }

// Align rounds a counter's value down to a number that the step and offset allow, if there is one.
func (n *Numbering) Align(value int64) int64 {
	if n.Step == 1 {
		return value
	}
	return min(value, value-(value%n.Step-n.Offset+2*n.Step)%n.Step)
}

// Check catches a whole printed number given in place of its counter's, which would exhaust it.
func (n *Numbering) Check(sequence, what string, value int64) error {
	if value > n.Max {
		return errs.Invalid("the %s %d is above %d, the highest number of sequence %q; give the counter's number alone, without a date or prefix", what, value, n.Max, sequence)
	}
	return nil
}
