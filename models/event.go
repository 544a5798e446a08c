package models

import (
	"fmt"
	"time"
)

// Delivery is how far an event's webhook has come.
type Delivery string

// A failing event is tried again until it is delivered.
const (
	Pending   Delivery = "pending"
	Failing   Delivery = "failing"
	Delivered Delivery = "delivered"
)

// Event records that an order reached a status, and what became of the webhook that says so.
type Event struct {
	// Position is the event's place in the feed. Positions count from 1 and have no gaps.
	Position  int64
	OrderNo   string
	Status    Status
	Version   int64
	CreatedAt time.Time

	Delivery    Delivery
	Attempts    int
	AttemptedAt *time.Time
	// Failure says why the last attempt failed. It holds nothing of the URL or the reply's body.
	Failure string
	RetryAt *time.Time
}

// ID is the same in the feed and in every webhook, and on any copy of the database.
func (e *Event) ID() string { return fmt.Sprintf("evt_%s_%d", e.OrderNo, e.Version) }

// Type is order.placed, order.confirmed or order.cancelled.
func (e *Event) Type() string { return "order." + string(e.Status) }

// EventMessage is an event as other systems get it.
type EventMessage struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Order     `json:"data"`
}

// Message turns the order as it now stands back into what it was at the event.
func (e *Event) Message(order Order) EventMessage {
	order.Status, order.Version = e.Status, e.Version
	return EventMessage{ID: e.ID(), Type: e.Type(), Timestamp: e.CreatedAt, Data: order}
}
