// Package canonjson gives every spelling of a JSON value one form, for hashing. It differs
// from RFC 8785 in keeping numbers exact, so that two big integers never become one.
//
// Stored hashes depend on this form: it must never change.
package canonjson

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// ErrTooDeep means that objects and arrays nest further than was allowed.
var ErrTooDeep = errors.New("the JSON nests too deeply")

// Append appends the canonical form of one JSON value: no spaces, members sorted by name,
// the fewest escapes, and numbers as Number spells them. Repeated members are an error.
func Append(dst, value []byte, maxDepth int) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	dst, err := appendValue(dst, decoder, maxDepth)
	if err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return dst, nil
}

func appendValue(dst []byte, decoder *jsontext.Decoder, maxDepth int) ([]byte, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if decoder.StackDepth() > maxDepth {
		return nil, ErrTooDeep
	}
	switch token.Kind() {
	case '{':
		return appendObject(dst, decoder, maxDepth)
	case '[':
		return appendArray(dst, decoder, maxDepth)
	case '"':
		return jsontext.AppendQuote(dst, token.String())
	case '0':
		return append(dst, Number(token.String())...), nil
	default:
		return append(dst, token.String()...), nil
	}
}

func appendObject(dst []byte, decoder *jsontext.Decoder, maxDepth int) ([]byte, error) {
	var members [][]byte
	for decoder.PeekKind() != '}' {
		member, err := appendValue(nil, decoder, maxDepth)
		if err != nil {
			return nil, err
		}
		if member, err = appendValue(append(member, ':'), decoder, maxDepth); err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	slices.SortFunc(members, bytes.Compare)
	dst = append(append(dst, '{'), bytes.Join(members, []byte{','})...)
	_, err := decoder.ReadToken()
	return append(dst, '}'), err
}

func appendArray(dst []byte, decoder *jsontext.Decoder, maxDepth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := 0; decoder.PeekKind() != ']'; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendValue(dst, decoder, maxDepth); err != nil {
			return nil, err
		}
	}
	_, err = decoder.ReadToken()
	return append(dst, ']'), err
}

// maxPlainZeros is how many trailing zeros Number writes out: enough for any int64.
const maxPlainZeros = 18

// Number respells a valid JSON number exactly, as its significant digits and a power of ten.
// An integer that fits an int64 comes out plain: 1.50 is 15e-1, and 1.5e2 is 150.
func Number(number string) string {
	mantissa, exponentText, scientific := strings.Cut(strings.ToLower(number), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return "0"
	}
	exponent := int64(len(padded) - len(digits) - len(fraction))
	if scientific {
		written, err := strconv.ParseInt(exponentText, 10, 62)
		if err != nil {
			return number // no program means such a number, and as spelled it equals no other
		}
		exponent += written
	}
	if negative {
		digits = "-" + digits
	}
	if 0 <= exponent && exponent <= maxPlainZeros {
		return digits + strings.Repeat("0", int(exponent))
	}
	return digits + "e" + strconv.FormatInt(exponent, 10)
}
