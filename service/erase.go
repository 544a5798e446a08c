package service

import (
	"context"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// EraseCustomer removes a customer's metadata from their orders, and so from events, and
// deletes the stored answers that repeat it. It counts the orders that had any.
func (s *Service) EraseCustomer(ctx context.Context, customerID string) (erased int, err error) {
	if err := models.CheckCustomerID(customerID); err != nil {
		return 0, models.Invalid("id", "%v", err)
	}
	for paging := (models.Paging{Limit: models.MaxPageSize}); ; {
		page, err := s.OrderHeads(ctx, OrderFilter{CustomerID: customerID}, paging)
		if err != nil {
			return erased, err
		}
		var numbers []string
		for _, order := range page.Data {
			if order.Metadata != models.NoMetadata {
				numbers = append(numbers, order.OrderNo)
			}
		}
		if err := s.eraseOrders(ctx, customerID, numbers); err != nil {
			return erased, err
		}
		if erased += len(numbers); page.NextCursor == nil {
			if erased > 0 {
				err = s.db.EmptyLog(ctx)
			}
			return erased, err
		}
		paging = paging.Following(*page.NextCursor)
	}
}

func (s *Service) eraseOrders(ctx context.Context, customerID string, numbers []string) error {
	if len(numbers) == 0 {
		return nil
	}
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		if err := tx.Exec("UPDATE orders SET metadata = ? WHERE order_no IN ?", string(models.NoMetadata), numbers).Error; err != nil {
			return err
		}
		return tx.Exec("DELETE FROM api_idempotency WHERE idempotency_key IN ? AND scope = ?", numbers, orderScope(customerID)).Error
	})
}
