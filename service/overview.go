package service

import (
	"context"
	"time"

	"github.com/orderonce/orderonce/models"
)

// maxRowsPerView is the most index entries of a table that one page may walk.
const maxRowsPerView = 20_000

// Overview reports on the latest steps of time, the last of which is under way. A step is a
// whole number of quarter hours, and together they span HistoryKept at most.
func (s *Service) Overview(ctx context.Context, steps int, step time.Duration) (*models.Overview, error) {
	now := s.now()
	end := now.Truncate(step).Add(step)
	period := Period{end.Add(-time.Duration(steps) * step), end}
	overview := &models.Overview{From: period.From, Step: step, Steps: make([]models.Stopped, steps)}

	var counts []struct {
		Bucket bucket
		models.Stopped
	}
	err := s.read(ctx).Raw("SELECT bucket, SUM(replayed) AS replayed, SUM(changed) AS changed, SUM(in_window) AS in_window, SUM(unrecorded) AS unrecorded "+
		"FROM duplicate_counts WHERE bucket >= ? AND bucket < ? GROUP BY bucket", period.From.Unix(), end.Unix()).Scan(&counts).Error
	if err != nil {
		return nil, err
	}
	for _, count := range counts {
		overview.Stopped.Add(count.Stopped)
		overview.Steps[count.Bucket.start().Sub(period.From)/step].Add(count.Stopped)
	}
	overview.Activity, overview.CountedAt, err = s.activity(ctx, period, now)
	return overview, err
}

// activity counts a quiet period on the spot, and takes a busy one from the sweeper's counts.
func (s *Service) activity(ctx context.Context, period Period, now time.Time) (total models.Activity, countedAt time.Time, err error) {
	busy, err := s.holdsMoreThan(ctx, maxRowsPerView, period)
	if err != nil {
		return total, countedAt, err
	}
	if !busy {
		total, err = s.countActivity(ctx, period, now)
		return total, now, err
	}
	stored, err := s.storedActivity(ctx, bucketOf(period.From))
	for _, count := range stored {
		total.Add(count.Activity)
		countedAt = count.CountedAt
	}
	return total, countedAt, err
}
