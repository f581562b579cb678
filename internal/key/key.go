// Package key turns names, tenants and scopes, which are arbitrary bytes, into
// the text that identifies them in Redis and in the ledger.
//
// A key is its parts joined by "/", each percent-encoded. So different parts
// never give the same key, a key is printable ASCII without braces, quotes or
// wildcards, and a prefix of the parts is a prefix of the key.
package key

import (
	"net/url"
	"strings"

	"github.com/ordo/ordo/internal/errs"
)

// The limits, in bytes before encoding. Encoded, the longest key still fits
// the index of every ledger.
const (
	MaxNamespace = 64
	MaxName      = 128
	MaxTenant    = 128
	MaxScope     = 512 // all parts together, or a lock's key, or an idempotency key
	MaxParts     = 16
	MaxEncoded   = 3*(MaxNamespace+MaxName+MaxTenant+MaxScope) + 100
)

var plain = func() (set [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:@") {
		set[c] = true
	}
	return set
}()

// Append adds one encoded part to key, with no separator.
func Append(key []byte, part string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(part) {
		if c := part[i]; plain[c] {
			key = append(key, c)
		} else {
			key = append(key, '%', hex[c>>4], hex[c&15])
		}
	}
	return key
}

// Join returns the key of the parts.
func Join(parts ...string) string {
	key := make([]byte, 0, 128)
	for i, part := range parts {
		if i > 0 {
			key = append(key, '/')
		}
		key = Append(key, part)
	}
	return string(key)
}

// Split undoes [Join].
func Split(key string) []string {
	parts := strings.Split(key, "/")
	for i, part := range parts {
		if decoded, err := url.PathUnescape(part); err == nil {
			parts[i] = decoded
		}
	}
	return parts
}

// Check refuses a value that is empty or longer than limit. what names it in the error.
func Check(what, value string, limit int) error {
	switch {
	case value == "":
		return errs.Invalid("the %s is empty", what)
	case len(value) > limit:
		return errs.Invalid("the %s is %d bytes long; the limit is %d", what, len(value), limit)
	}
	return nil
}
