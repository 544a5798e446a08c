package service

import (
	"time"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

// eventRows note, in the transaction of the change, that each order has reached its status.
// Status and version are all that ever differs, so an event needs no copy of the order.
func eventRows(orders []*models.Order, at time.Time) *bulk.Insert {
	events := bulk.Into("event_outbox", len(orders), "order_no", "status", "version", "created_at")
	for _, order := range orders {
		events.Add(order.OrderNo, string(order.Status), order.Version, at)
	}
	return events
}
