package models

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/orderonce/orderonce/internal/canonjson"
)

// decode reads a request's body. Unknown and repeated members are faults, because ignoring
// a misspelt one would place an order that nobody meant.
func decode(body []byte, into any) error {
	err := json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return Invalid("", "is empty, and must be a JSON object")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return Invalid(string(syntax.JSONPointer), "is repeated")
		}
		return Invalid("", "is not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	meaning, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	pointer := string(meaning.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return Invalid(pointer, "is not a known member")
	case meaning.Err != nil:
		return Invalid(pointer, "%v", meaning.Err)
	case meaning.GoType.Kind() == reflect.String:
		return Invalid(pointer, "must be a string")
	case meaning.GoType.Kind() == reflect.Bool:
		return Invalid(pointer, "must be true or false")
	default:
		return Invalid(pointer, "must be a JSON object")
	}
}

// Whole is an integer that may be absent. It takes any spelling: 6, 6.0 and 0.6e1.
type Whole struct {
	Value int64
	Given bool // false if the member was left out or null
	Null  bool
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (w *Whole) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	if w.Null = value.Kind() == 'n'; w.Null {
		return nil
	}
	w.Value, err = strconv.ParseInt(string(value), 10, 64)
	if err != nil && value.Kind() == '0' {
		w.Value, err = strconv.ParseInt(canonjson.Number(string(value)), 10, 64)
	}
	if err != nil {
		return errors.New("must be a whole number of at most 16 digits; money is in minor units, so 19.99 is 1999")
	}
	w.Given = true
	return nil
}

func (w Whole) checkRequired(least, most int64) error {
	if !w.Given {
		return errRequired
	}
	return checkRange(w.Value, least, most)
}

// List is an array of at most MaxLines elements. A longer one is refused before it is built.
type List[T any] []T

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (l *List[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != '[' {
		return errors.New("must be an array")
	}
	*l = List[T]{}
	for decoder.PeekKind() != ']' {
		if len(*l) == MaxLines {
			return &json.SemanticError{JSONPointer: decoder.StackPointer().Parent(), Err: fmt.Errorf("must have at most %d entries", MaxLines)}
		}
		var zero T
		*l = append(*l, zero)
		if err := json.UnmarshalDecode(decoder, &(*l)[len(*l)-1]); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

// JSONText is a JSON value kept as text, so that its numbers stay exact.
type JSONText string

// NoMetadata is the metadata of an order that has none, or whose own was erased.
const NoMetadata JSONText = "{}"

// MarshalJSONTo implements json.MarshalerTo.
func (t JSONText) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encoder.WriteValue(jsontext.Value(t))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom. It drops spaces and needless escapes.
func (t *JSONText) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	compact, err := jsontext.AppendFormat(nil, value)
	*t = JSONText(compact)
	return err
}
