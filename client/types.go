package client

import (
	"encoding/json"
	"time"
)

// Request is an order to be placed. All money is in whole minor units.
type Request struct {
	// Items are the lines of the order.
	Items []Item `json:"items"`
	// ExpectedTotal, if set, has the order refused when its total differs.
	ExpectedTotal *int64 `json:"expected_total,omitempty"`
	// AllowDuplicate places the order even if it repeats a recent one.
	AllowDuplicate bool `json:"allow_duplicate,omitempty"`
	// Metadata is any JSON object, to be returned with the order.
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Currency is that of a back end's own prices.
	Currency string `json:"currency,omitempty"`
	// Adjustments are a back end's tax, shipping and discounts.
	Adjustments []Adjustment `json:"adjustments,omitempty"`
}

// Item is a line of a [Request]. Only a back end may set Name and UnitPrice.
type Item struct {
	SKU       string `json:"sku"`
	Quantity  int64  `json:"quantity"`
	Name      string `json:"name,omitempty"`
	UnitPrice *int64 `json:"unit_price,omitempty"`
}

// Adjustment is a signed amount added to an order's total.
type Adjustment struct {
	Name   string `json:"name"`
	Amount int64  `json:"amount"`
}

// Order is an order that the service has committed.
type Order struct {
	OrderNo     string          `json:"order_no"` // the key that placed it
	CustomerID  string          `json:"customer_id"`
	Status      string          `json:"status"` // placed, confirmed or cancelled
	Version     int64           `json:"version"`
	PlacedBy    string          `json:"placed_by"` // customer, guest or backend
	Currency    string          `json:"currency"`
	Total       int64           `json:"total"`
	Items       []Line          `json:"items"`
	Adjustments []Adjustment    `json:"adjustments"`
	Metadata    json.RawMessage `json:"metadata"`
	DuplicateOf string          `json:"duplicate_of,omitempty"` // the order that it knowingly repeats
	CreatedAt   time.Time       `json:"created_at"`
}

// Line is a line of an [Order], with the name and price that it was sold under.
type Line struct {
	SKU       string `json:"sku"`
	Name      string `json:"name"`
	Quantity  int64  `json:"quantity"`
	UnitPrice int64  `json:"unit_price"`
}

// Page is part of a customer's orders. NextCursor is empty on the last page.
type Page struct {
	Orders     []Order `json:"data"`
	NextCursor string  `json:"next_cursor"`
}

// Token is a key that the service issued to one customer.
type Token struct {
	Key       string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Outcome is how a pending order ended. Exactly one of Order and Refusal is
// set; an order that was given up has a Refusal with [CodeKeyVoided].
type Outcome struct {
	Pending
	Order   *Order
	Refusal *Refusal
}
