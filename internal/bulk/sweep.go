package bulk

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
)

// SweepRows is the most rows that one statement of a sweep touches, and so locks.
const SweepRows = 1000

// Sweep deletes or updates any number of rows without holding up other writers.
type Sweep struct {
	Table string
	Key   string // the primary key's column
	Set   string // the assignments of an update, which must take a row out of Where; empty to delete
	Where string
}

// Run works through the rows that match, SweepRows to a transaction, and counts them.
func (s Sweep) Run(ctx context.Context, db *gorm.DB, args ...any) (total int64, err error) {
	statement := "DELETE FROM " + s.Table
	if s.Set != "" {
		statement = "UPDATE " + s.Table + " SET " + s.Set
	}
	if IsSQLite(db) {
		statement += fmt.Sprintf(" WHERE %s IN (SELECT %[1]s FROM %s WHERE %s LIMIT %d)", s.Key, s.Table, s.Where, SweepRows)
	} else {
		statement += fmt.Sprintf(" WHERE %s LIMIT %d", s.Where, SweepRows)
	}
	for {
		var swept int64
		start := time.Now()
		err := txn.Run(ctx, db, func(tx *gorm.DB) error {
			result := tx.Exec(statement, args...)
			swept = result.RowsAffected
			return result.Error
		})
		if err != nil {
			return total, fmt.Errorf("sweep %s: %w", s.Table, err)
		}
		if total += swept; swept < SweepRows {
			return total, nil
		}
		Rest(ctx, start)
	}
}

// Rest follows a step of background work with a pause three times as long as the step, which
// leaves the database to requests for three quarters of the time.
func Rest(ctx context.Context, stepStart time.Time) {
	select {
	case <-time.After(3 * time.Since(stepStart)):
	case <-ctx.Done():
	}
}
