package service

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

const (
	// HistoryKept is how far back attempts and the overview reach. No token is deleted sooner.
	HistoryKept = expiredTokenRetention

	bucketSize = 15 * time.Minute
	// settleTime outlasts a transaction and the skew between clocks, so that no row arrives
	// in a bucket which ended longer ago.
	settleTime = 2 * time.Minute
)

// bucket is a stretch of time, named by its start in Unix seconds.
type bucket int64

const bucketStride = bucket(bucketSize / time.Second)

func bucketOf(at time.Time) bucket { return bucket(at.Truncate(bucketSize).Unix()) }

func (b bucket) start() time.Time { return time.Unix(int64(b), 0).UTC() }

func (b bucket) period() Period { return Period{b.start(), b.start().Add(bucketSize)} }

// activityCount is a row of activity_counts.
type activityCount struct {
	Bucket bucket
	models.Activity
	CountedAt time.Time
}

var (
	deleteSessions        = bulk.Sweep{Table: "admin_sessions", Key: "digest", Where: "expires_at < ?"}
	deleteAttempts        = bulk.Sweep{Table: "key_attempts", Key: "rowid", Where: "created_at < ?"}
	deleteDuplicateCounts = bulk.Sweep{Table: "duplicate_counts", Key: "rowid", Where: "bucket < ?"}
	deleteActivityCounts  = bulk.Sweep{Table: "activity_counts", Key: "bucket", Where: "bucket < ?"}
)

// sweepBackOffice brings the overview's counts up to date, and clears away old history.
func (s *Service) sweepBackOffice(ctx context.Context) error {
	now := s.now()
	longAgo := now.Add(-HistoryKept)
	sweep := func(rows bulk.Sweep, before any) error {
		_, err := rows.Run(ctx, s.db.Write, before)
		return err
	}
	return errors.Join(
		s.recountActivity(ctx, bucketOf(longAgo), now),
		sweep(deleteSessions, now),
		sweep(deleteAttempts, longAgo),
		sweep(deleteDuplicateCounts, int64(bucketOf(longAgo))),
		sweep(deleteActivityCounts, int64(bucketOf(longAgo))),
	)
}

// recountActivity counts the buckets that are new or have changed. The counts come from the
// tables themselves, so no crash puts them out.
func (s *Service) recountActivity(ctx context.Context, oldest bucket, now time.Time) error {
	stored, err := s.storedActivity(ctx, oldest)
	if err != nil {
		return err
	}
	current, firstNew := bucketOf(now), oldest
	if len(stored) > 0 {
		firstNew = min(current, bucketOf(stored[len(stored)-1].CountedAt.Add(-settleTime)))
	}
	var due []bucket
	for _, count := range stored {
		if count.Bucket >= firstNew {
			break
		}
		if stale, err := s.isStale(ctx, count, now); err != nil {
			return err
		} else if stale {
			due = append(due, count.Bucket)
		}
	}
	if due, err = s.appendBusyBuckets(ctx, due, firstNew, current); err != nil {
		return err
	}

	rows := bulk.Into("activity_counts", len(due)+1, "bucket", "waiting", "used", "expired", "voided", "orders", "counted_at").
		OrReplace(s.db.Write, "waiting", "used", "expired", "voided", "orders", "counted_at")
	for _, b := range append(due, current) { // the current one even if empty, to say how far the count has got
		count, err := s.countActivity(ctx, b.period(), now)
		if err != nil {
			return err
		}
		rows.Add(int64(b), count.Waiting, count.Used, count.Expired, count.Voided, count.Orders, now)
	}
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		_, err := rows.Exec(tx)
		return err
	})
}

func (s *Service) storedActivity(ctx context.Context, oldest bucket) (counts []activityCount, err error) {
	err = s.read(ctx).Where("bucket >= ?", int64(oldest)).Order("bucket").Find(&counts).Error
	return counts, err
}

