package transfer

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A jsonLine is a [Record] in JSON Lines.
type jsonLine struct {
	Sequence   jsonText        `json:"sequence"`
	Definition json.RawMessage `json:"definition,omitzero"`
	Tenant     jsonText        `json:"tenant,omitzero"`
	Scope      []jsonText      `json:"scope,omitempty"`
	Period     jsonText        `json:"period,omitzero"`
	Last       jsonText        `json:"last,omitzero"`
	Expires    string          `json:"expires,omitzero"`
}

// A jsonText is exact bytes: a string, or {"base64": "..."} if they are not UTF-8.
// It is also read from an integer that is too small to have been rounded.
type jsonText string

type jsonBytes struct {
	Base64 []byte `json:"base64"`
}

// maxExact is the highest integer that every JSON library keeps.
const maxExact = 1<<53 - 1

func (t jsonText) MarshalJSON() ([]byte, error) {
	// A decoder puts U+FFFD in place of what it cannot read, so a true one must look different.
	if strings.ContainsRune(string(t), utf8.RuneError) {
		return json.Marshal(jsonBytes{[]byte(t)})
	}
	return json.Marshal(string(t))
}

func (t *jsonText) UnmarshalJSON(data []byte) (err error) {
	switch data[0] {
	case 'n':
	case '"':
		if err = json.Unmarshal(data, (*string)(t)); strings.ContainsRune(string(*t), utf8.RuneError) {
			err = fmt.Errorf(`%.64q is not UTF-8 text; save the file as UTF-8, or write other bytes as {"base64": "..."}`, *t)
		}
	case '{':
		var b jsonBytes
		err = decodeStrictly(string(data), &b)
		*t = jsonText(b.Base64)
	default:
		if n, err := strconv.ParseInt(string(data), 10, 64); err != nil || n > maxExact || n < -maxExact {
			return fmt.Errorf("%.64s is not an integer that JSON keeps exact, and may have been rounded; write the original digits as a string", data)
		}
		*t = jsonText(data)
	}
	return err
}

func parseJSON(line string) (Record, error) {
	var l jsonLine
	if err := decodeStrictly(line, &l); errors.Is(err, io.ErrUnexpectedEOF) {
		return Record{}, errors.New("the object does not end; give one whole object a line")
	} else if err != nil {
		return Record{}, err
	}
	r := Record{Sequence: string(l.Sequence), Tenant: string(l.Tenant), Scope: convert[string](l.Scope), Period: string(l.Period), Expires: l.Expires}
	var err error
	switch {
	case l.Definition == nil || string(l.Definition) == "null":
		if r.Last, err = (&doubts{exact: true}).number(string(l.Last)); err != nil {
			err = fmt.Errorf("last %.64q %w", l.Last, err)
		}
	case l.Last != "":
		err = errBoth
	default:
		r.Definition, err = readDefinition(string(l.Definition))
	}
	return r, err
}

type jsonWriter struct{ out *bufio.Writer }

func newJSONWriter(out io.Writer) jsonWriter { return jsonWriter{bufio.NewWriter(out)} }

func (w jsonWriter) write(r Record) (err error) {
	l := jsonLine{Sequence: jsonText(r.Sequence), Tenant: jsonText(r.Tenant), Scope: convert[jsonText](r.Scope), Period: jsonText(r.Period), Expires: r.Expires}
	if r.Definition == nil {
		l.Last = jsonText(strconv.FormatInt(r.Last, 10))
	} else if l.Definition, err = json.Marshal(r.Definition); err != nil {
		return err
	}
	return json.NewEncoder(w.out).Encode(l)
}

func (w jsonWriter) flush() error { return w.out.Flush() }
