package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

const (
	// A page for staff stays quick by leaving the rest of a long outbox to the sweep.
	batchesPerPage = 2
	// MaxBacklogCount is where the count of undelivered events stops, so that it stays quick.
	MaxBacklogCount = 10_000
)

// undelivered is in the order that an event moves through.
var undelivered = []string{string(models.Pending), string(models.Failing)}

func (s *Service) eventsIn(ctx context.Context, delivery string) *gorm.DB {
	return byIndex(s.read(ctx), "events", "events_by_delivery").Where("delivery = ?", delivery)
}

// SendsWebhooks reports whether this instance has a receiver. With none, every event stays pending.
func (s *Service) SendsWebhooks() bool { return s.config.Webhook != nil }

// EventFilter narrows a list of events.
type EventFilter struct{ Undelivered bool }

// Events lists events with the state of their delivery, newest first.
func (s *Service) Events(ctx context.Context, filter EventFilter, paging models.Paging) (page models.Page[*models.Event], err error) {
	before, err := strconv.ParseInt(cmp.Or(paging.After, "0"), 10, 64)
	if err != nil {
		return page, models.ErrBadCursor
	}
	if err := s.publish(ctx, batchesPerPage); err != nil {
		return page, err
	}
	parts := []*gorm.DB{s.read(ctx)}
	if filter.Undelivered {
		parts = []*gorm.DB{s.eventsIn(ctx, undelivered[0]), s.eventsIn(ctx, undelivered[1])}
	}
	var merged []*models.Event
	for _, query := range parts {
		if paging.After != "" {
			query = query.Where("position < ?", before)
		}
		var events []*models.Event
		if err := query.Order("position DESC").Limit(paging.Limit + 1).Find(&events).Error; err != nil {
			return page, err
		}
		merged = append(events, merged...) // of two sightings of an event, the later one is kept
	}
	slices.SortStableFunc(merged, func(a, b *models.Event) int { return cmp.Compare(b.Position, a.Position) })
	merged = slices.CompactFunc(merged, func(a, b *models.Event) bool { return a.Position == b.Position })
	return models.NewPage(merged, paging.Limit, func(last *models.Event) string { return strconv.FormatInt(last.Position, 10) }), nil
}

// OrderEvents lists what is kept of an order's events, oldest first.
func (s *Service) OrderEvents(ctx context.Context, orderNo string) (events []*models.Event, err error) {
	if err := s.publish(ctx, batchesPerPage); err != nil {
		return nil, err
	}
	err = s.read(ctx).Where("order_no = ?", orderNo).Order("version").Find(&events).Error
	return events, err
}

// ResendEvent has the event at a position sent again, under the same id, without waiting for its retry.
func (s *Service) ResendEvent(ctx context.Context, position int64) error {
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		var found int64
		if err := tx.Table("events").Where("position = ?", position).Count(&found).Error; err != nil || found == 0 {
			return cmp.Or[error](err, models.Refuse(models.NotFound, "There is no such event."))
		}
		return tx.Exec("UPDATE events SET delivery = ?, retry_at = NULL WHERE position = ?", string(models.Pending), position).Error
	})
}

// Backlog is what the receiver has yet to accept.
type Backlog struct {
	// Events stops at MaxBacklogCount.
	Events int64
	// Age is that of the oldest.
	Age time.Duration
}

// WebhookBacklog writes nothing. It is zero on an instance that has no receiver.
func (s *Service) WebhookBacklog(ctx context.Context) (backlog Backlog, err error) {
	if !s.SendsWebhooks() {
		return backlog, nil
	}
	for _, delivery := range undelivered {
		var oldest []time.Time
		if err := s.eventsIn(ctx, delivery).Order("position").Limit(1).Pluck("created_at", &oldest).Error; err != nil {
			return Backlog{}, err
		}
		if len(oldest) > 0 {
			backlog.Age = max(backlog.Age, s.now().Sub(oldest[0]))
		}
	}
	err = s.read(ctx).Raw("SELECT COUNT(*) FROM (SELECT position FROM events WHERE delivery IN ? LIMIT ?) AS undelivered",
		undelivered, MaxBacklogCount).Scan(&backlog.Events).Error
	return backlog, err
}
