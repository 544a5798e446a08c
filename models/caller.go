package models

// CallerKind is how a caller signed in. An order records it as placed_by.
type CallerKind string

// The kinds of caller.
const (
	Customer CallerKind = "customer"
	Guest    CallerKind = "guest"
	Backend  CallerKind = "backend"
)

// Caller is whoever made a request.
type Caller struct {
	Kind CallerKind
	// CustomerID is the customer acted for. A back end may name none.
	CustomerID string
	// FormerID is who a customer was as a guest, if they still send that cookie.
	FormerID string
}

// Owns reports whether the keys and orders of a customer ID are the caller's.
func (c Caller) Owns(customerID string) bool {
	return customerID == c.CustomerID || c.FormerID != "" && customerID == c.FormerID
}

// IDs lists the customer IDs that the caller owns, the present one first.
func (c Caller) IDs() []string {
	if c.FormerID == "" {
		return []string{c.CustomerID}
	}
	return []string{c.CustomerID, c.FormerID}
}
