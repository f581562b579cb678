package server

import (
	"encoding/json"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

// A call's decoder is used again, so nothing of one body may reach the next.
func FuzzDecodeLeavesNothingBehind(f *testing.F) {
	for _, body := range []string{`{"scope":["a",1]}`, `{"tenant":"a"}{"tenant":"b"}`, `{"tenant":"a`, "{} ", `null`, `{"floor":"x"}`, `{"x":1}`, "7"} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		c := new(call)
		decode := func(body string) (q counterRequest, err error) {
			c.buffer.Reset()
			c.r = httptest.NewRequest("POST", "/", strings.NewReader(body))
			err = c.decode(&q)
			return q, err
		}
		for range 2 {
			_, _ = decode(body)
			if got, err := decode(`{"scope":[7]}`); err != nil || !reflect.DeepEqual(got, counterRequest{Scope: []part{"7"}}) {
				t.Fatalf("after %q: %+v, %v", body, got, err)
			}
		}
	})
}

func FuzzAppendString(f *testing.F) {
	f.Add("INV-1")
	f.Add("\"\\\n<é")
	f.Fuzz(func(t *testing.T, want string) {
		var got text
		if err := json.Unmarshal(appendString(nil, want), &got); err != nil || utf8.ValidString(want) && string(got) != want {
			t.Errorf("%q came back as %q, %v", want, got, err)
		}
	})
}
