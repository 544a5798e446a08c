package service

import (
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

// recordEvents notes, in the transaction of the change, that each order has reached its
// status. Status and version are all that ever differs, so an event needs no copy of the order.
func recordEvents(tx *gorm.DB, orders []*models.Order, at time.Time) error {
	events := bulk.Into("event_outbox", len(orders), "order_no", "status", "version", "created_at")
	for _, order := range orders {
		events.Add(order.OrderNo, string(order.Status), order.Version, at)
	}
	_, err := events.Exec(tx)
	return err
}
