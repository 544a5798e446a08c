package service

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// publishBatch is a whole page, so that one batch either empties the outbox or fills a
// reader's next page.
const publishBatch = models.MaxPageSize

// feedBounds is the row of event_feed. The feed holds every position after ExpiredThrough,
// up to LastPosition.
type feedBounds struct{ LastPosition, ExpiredThrough int64 }

func readFeedBounds(db *gorm.DB) (bounds feedBounds, err error) {
	err = db.Table("event_feed").Where("id = 1").Find(&bounds).Error
	return bounds, err
}

// publish gives committed events their places in the feed, until the outbox is empty or it
// has moved maxBatches. Numbering them only now is what lets a reader miss nothing: a change
// that commits late still lands after every cursor that has been handed out.
func (s *Service) publish(ctx context.Context, maxBatches int) error {
	for range maxBatches {
		var waiting []int64
		if err := s.read(ctx).Raw("SELECT id FROM event_outbox LIMIT 1").Scan(&waiting).Error; err != nil || len(waiting) == 0 {
			return err
		}
		var moved int
		// Readers of one instance wait for each other in memory, and not on connections.
		err := s.publishers.Do(ctx, "feed", time.Now().Add(s.config.Wait), func(bool) error {
			return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) (err error) {
				moved, err = moveToFeed(tx)
				return err
			})
		})
		if err != nil || moved < publishBatch {
			return err
		}
	}
	return nil
}

// publishBacklog publishes at a sweep's pace. It stops at what is waiting now, because under load
// the outbox is never empty, and the rest of the sweep must have its turn.
func (s *Service) publishBacklog(ctx context.Context) error {
	var waiting int64
	err := s.read(ctx).Table("event_outbox").Count(&waiting).Error
	for ; waiting > 0 && err == nil; waiting -= publishBatch {
		start := time.Now()
		if err = s.publish(ctx, 1); waiting > publishBatch {
			bulk.Rest(ctx, start)
		}
	}
	return err
}

func moveToFeed(tx *gorm.DB) (moved int, err error) {
	feed := bulk.Into("event_feed", 1, "id", "last_position", "expired_through").OrLock(tx)
	feed.Add(1, 0, 0)
	if _, err := feed.Exec(tx); err != nil {
		return 0, err
	}
	bounds, err := readFeedBounds(tx)
	if err != nil {
		return 0, err
	}
	var waiting []struct {
		ID, Version     int64
		OrderNo, Status string
		CreatedAt       time.Time
	}
	if err := tx.Table("event_outbox").Order("id").Limit(publishBatch).Find(&waiting).Error; err != nil {
		return 0, err
	}
	if len(waiting) == 0 {
		return 0, txn.ErrRollBack
	}

	ids := make([]int64, len(waiting))
	events := bulk.Into("events", len(waiting), "position", "order_no", "status", "version", "created_at", "delivery")
	for i, event := range waiting {
		ids[i] = event.ID
		events.Add(bounds.LastPosition+int64(i)+1, event.OrderNo, event.Status, event.Version, event.CreatedAt, string(models.Pending))
	}
	// Galera's locks are local to a node, so both writes check that nobody was there first.
	if err := changeExactly(tx, len(ids), deleteByKey("event_outbox", "id"), ids); err != nil {
		return 0, err
	}
	if err := changeExactly(tx, 1, "UPDATE event_feed SET last_position = last_position + ? WHERE id = 1 AND last_position = ?", len(ids), bounds.LastPosition); err != nil {
		return 0, err
	}
	return events.Exec(tx)
}
