package client

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

var (
	// ErrUnsettled means that the order may or may not exist, and is still in the
	// Store. [Client.Resume] or [Client.Void] settles it.
	ErrUnsettled = errors.New("client: the order is saved, but not yet settled")

	// ErrKeyPending means that the key is saved with a different request or
	// customer. [Client.Void] it, and place the changed request under a new key.
	ErrKeyPending = errors.New("client: the key is pending with a different order; void it first")
)

// The codes of a [Refusal] that a program may want to act on.
const (
	CodeInvalidRequest    = "invalid_request"    // see Errors
	CodeTooLarge          = "too_large"          // the request is past the body's limit
	CodeForbidden         = "forbidden"          // this kind of caller may not do that
	CodeNotFound          = "not_found"          // no such order or key, for this customer
	CodeUnknownProduct    = "unknown_product"    // see SKUs
	CodeOutOfStock        = "out_of_stock"       // see SKUs
	CodePriceChanged      = "price_changed"      // see Total
	CodePossibleDuplicate = "possible_duplicate" // Order is the earlier one; ask, then set AllowDuplicate
	CodeKeyReused         = "key_reused"         // Order is the one that the key had already made
	CodeKeyTaken          = "key_taken"          // the key is another customer's
	CodeKeyVoided         = "key_voided"         // the key was given up
	CodeTokenUnknown      = "token_unknown"      // the token was never issued
	CodeTokenExpired      = "token_expired"      // the token was not used in time
	CodeInvalidTransition = "invalid_transition" // the order can no longer be cancelled
)

// Refusal is the service's "no", with its reason.
type Refusal struct {
	Status int          `json:"status"` // the HTTP status
	Code   string       `json:"code"`   // stable; see the Code constants
	Title  string       `json:"title"`
	Detail string       `json:"detail"`
	Errors []FieldError `json:"errors,omitempty"`
	SKUs   []string     `json:"skus,omitempty"`
	Total  int64        `json:"total,omitempty"`
	Order  *Order       `json:"order,omitempty"`
}

// FieldError is one fault in a request. Pointer is a JSON Pointer to the member.
type FieldError struct {
	Pointer string `json:"pointer"`
	Detail  string `json:"detail"`
}

// Error returns the code and the service's explanation.
func (r *Refusal) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s", r.Code, cmp.Or(r.Detail, r.Title))
	for _, field := range r.Errors {
		fmt.Fprintf(&text, "; %s: %s", field.Pointer, field.Detail)
	}
	return text.String()
}

// final reports whether no copy of the request can still become an order.
func (r *Refusal) final() bool {
	switch r.Code {
	case CodeKeyReused, CodeKeyTaken, CodeKeyVoided, CodeTokenUnknown, CodeTokenExpired:
		return true
	}
	return false
}

// unsettled wraps cause in ErrUnsettled. A refusal is kept as text only, lest
// errors.As find it and the caller take the order for refused.
func unsettled(cause error) error {
	if _, refused := errors.AsType[*Refusal](cause); refused {
		return fmt.Errorf("%w: %s", ErrUnsettled, cause.Error())
	}
	return fmt.Errorf("%w: %w", ErrUnsettled, cause)
}
