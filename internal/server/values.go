package server

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
)

// A text is a JSON string, or an integer as its digits. So scope 7 and scope "7" are the same.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '"' && bytes.IndexByte(data, '\\') < 0:
		*t = text(data[1 : len(data)-1])
	case data[0] == '"':
		return json.Unmarshal(data, (*string)(t))
	case len(bytes.TrimLeft(data, "-0123456789")) == 0:
		*t = text(data)
	case string(data) != "null":
		return wrongType[text]()
	}
	return nil
}

// A part is a text that cannot be null. A missing id must not quietly select the counter or the lock of "".
type part string

func (p *part) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return &json.UnmarshalTypeError{Value: "null", Type: reflect.TypeFor[text]()}
	}
	return (*text)(p).UnmarshalJSON(data)
}

func stringsOf(parts []part) []string {
	texts := make([]string, len(parts))
	for i, p := range parts {
		texts[i] = string(p)
	}
	return texts
}

// A number is written as a JSON string, since JavaScript rounds long integers. It is read from either.
type number int64

func (n number) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(n), 10), nil }

func (n *number) UnmarshalJSON(data []byte) error {
	parsed, err := strconv.ParseInt(string(bytes.Trim(data, `" `)), 10, 64)
	if err != nil {
		return wrongType[number]()
	}
	*n = number(parsed)
	return nil
}

// wrongType returns an error to which the decoder adds the field's name.
func wrongType[T any]() error {
	return &json.UnmarshalTypeError{Value: "value", Type: reflect.TypeFor[T]()}
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return `a list, such as ["7"]`
	case reflect.Map:
		return "an object"
	case reflect.Bool:
		return "true or false"
	case reflect.Int64, reflect.Int:
		return "a whole number of 64 bits"
	}
	return "a string, or an integer in digits alone"
}
