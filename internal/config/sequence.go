package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ordo/ordo"
)

// A sequence is an entry of the file. Its options lack what needs a database.
type sequence struct {
	ordo.Definition
	line    int
	gapless *yaml.Node // a database's name
	floor   floor
}

type floor struct {
	database *yaml.Node
	query    string
	params   []string
	printed  bool // the query returns a printed number
}

func readSequence(name, node *yaml.Node) (sequence, error) {
	s := sequence{Definition: ordo.Definition{Name: name.Value}, line: name.Line}
	var said Settings
	setting := func(into *string) reader {
		return scalar(func(text string) (err error) {
			*into = text
			s.Definition, err = said.Apply(s.Definition)
			return err
		})
	}
	o := &s.Options
	err := readFields(node, fields{
		"pattern":         setting(&said.Pattern),
		"zone":            setting(&said.Zone),
		"reset":           setting(&said.Reset),
		"start":           setting(&said.Start),
		"max":             setting(&said.Max),
		"step":            setting(&said.Step),
		"offset":          setting(&said.Offset),
		"fiscal_start":    setting(&said.FiscalStart),
		"day_start":       setting(&said.DayStart),
		"scope":           texts(&o.Scope),
		"per_tenant":      value(&o.PerTenant, parseBool),
		"widen":           value(&o.Widen, parseBool),
		"allow_repeats":   value(&o.AllowRepeats, parseBool),
		"expiring":        value(&o.Expiring, parseBool),
		"ledger_fallback": value(&o.LedgerFallback, parseBool),
		"block":           value(&o.Block, parsePositive),
		"gapless":         reference(&s.gapless),
		"floor":           s.floor.read,
	})
	if err == nil && s.floor.database != nil {
		err = at(s.floor.database.Line, s.floor.check(*o))
	}
	return s, err
}

func (f *floor) read(node *yaml.Node) error {
	err := readFields(node, fields{
		"database": reference(&f.database),
		"query":    text(&f.query),
		"params":   texts(&f.params),
		"printed":  value(&f.printed, parseBool),
	})
	if err == nil && (f.database == nil || f.query == "") {
		return errors.New("a floor needs a database and a query")
	}
	return err
}

// check finds a misspelt parameter now, and not when a counter is first cold.
func (f *floor) check(o ordo.SequenceOptions) error {
	known := slices.Concat(o.Scope, []string{"@period", "@from", "@to", "@like"})
	if o.PerTenant {
		known = append(known, "@tenant")
	}
	for _, param := range f.params {
		if !slices.Contains(known, param) {
			return fmt.Errorf("this floor has no parameter %q; use %s", param, strings.Join(known, ", "))
		}
	}
	return nil
}
