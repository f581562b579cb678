package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ordo/ordo/internal/config"
)

// A call is one request on its way through a handler. Calls are pooled with their buffers.
type call struct {
	ctx    context.Context
	w      http.ResponseWriter
	r      *http.Request
	caller *config.Token // nil on the routes that are open to anyone
	tenant string

	buffer  bytes.Buffer // the request's body, and then the answer
	limited io.LimitedReader
	decoder *json.Decoder // of the buffer
}

var calls = sync.Pool{New: func() any { return new(call) }}

func newCall(ctx context.Context, w http.ResponseWriter, r *http.Request) *call {
	c := calls.Get().(*call)
	c.ctx, c.w, c.r = ctx, w, r
	return c
}

func (c *call) recycle() {
	if c.buffer.Cap() <= 2*maxBody {
		c.buffer.Reset()
		*c = call{buffer: c.buffer, decoder: c.decoder}
		calls.Put(c)
	}
}

func (c *call) name() string { return c.r.PathValue("name") }

// decode reads the body as JSON, whatever its Content-Type. No body is an empty object.
func (c *call) decode(into any) error {
	if c.r.URL.RawQuery != "" {
		return refuse(invalid, "this route takes no query parameters; send them in a JSON body")
	}
	if c.r.ContentLength == 0 {
		return nil
	}
	c.limited = io.LimitedReader{R: c.r.Body, N: maxBody + 1}
	if _, err := c.buffer.ReadFrom(&c.limited); err != nil {
		return refuse(invalid, "the body did not arrive whole")
	} else if c.limited.N == 0 {
		return refuse(tooLarge, "the body is over the limit of %d bytes", maxBody)
	}
	body := bytes.TrimSpace(bytes.TrimPrefix(c.buffer.Bytes(), []byte("\uFEFF")))
	if len(body) == 0 || string(body) == "{}" {
		return nil
	} else if !utf8.Valid(body) {
		// The decoder would replace the bad bytes, and so merge different scopes or keys.
		return refuse(invalid, "the body is not UTF-8")
	}
	c.buffer.Reset()
	c.buffer.Write(body)

	// Only a decoder that has read exactly one value is fit for the next call.
	decoder := c.decoder
	if c.decoder = nil; decoder == nil {
		decoder = json.NewDecoder(&c.buffer)
		decoder.DisallowUnknownFields()
	}
	end := decoder.InputOffset() + int64(len(body))
	if err := decoder.Decode(into); err != nil {
		return badJSON(err)
	} else if decoder.InputOffset() != end {
		return refuse(invalid, "the body goes on after its JSON object")
	}
	c.decoder = decoder
	return nil
}

func badJSON(err error) error {
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && wrong.Field != "" {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return refuse(invalid, "%s cannot take this %s; use %s", field, wrong.Value, expected(wrong.Type))
	} else if is {
		return refuse(invalid, "the body must be a JSON object")
	}
	return refuse(invalid, "the body is not the JSON that this route takes: %s", strings.TrimPrefix(err.Error(), "json: "))
}

// query returns the URL's parameters. It refuses others than the known ones,
// since a misspelt filter would otherwise give an answer about something else.
func (c *call) query(known ...string) (url.Values, error) {
	values, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return nil, refuse(invalid, "the query is malformed: %v", err)
	}
	for name := range values {
		if !slices.Contains(known, name) {
			return nil, refuse(invalid, "unknown parameter %q; this route takes %s", name, strings.Join(known, ", "))
		}
	}
	return values, nil
}

func pageSize(query url.Values) (int, error) {
	if !query.Has("limit") {
		return 100, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 || limit > maxPage {
		return 0, refuse(invalid, "limit must be from 1 to %d", maxPage)
	}
	return limit, nil
}

// Header values that every answer shares.
var (
	jsonType = []string{"application/json"}
	noStore  = []string{"no-store"}
	noSniff  = []string{"nosniff"}
)

// answer returns an empty slice to which the answer may be appended. The request's body is gone after it.
func (c *call) answer() []byte {
	c.buffer.Reset()
	c.buffer.Grow(bytes.MinRead)
	return c.buffer.AvailableBuffer()
}

// send answers with JSON. A client that has left is no error of the service's.
func (c *call) send(body []byte) error {
	headers := c.w.Header()
	headers["Content-Type"] = jsonType
	if c.r.Method != http.MethodPost { // which is neither cached nor loaded as a page
		headers["Cache-Control"], headers["X-Content-Type-Options"] = noStore, noSniff
	}
	if len(body) > bytes.MinRead {
		headers.Set("Content-Length", strconv.Itoa(len(body))) // net/http counts only short ones
	}
	_, _ = c.w.Write(body)
	return nil
}

func (c *call) reply(value any) error {
	c.buffer.Reset()
	if err := json.NewEncoder(&c.buffer).Encode(value); err != nil {
		return err
	}
	return c.send(c.buffer.Bytes())
}

// appendString appends text as a JSON string.
func appendString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' {
			quoted, _ := json.Marshal(text)
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}
