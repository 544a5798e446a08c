package idempotency

import (
	"context"
	"time"
)

// SweepEvery calls [Store.Sweep] at each interval until ctx ends. Run it in a goroutine of
// its own. A sweep that fails is reported to the database's GORM logger, and the next one
// makes up for it.
func (s *Store) SweepEvery(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if _, err := s.Sweep(ctx); err != nil && ctx.Err() == nil {
			s.db.Logger.Error(ctx, "idempotency: %v", err)
		}
	}
}
