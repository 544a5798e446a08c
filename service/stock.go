package service

import (
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

func errOutOfStock(skus ...string) error {
	return &models.Error{Code: models.OutOfStock, Detail: "There is not enough stock.", SKUs: skus}
}

// takeQuantities lowers the stock of existing products, or raises it for a negative quantity.
// It passes over a product that has too little, or is untracked.
func (s *Service) takeQuantities(tx *gorm.DB, quantities map[string]int64) error {
	lots := make([]*lot, 0, len(quantities))
	for sku, quantity := range quantities {
		lots = append(lots, &lot{sku: sku, taken: quantity})
	}
	_, err := s.takeStock(tx, lots, false)
	return err
}

// takeStock lowers each lot's stock, and reports whether all had enough and, if asked, the same
// name, price and currency as the lot's product. It is an upsert that is not meant to insert: one
// statement that locks rows in a given order, at a cost that grows with their number and not its square.
func (s *Service) takeStock(tx *gorm.DB, lots []*lot, ifUnchanged bool) (complete bool, err error) {
	columns, guard := []string{"sku", "stock"}, "stock >= VALUES(stock)"
	if ifUnchanged {
		columns = append(columns, "name", "price", "currency")
		guard += " AND CAST(name AS BINARY) = CAST(VALUES(name) AS BINARY) AND price = VALUES(price) AND currency = VALUES(currency)"
	}
	rows := bulk.Into("products", len(lots), columns...).Singly(s.db.Sharded).OnConflict(tx,
		"stock = IF("+guard+", stock - VALUES(stock), stock)",
		"DO UPDATE SET stock = stock - excluded.stock WHERE stock >= excluded.stock")
	slices.SortFunc(lots, func(a, b *lot) int { return strings.Compare(a.sku, b.sku) })
	for _, l := range lots {
		rows.Add(l.sku, l.taken)
		if ifUnchanged {
			rows.Add(l.product.Name, l.product.Price, l.product.Currency)
		}
	}
	affected, err := rows.Exec(tx)
	if s.db.IsSQLite() {
		return affected == len(lots), err
	}
	return affected == 2*len(lots), err // MySQL counts an updated row twice
}
