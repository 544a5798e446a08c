package service

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

const eventRetention = 30 * 24 * time.Hour

var deleteEvents = bulk.Sweep{Table: "events", Key: "position", Where: "delivery IN ? AND position <= ?"}

// sweepEvents publishes what is waiting, closes the feed's oldest end, and deletes what lies beyond
// that end unless a receiver still waits for it.
func (s *Service) sweepEvents(ctx context.Context) error {
	if err := s.publishBacklog(ctx); err != nil {
		return err
	}
	longAgo := s.now().Add(-eventRetention)
	expiredThrough, err := s.expireFeed(ctx, longAgo)
	if err != nil || expiredThrough == 0 {
		return err
	}
	lease, err := s.readLease(ctx)
	if err != nil {
		return err
	}
	done := []string{string(models.Delivered)}
	// The lease tells an instance without a receiver that another has one.
	if !s.SendsWebhooks() && lease.ExpiresAt.Before(longAgo) {
		done = append(done, undelivered...)
	}
	_, err = deleteEvents.Run(ctx, s.db.Write, done, expiredThrough)
	return err
}

// expireFeed moves the feed's start up to the first event that is not from before longAgo.
func (s *Service) expireFeed(ctx context.Context, longAgo time.Time) (expiredThrough int64, err error) {
	for {
		bounds, err := readFeedBounds(s.read(ctx))
		if err != nil {
			return 0, err
		}
		var oldest []*models.Event
		if err := s.read(ctx).Select("position", "created_at").Where("position > ? AND position <= ?", bounds.ExpiredThrough, bounds.LastPosition).
			Order("position").Limit(bulk.SweepRows).Find(&oldest).Error; err != nil {
			return 0, err
		}
		if kept := slices.IndexFunc(oldest, func(e *models.Event) bool { return !e.CreatedAt.Before(longAgo) }); kept >= 0 {
			oldest = oldest[:kept]
		}
		if len(oldest) == 0 {
			return bounds.ExpiredThrough, nil
		}
		through := oldest[len(oldest)-1].Position
		if err := txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
			return tx.Exec("UPDATE event_feed SET expired_through = ? WHERE id = 1 AND expired_through < ?", through, through).Error
		}); err != nil {
			return 0, err
		}
	}
}

// eventsInvariant leaves a day's room for clocks that differ. An order's n events are its versions
// 1 to n if their powers of two add up to n ones in a row. It joins, because vtgate would fetch
// every row of a union, and it joins groups, because the outbox has no index on order_no.
func (s *Service) eventsInvariant() invariant {
	recent := s.now().Add(24*time.Hour - eventRetention).Format(time.DateTime)
	tally := func(table string) string {
		return `(SELECT order_no, COUNT(*) AS n, SUM(1 << version) AS bits FROM ` + table + ` GROUP BY order_no)`
	}
	return invariant{"each version of a recent order has exactly one event",
		`SELECT o.order_no FROM orders o
		 LEFT JOIN ` + tally("events") + ` e ON e.order_no = o.order_no
		 LEFT JOIN ` + tally("event_outbox") + ` x ON x.order_no = o.order_no
		 WHERE o.created_at > '` + recent + `' AND (COALESCE(e.n, 0) + COALESCE(x.n, 0) <> o.version
		   OR COALESCE(e.bits, 0) + COALESCE(x.bits, 0) <> (2 << o.version) - 2)`}
}
