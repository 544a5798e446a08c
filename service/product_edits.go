package service

import (
	"context"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// Currency is that of a product which names none.
func (s *Service) Currency() string { return s.config.Currency }

// AddProduct creates a product and never replaces one, so that a slip in a SKU harms no other.
// It is safe to repeat: a product that differs only in stock is left as it is.
func (s *Service) AddProduct(ctx context.Context, product models.Product) error {
	if err := (models.ProductChange{Product: product}).Check(); err != nil {
		return err
	}
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		row := newProductRows(1).OrLock(tx)
		row.Add(product.SKU, product.Name, product.Price, product.Currency, product.Stock)
		if _, err := row.Exec(tx); err != nil {
			return err
		}
		stored, err := findProduct(tx, product.SKU)
		if stored.Stock = product.Stock; err == nil && stored != product {
			return models.Invalid("sku", "is taken, by %s", stored.Name)
		}
		return err
	})
}

// TrackStock gives an untracked product its first stock level or, with nil, stops tracking.
// It never overwrites a level, of which some may have been sold, and says whether it did anything.
func (s *Service) TrackStock(ctx context.Context, sku string, stock *int64) (changed bool, err error) {
	if stock != nil {
		if err := models.CheckAmount(*stock); err != nil {
			return false, models.Invalid("stock", "%v", err)
		}
	}
	err = txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		product, err := findProduct(tx.Clauses(forUpdate), sku)
		if changed = (product.Stock == nil) != (stock == nil); err != nil || !changed {
			return err
		}
		return tx.Exec("UPDATE products SET stock = ? WHERE sku = ?", stock, sku).Error
	})
	return changed, err
}
