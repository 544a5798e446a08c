// Package txn runs a database transaction to a known end, repeating it when the
// database, rather than the work, was at fault.
package txn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
)

var (
	// ErrBusy means that nothing was committed, because others hold what the transaction needs.
	ErrBusy = errors.New("an earlier request is still in progress")
	// ErrUnavailable means that the database failed; the transaction may or may not have committed.
	ErrUnavailable = errors.New("the database is unavailable")

	// ErrRollBack is returned by the work to end the transaction without a commit and without an error.
	ErrRollBack = errors.New("nothing to commit")
	// ErrStale is returned by the work to have it repeated: something it read has changed since.
	ErrStale = errors.New("the transaction read stale data")
)

const maxAttempts = 6

var retries atomic.Int64

// Retries counts the transactions that this process has repeated.
func Retries() int64 { return retries.Load() }

// Run commits what work does, or none of it. It repeats work after a deadlock, a broken
// connection or a failed COMMIT. The last may in fact have committed, so work must find
// out, under a lock, whether it has been done already.
func Run(ctx context.Context, db *gorm.DB, work func(tx *gorm.DB) error) error {
	inDoubt := false
	for attempt := 1; ; attempt++ {
		tx := db.WithContext(ctx).Begin()
		if errors.Is(tx.Error, mysql.ErrInvalidConn) && attempt < maxAttempts {
			continue // the pool held a connection that had died; the next may be alive
		}
		if tx.Error != nil {
			return Blame(tx.Error)
		}
		commitSent, err := finish(tx, work)
		inDoubt = inDoubt || commitSent && !isConflict(err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("%w: %w", ErrUnavailable, errors.Join(ctx.Err(), err))
		case isLockWait(err) && !inDoubt:
			return fmt.Errorf("%w: %w", ErrBusy, err)
		case !commitSent && !isConflict(err) && !isOutage(err) && !isLockWait(err):
			return err
		case attempt == maxAttempts && inDoubt:
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		case attempt == maxAttempts:
			return Blame(err)
		}
		retries.Add(1)
		Pause(ctx, attempt)
	}
}

func finish(tx *gorm.DB, work func(tx *gorm.DB) error) (commitSent bool, err error) {
	// Several errors leave a transaction alive, and so does a panic.
	defer func() {
		if !commitSent {
			tx.Rollback()
		}
	}()
	switch err := work(tx); {
	case errors.Is(err, ErrRollBack):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, tx.Commit().Error
}

// Pause sleeps before another attempt: longer each time, up to a quarter of a second, and
// for a random share of that, so that rivals do not meet again.
func Pause(ctx context.Context, attempt int) {
	select {
	case <-time.After(rand.N(time.Millisecond << min(attempt, 8))):
	case <-ctx.Done():
	}
}
