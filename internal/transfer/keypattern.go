package transfer

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/errs"
	"github.com/ordo/ordo/internal/pattern"
)

const tenantPart = "tenant"

// A keyPattern says which counter a Redis key holds: seq:{tenant}:{order}:{yyyyMMdd}.
// It is a serial's pattern without the number, and is read as one with a number added.
type keyPattern struct {
	sequence  *Sequence
	compiled  *pattern.Pattern
	glob      string // for SCAN; it also matches keys that do not fit
	hasTenant bool   // as the last part
	dated     bool
}

var (
	keyPiece = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[*?\[\]\\]`)
	// byLength lists the resets whose periods lie within those of the next. A week fits in none.
	byLength = []ordo.Reset{ordo.Hourly, ordo.Daily, ordo.Monthly, ordo.Quarterly, ordo.Yearly, ordo.Never}

	errOtherKey = errors.New("the key does not fit the pattern")
)

func compileKeys(text string, s *Sequence) (*keyPattern, error) {
	k := &keyPattern{sequence: s}
	var named []string
	k.glob = keyPiece.ReplaceAllStringFunc(text, func(piece string) string {
		switch {
		case piece == "{{" || piece == "}}":
			return piece[:1]
		case piece[0] == '{':
			named = append(named, strings.TrimSpace(piece[1:len(piece)-1]))
			return "*"
		}
		return `\` + piece
	})
	parts := s.Options.Scope
	for _, part := range parts {
		if !slices.Contains(named, part) {
			return nil, errs.Invalid("sequence %q has a scope part named %s; show where the keys have it with {%[2]s}", s.Name, part)
		}
	}
	if k.hasTenant = slices.Contains(named, tenantPart) && !slices.Contains(parts, tenantPart); k.hasTenant {
		if !s.Options.PerTenant {
			return nil, errs.Invalid("the keys have a tenant, and sequence %q is not kept per tenant", s.Name)
		}
		parts = append(slices.Clone(parts), tenantPart)
	}

	// With no reset given, the pattern takes that of its finest date field.
	options := pattern.Options{Calendar: s.Calendar, Scope: parts, AllowRepeats: true}
	options.Calendar.Reset = ""
	var err error
	if k.compiled, err = pattern.Compile(text+"#{seq}", options); err != nil {
		return nil, errs.Invalid("key %s", strings.Replace(err.Error(), "#{seq}", "", 1))
	}
	unit, reset := k.compiled.Calendar().Reset, s.Calendar.Reset
	if k.dated = unit != ordo.Never; k.dated && !within(unit, reset) {
		return nil, errs.Invalid("the keys change each %s, which does not say which %s of sequence %q they count", unit, reset, s.Name)
	}
	return k, nil
}

// within reports whether every period of one kind lies inside a period of the other.
func within(inner, outer ordo.Reset) bool {
	switch {
	case inner == outer || outer == ordo.Never:
		return true
	case outer == ordo.Weekly:
		outer = ordo.Daily
	case inner == ordo.Weekly:
		return false
	}
	return slices.Index(byLength, inner) <= slices.Index(byLength, outer)
}

// counter returns the counter that a key names, or errOtherKey. A key with no date is of the period that holds now.
func (k *keyPattern) counter(key string, now time.Time) (Record, error) {
	r := Record{Sequence: k.sequence.Name}
	parsed, err := k.compiled.Parse(key+"#0", now)
	switch {
	case errors.Is(err, pattern.ErrAmbiguous):
		return r, errors.New("its parts can be divided in more than one way; advance its counter by hand")
	case err != nil:
		return r, errOtherKey
	case strings.TrimLeftFunc(key, unicode.IsSpace) != key: // which Parse ignores
		return r, errors.New("it starts with a space; advance its counter by hand")
	}
	if r.Scope = parsed.Scope; k.hasTenant {
		r.Scope, r.Tenant = r.Scope[:len(r.Scope)-1], r.Scope[len(r.Scope)-1]
	}
	if k.dated {
		now = parsed.Date
	}
	r.Period = k.sequence.Calendar.Period(now).Label
	return r, nil
}
