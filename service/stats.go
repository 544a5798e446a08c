package service

import (
	"context"
	"database/sql"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/metrics"
	"github.com/orderonce/orderonce/internal/txn"
)

// maxBacklogRows is where counting stops, so that a scrape costs the same on any database.
const maxBacklogRows = 10_000

// Stats reports on the queues, the database and the background work. Without the database it
// reports the rest.
func (s *Service) Stats(ctx context.Context) metrics.Stats {
	stats := metrics.Stats{
		Retries: txn.Retries(),
		QueueDepths: map[string]int{
			"tokens": s.issues.Depth(), "orders": s.placements.Depth(), "voids": s.retirements.Depth(), "transitions": s.moves.Depth(),
		},
		Pools: s.poolStats(),
	}
	if s.config.Redis != nil {
		stats.RedisFallbacks = s.config.Redis.Fallbacks()
	}
	if stats.DatabaseUp = !s.Down() && s.Ready(ctx) == nil; stats.DatabaseUp {
		stats.Backlogs = s.backlogs(ctx)
	}
	return stats
}

func (s *Service) poolStats() map[string]sql.DBStats {
	handles := map[string]*gorm.DB{"main": s.db.Write}
	if s.db.Read != s.db.Write {
		handles["readers"] = s.db.Read
	}
	stats := map[string]sql.DBStats{}
	for name, handle := range handles {
		if pool, err := handle.DB(); err == nil {
			stats[name] = pool.Stats()
		}
	}
	return stats
}

// backlog is the rows that some background work is due to handle.
type backlog struct {
	rows *gorm.DB
	// order follows an index, oldest first, and dueAt is the column of the time that a row fell due.
	order, dueAt string
}

func (s *Service) backlogs(ctx context.Context) map[string]metrics.Backlog {
	now := s.now()
	measured := map[string]metrics.Backlog{}
	for work, backlog := range map[string]backlog{
		// Of all that the sweeper clears, stored answers are by far the largest.
		"sweep":  {s.read(ctx).Table("api_idempotency").Where("expires_at < ?", now), "expires_at", "expires_at"},
		"events": {s.read(ctx).Table("event_outbox"), "id", "created_at"},
	} {
		if size, err := backlog.measure(s.read(ctx), now); err != nil {
			s.config.Log.WarnContext(ctx, "a backlog could not be measured", "work", work, "error", txn.Redact(err))
		} else {
			measured[work] = size
		}
	}
	return measured
}

func (b backlog) measure(db *gorm.DB, now time.Time) (size metrics.Backlog, err error) {
	rows := b.rows.Session(&gorm.Session{})
	var oldest []time.Time
	if err := rows.Order(b.order).Limit(1).Pluck(b.dueAt, &oldest).Error; err != nil || len(oldest) == 0 {
		return size, err
	}
	size.Age = max(0, now.Sub(oldest[0]))
	err = db.Table("(?) AS due", rows.Select(b.order).Limit(maxBacklogRows)).Count(&size.Rows).Error
	return size, err
}
