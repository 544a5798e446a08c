// Package keyheader reads the Idempotency-Key request header.
package keyheader

import (
	"errors"
	"net/http"
	"strings"
)

// Name is the header's name.
const Name = "Idempotency-Key"

// MaxLength is the length of the longest key.
const MaxLength = 255

// The ways in which the header can be wrong.
var (
	ErrMissing   = errors.New("the Idempotency-Key header is missing or empty")
	ErrMalformed = errors.New("an idempotency key is 1 to 255 printable ASCII characters, bare or in double quotes")
	ErrSeveral   = errors.New("the request has two Idempotency-Key headers that differ")
)

// Parse returns the request's key. The IETF draft's "abc" and Stripe's abc are one key.
func Parse(header http.Header) (string, error) {
	key := ""
	for i, value := range header[Name] {
		next, ok := unquote(strings.Trim(value, " \t"))
		switch {
		case !ok, next != "" && !Valid(next):
			return "", ErrMalformed
		case i > 0 && next != key:
			return "", ErrSeveral
		}
		key = next
	}
	if key == "" {
		return "", ErrMissing
	}
	return key, nil
}

// Valid reports whether a key is 1 to MaxLength printable ASCII characters.
func Valid(key string) bool {
	return key != "" && len(key) <= MaxLength && !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' })
}

var (
	unescape    = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	dropEscapes = strings.NewReplacer(`\"`, "", `\\`, "")
)

// unquote reads a string of RFC 9651, which escapes quotes and backslashes and nothing else.
func unquote(value string) (key string, ok bool) {
	inner, quoted := strings.CutPrefix(value, `"`)
	if !quoted {
		return value, true
	}
	inner, closed := strings.CutSuffix(inner, `"`)
	return unescape.Replace(inner), closed && !strings.ContainsAny(dropEscapes.Replace(inner), `"\`)
}
