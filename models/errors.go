// Package models holds OrderOnce's nouns: their types, their validation, and the codes with
// which a request is refused.
package models

import (
	"errors"
	"fmt"
	"strings"
)

// Code is the stable name of a refusal.
type Code string

// The codes of refusals.
const (
	InvalidRequest    Code = "invalid_request"
	KeyMissing        Code = "key_missing"
	KeyInvalid        Code = "key_invalid"
	CustomerMissing   Code = "customer_missing"
	Unauthorized      Code = "unauthorized"
	Forbidden         Code = "forbidden"
	NotFound          Code = "not_found"
	MethodNotAllowed  Code = "method_not_allowed"
	InProgress        Code = "in_progress"
	CursorExpired     Code = "cursor_expired"
	TooLarge          Code = "too_large"
	KeyReused         Code = "key_reused"
	KeyTaken          Code = "key_taken"
	TokenUnknown      Code = "token_unknown"
	TokenExpired      Code = "token_expired"
	KeyVoided         Code = "key_voided"
	UnknownProduct    Code = "unknown_product"
	OutOfStock        Code = "out_of_stock"
	PriceChanged      Code = "price_changed"
	PossibleDuplicate Code = "possible_duplicate"
	InvalidTransition Code = "invalid_transition"
	RateLimited       Code = "rate_limited"
	Internal          Code = "internal"
	Unavailable       Code = "unavailable"
)

// Error is a refusal. Everything in it may be shown to the caller.
type Error struct {
	Code   Code         `json:"code"`
	Detail string       `json:"detail"`
	Errors []FieldError `json:"errors,omitzero"`
	Order  *Order       `json:"order,omitzero"`
	SKUs   []string     `json:"skus,omitzero"`
	Total  *int64       `json:"total,omitzero"`
}

// FieldError is one fault in a request. Pointer is a JSON Pointer into the body, or the
// name of a header or parameter.
type FieldError struct {
	Pointer string `json:"pointer"`
	Detail  string `json:"detail"`
}

func (e *Error) Error() string { return e.Detail }

// Refuse returns a refusal whose detail is a sentence for a person.
func Refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request for one fault. The detail continues a sentence about the pointer.
func Invalid(pointer, format string, args ...any) error {
	return faults{{Pointer: pointer, Detail: fmt.Sprintf(format, args...)}}.refusal()
}

// CodeOf returns the code of a refusal, Internal for any other error, and "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return Internal
}

// faults gathers what is wrong with a request, so that it can all be mended at once.
type faults []FieldError

const maxFaults = 20

// note records the fault, if there is one, at the pointer that the parts make up.
func (f *faults) note(fault error, pointer ...any) {
	if fault == nil || len(*f) == maxFaults {
		return
	}
	path := fmt.Sprintf(strings.Repeat("/%v", len(pointer)), pointer...)
	*f = append(*f, FieldError{Pointer: path, Detail: fault.Error()})
}

func (f faults) refusal() error {
	if len(f) == 0 {
		return nil
	}
	subject := f[0].Pointer
	if subject == "" {
		subject = "The body"
	}
	return &Error{Code: InvalidRequest, Detail: subject + " " + f[0].Detail + ".", Errors: f}
}