// isStale does not count what was used or expired: every change to a settled bucket leaves
// fewer tokens waiting, or more voided.
func (s *Service) isStale(ctx context.Context, stored activityCount, now time.Time) (bool, error) {
	if stored.CountedAt.Before(stored.Bucket.period().Before.Add(settleTime)) {
		return true, nil
	}
	if stored.Waiting+stored.Expired == 0 {
		return false, nil
	}
	count, err := s.countTokens(ctx, stored.Bucket.period(), now, models.StateIssued, models.StateVoided)
	return count.Waiting != stored.Waiting || count.Voided != stored.Voided, err
}

// appendBusyBuckets finds the buckets that hold anything, by halving, so that a quiet week
// takes two queries.
func (s *Service) appendBusyBuckets(ctx context.Context, found []bucket, from, before bucket) ([]bucket, error) {
	if from >= before {
		return found, nil
	}
	busy, err := s.holdsMoreThan(ctx, 0, Period{from.start(), before.start()})
	if err != nil || !busy {
		return found, err
	}
	half := (before - from) / bucketStride / 2 * bucketStride
	if half == 0 {
		return append(found, from), nil
	}
	if found, err = s.appendBusyBuckets(ctx, found, from, from+half); err != nil {
		return nil, err
	}
	return s.appendBusyBuckets(ctx, found, from+half, before)
}

var (
	everyTokenState = []models.TokenState{models.StateIssued, models.StateUsed, models.StateExpired, models.StateVoided}
	everyStatus     = []models.Status{models.Placed, models.Confirmed, models.Cancelled}
)

func (s *Service) tokensIssuedIn(ctx context.Context, period Period, states ...models.TokenState) *gorm.DB {
	return byIndex(s.read(ctx), "order_tokens", "order_tokens_by_state").
		Where("source = ? AND state IN ? AND created_at >= ? AND created_at < ?", string(models.SourceIssued), states, period.From, period.Before)
}

func (s *Service) ordersPlacedIn(ctx context.Context, period Period) *gorm.DB {
	return byIndex(s.read(ctx), "orders", "orders_by_status").
		Where("status IN ? AND created_at >= ? AND created_at < ?", everyStatus, period.From, period.Before)
}

// holdsMoreThan reports whether a period has more tokens or more orders than a limit.
func (s *Service) holdsMoreThan(ctx context.Context, limit int, period Period) (bool, error) {
	if more, err := hasMoreThan(limit, s.ordersPlacedIn(ctx, period)); more || err != nil {
		return more, err
	}
	return hasMoreThan(limit, s.tokensIssuedIn(ctx, period, everyTokenState...))
}

// hasMoreThan reads no further than it must, unlike COUNT.
func hasMoreThan(limit int, query *gorm.DB) (bool, error) {
	var beyond []int
	err := query.Select("1").Offset(limit).Limit(1).Scan(&beyond).Error
	return len(beyond) > 0, err
}

func (s *Service) countActivity(ctx context.Context, period Period, now time.Time) (models.Activity, error) {
	count, err := s.countTokens(ctx, period, now, everyTokenState...)
	if err != nil {
		return count, err
	}
	err = s.ordersPlacedIn(ctx, period).Count(&count.Orders).Error
	return count, err
}

func (s *Service) countTokens(ctx context.Context, period Period, now time.Time, states ...models.TokenState) (models.Activity, error) {
	var groups []struct {
		State  models.TokenState
		Tokens int64
	}
	if err := s.tokensIssuedIn(ctx, period, states...).Select("state, COUNT(*) AS tokens").Group("state").Scan(&groups).Error; err != nil {
		return models.Activity{}, err
	}
	tokens := map[models.TokenState]int64{}
	for _, group := range groups {
		tokens[group.State] = group.Tokens
	}
	var lapsed int64 // expired, though the sweeper has not got to them
	if cutoff := now.Add(-s.config.TokenTTL); tokens[models.StateIssued] > 0 && !period.From.After(cutoff) {
		err := s.tokensIssuedIn(ctx, period, models.StateIssued).Where("created_at <= ? AND expires_at <= ?", cutoff, now).Count(&lapsed).Error
		if err != nil {
			return models.Activity{}, err
		}
	}
	return models.Activity{
		Waiting: tokens[models.StateIssued] - lapsed,
		Used:    tokens[models.StateUsed],
		Expired: tokens[models.StateExpired] + lapsed,
		Voided:  tokens[models.StateVoided],
	}, nil
}
