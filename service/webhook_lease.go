package service

import (
	"context"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
)

// leaseTerm is how long webhooks wait after the instance that was sending them is killed.
const leaseTerm = 10 * time.Second

// webhookLease names the one instance that sends webhooks. It only spares the receiver
// repeats: if two instances both believe that they hold it, nothing is lost.
type webhookLease struct {
	Holder    int64
	ExpiresAt time.Time
}

func (s *Service) readLease(ctx context.Context) (lease webhookLease, err error) {
	err = s.read(ctx).Table("webhook_lease").Where("id = 1").Find(&lease).Error
	return lease, err
}

// swapLease replaces the lease, unless it has changed since it was read.
func (s *Service) swapLease(ctx context.Context, seen, wanted webhookLease) (swapped bool, err error) {
	err = txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		if seen.ExpiresAt.IsZero() {
			row := bulk.Into("webhook_lease", 1, "id", "holder", "expires_at").OrLock(tx)
			row.Add(1, wanted.Holder, wanted.ExpiresAt)
			inserted, err := row.Exec(tx)
			swapped = inserted == 1
			return err
		}
		update := tx.Exec("UPDATE webhook_lease SET holder = ?, expires_at = ? WHERE id = 1 AND holder = ? AND expires_at = ?",
			wanted.Holder, wanted.ExpiresAt, seen.Holder, seen.ExpiresAt)
		swapped = update.RowsAffected == 1
		return update.Error
	})
	return swapped && err == nil, err
}
