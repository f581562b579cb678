package transfer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ordo/ordo"
	"github.com/ordo/ordo/internal/calendar"
)

// A Record is a counter, or if it has a Definition, a sequence.
type Record struct {
	Sequence   string
	Definition *Definition

	Tenant  string
	Scope   []string
	Period  string // a label, in any spelling that the calendar takes
	Last    int64  // no higher number has been issued
	Expires string // a time, or empty

	Line int    // where it was read, in a file
	Key  string // or in Redis
	Flaw error  // why it could not be read
}

// A Refusal is a record that cannot be applied.
type Refusal struct{ Record }

func (r *Refusal) Unwrap() error { return r.Flaw }

func (r *Refusal) Error() string {
	cause := strings.TrimPrefix(r.Flaw.Error(), "ordo: ")
	switch {
	case r.Line > 0:
		return fmt.Sprintf("line %d: %s", r.Line, cause)
	case r.Key != "":
		return fmt.Sprintf("key %.200q: %s", r.Key, cause)
	}
	return cause
}

// formatVersion is that of exported files. Every export starts with a definition, which carries it.
const formatVersion = 1

// A Definition is an [ordo.Definition] as a file holds it.
type Definition struct {
	Version      int        `json:"version"`
	Pattern      string     `json:"pattern,omitzero"`
	PerTenant    bool       `json:"perTenant,omitzero"`
	Scope        []jsonText `json:"scope,omitempty"`
	Reset        ordo.Reset `json:"reset,omitzero"`
	Zone         string     `json:"zone,omitzero"`
	FiscalStart  time.Month `json:"fiscalStart,omitzero"`
	DayStart     string     `json:"dayStart,omitzero"`
	Start        int64      `json:"start,string,omitzero"`
	Max          int64      `json:"max,string,omitzero"`
	Step         int64      `json:"step,omitzero"`
	Offset       int64      `json:"offset,omitzero"`
	Widen        bool       `json:"widen,omitzero"`
	AllowRepeats bool       `json:"allowRepeats,omitzero"`
	Expiring     bool       `json:"expiring,omitzero"`
	Gapless      bool       `json:"gapless,omitzero"`
	NeedsFloor   bool       `json:"needsFloor,omitzero"`
}

func definitionOf(d ordo.Definition) *Definition {
	o := d.Options
	out := &Definition{
		Version: formatVersion, Pattern: d.Pattern, PerTenant: o.PerTenant, Scope: convert[jsonText](o.Scope),
		Reset: o.Reset, Zone: calendar.ZoneName(o.Zone), FiscalStart: o.FiscalStart,
		Start: o.Start, Max: o.Max, Step: o.Step, Offset: o.Offset, Widen: o.Widen, AllowRepeats: o.AllowRepeats,
		Expiring: o.Expiring, Gapless: d.Gapless, NeedsFloor: d.NeedsFloor,
	}
	if o.DayStart != 0 {
		out.DayStart = o.DayStart.String()
	}
	return out
}

func readDefinition(data string) (*Definition, error) {
	var d Definition
	err := decodeStrictly(data, &d)
	switch {
	case d.Version > formatVersion:
		return nil, fmt.Errorf("the file has format %d, and this Ordo reads %d; upgrade it", d.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("the definition is not as ordo export writes it: %w", err)
	}
	return &d, nil
}

func (d *Definition) named(name string) (ordo.Definition, error) {
	zone, zoneErr := calendar.LoadZone(d.Zone)
	dayStart, dayErr := time.ParseDuration(cmp.Or(d.DayStart, "0"))
	return ordo.Definition{
		Name: name, Pattern: d.Pattern, NeedsFloor: d.NeedsFloor, Gapless: d.Gapless,
		Options: ordo.SequenceOptions{
			PerTenant: d.PerTenant, Scope: convert[string](d.Scope), Reset: d.Reset, Zone: zone, FiscalStart: d.FiscalStart, DayStart: dayStart,
			Start: d.Start, Max: d.Max, Step: d.Step, Offset: d.Offset, Widen: d.Widen, AllowRepeats: d.AllowRepeats, Expiring: d.Expiring,
		},
	}, cmp.Or(zoneErr, dayErr)
}

// decodeStrictly refuses what a typing mistake would otherwise hide: an unknown field, or a second value.
func decodeStrictly[T any](data string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mistyped.Field, "the whole"), mistyped.Value)
	}
	if err == nil && strings.TrimSpace(data[decoder.InputOffset():]) != "" {
		return errors.New("more text follows the object")
	}
	return err
}

func convert[To, From ~string](texts []From) (converted []To) {
	for _, text := range texts {
		converted = append(converted, To(text))
	}
	return converted
}
