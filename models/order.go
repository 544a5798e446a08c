package models

import "time"

// Status is where an order is in its life.
type Status string

// An order's status only ever moves down this list.
const (
	Placed    Status = "placed"
	Confirmed Status = "confirmed"
	Cancelled Status = "cancelled"
)

// Order is a purchase. Once placed, only its status and version change, and its metadata
// on erasure.
type Order struct {
	ID              int64       `json:"-"`
	OrderNo         string      `json:"order_no"`
	CustomerID      string      `json:"customer_id"`
	Status          Status      `json:"status"`
	Version         int64       `json:"version"`
	PlacedBy        CallerKind  `json:"placed_by"`
	Currency        string      `json:"currency"`
	Total           int64       `json:"total"`
	Items           []OrderItem `json:"items" gorm:"-"`
	Adjustments     JSONText    `json:"adjustments"` // an array of Adjustment
	AdjustmentTotal int64       `json:"-"`
	Metadata        JSONText    `json:"metadata"`
	DuplicateOf     *string     `json:"duplicate_of,omitzero"`
	RequestHash     []byte      `json:"-"`
	BasketHash      int64       `json:"-"`
	CreatedAt       time.Time   `json:"created_at"`
}

// OrderItem is a line of an order.
type OrderItem struct {
	OrderNo   string `json:"-" gorm:"primaryKey"`
	LineNo    int64  `json:"-" gorm:"primaryKey"`
	SKU       string `json:"sku"`
	Name      string `json:"name"`
	Quantity  int64  `json:"quantity"`
	UnitPrice int64  `json:"unit_price"`
	// TookStock says that the product's stock was tracked, so that cancelling returns some.
	TookStock bool `json:"-"`
}

// Adjustment is tax, shipping or a discount: a signed amount on the whole order.
type Adjustment struct {
	Name   string `json:"name"`
	Amount int64  `json:"amount"`
}
