package service

import (
	"context"
	"database/sql"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/metrics"
	"github.com/orderonce/orderonce/internal/txn"
)

// Stats reports on the queues, the database and the background work. Without the database it
// reports the rest.
func (s *Service) Stats(ctx context.Context) metrics.Stats {
	stats := metrics.Stats{
		Retries: txn.Retries(),
		QueueDepths: map[string]int{
			"tokens": s.issues.Depth(), "orders": s.placements.Depth(), "voids": s.retirements.Depth(), "transitions": s.moves.Depth(),
			"order_lookups": s.orderLookups.Depth(), "key_lookups": s.tokenLookups.Depth(),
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

func (s *Service) backlogs(ctx context.Context) map[string]metrics.Backlog {
	measured := map[string]metrics.Backlog{}
	for work, measure := range map[string]func() (metrics.Backlog, error){
		// Of all that the sweeper clears, stored answers are by far the largest.
		"sweep": func() (metrics.Backlog, error) {
			return s.measureBacklog(ctx, s.read(ctx).Table("api_idempotency").Where("expires_at < ?", s.now()), "expires_at", "expires_at")
		},
		"events": func() (metrics.Backlog, error) {
			return s.measureBacklog(ctx, s.read(ctx).Table("event_outbox"), "id", "created_at")
		},
		"webhooks": func() (metrics.Backlog, error) {
			backlog, err := s.WebhookBacklog(ctx)
			return metrics.Backlog{Rows: backlog.Events, Age: backlog.Age}, err
		},
	} {
		if backlog, err := measure(); err != nil {
			s.config.Log.WarnContext(ctx, "a backlog could not be measured", "work", work, "error", txn.Redact(err))
		} else {
			measured[work] = backlog
		}
	}
	return measured
}

// measureBacklog reads rows along an indexed column, oldest first, and stops counting at a cap,
// so that a scrape costs the same on any database. dueAt is the column of the time that a row fell due.
func (s *Service) measureBacklog(ctx context.Context, rows *gorm.DB, indexed, dueAt string) (backlog metrics.Backlog, err error) {
	rows = rows.Session(&gorm.Session{})
	var oldest []time.Time
	if err := rows.Order(indexed).Limit(1).Pluck(dueAt, &oldest).Error; err != nil || len(oldest) == 0 {
		return backlog, err
	}
	backlog.Age = max(0, s.now().Sub(oldest[0]))
	err = s.read(ctx).Table("(?) AS due", rows.Select(indexed).Limit(MaxBacklogCount)).Count(&backlog.Rows).Error
	return backlog, err
}
