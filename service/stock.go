package service

import (
	"database/sql"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// shelf is a batch's view of its products. It decides from an unlocked read and takes the
// stock last, so that popular products are locked for as short a time as can be.
type shelf struct {
	*Service
	products map[string]*models.Product // nil for a SKU that is not in the catalogue
	taken    map[string]int64
	// contested says that an earlier attempt found less stock than it had read.
	contested bool
}

func (s *shelf) load(tx *gorm.DB, placements []*placement) error {
	if s.contested {
		nothing := map[string]int64{}
		for sku := range s.products {
			if s.isTracked(sku) {
				nothing[sku] = 0
			}
		}
		if _, err := s.takeStock(tx, nothing); err != nil { // for its locks
			return err
		}
	}
	s.products = make(map[string]*models.Product, 4*len(placements))
	var skus []any
	for _, p := range placements {
		for _, portion := range p.basket {
			if _, listed := s.products[portion.SKU]; !listed {
				s.products[portion.SKU], skus = nil, append(skus, portion.SKU)
			}
		}
	}
	s.taken = make(map[string]int64, len(skus))
	return bulk.Select(tx, "SELECT sku, name, price, currency, stock FROM products WHERE sku IN "+bulk.List(len(skus)), skus, func(row *sql.Rows) error {
		product := new(models.Product)
		err := row.Scan(&product.SKU, &product.Name, &product.Price, &product.Currency, &product.Stock)
		s.products[product.SKU] = product
		return err
	})
}

func (s *shelf) isTracked(sku string) bool {
	product := s.products[sku]
	return product != nil && product.Stock != nil
}

func (s *shelf) check(basket models.Basket) error {
	var short []string
	for _, portion := range basket {
		if s.isTracked(portion.SKU) && *s.products[portion.SKU].Stock-s.taken[portion.SKU] < portion.Quantity {
			short = append(short, portion.SKU)
		}
	}
	if short == nil {
		return nil
	}
	return errOutOfStock(short...)
}

func errOutOfStock(skus ...string) error {
	return &models.Error{Code: models.OutOfStock, Detail: "There is not enough stock.", SKUs: skus}
}

func (s *shelf) take(basket models.Basket) {
	for _, portion := range basket {
		if s.isTracked(portion.SKU) {
			s.taken[portion.SKU] += portion.Quantity
		}
	}
}

// commit takes the stock. If others took it first, the batch runs again with it locked.
func (s *shelf) commit(tx *gorm.DB) error {
	complete, err := s.takeStock(tx, s.taken)
	if err == nil && !complete {
		s.contested = true
		return txn.ErrStale
	}
	return err
}

// takeStock lowers the stock of existing products, or raises it for a negative quantity, and
// reports whether each had enough. It is an upsert that never inserts: one statement that
// locks rows in a given order, at a cost that grows with their number and not its square.
func (s *Service) takeStock(tx *gorm.DB, quantities map[string]int64) (complete bool, err error) {
	rows := bulk.Into("products", len(quantities), "sku", "stock").Singly(s.db.Sharded).OnConflict(tx,
		"stock = IF(stock >= VALUES(stock), stock - VALUES(stock), stock)",
		"DO UPDATE SET stock = stock - excluded.stock WHERE stock >= excluded.stock")
	for _, sku := range slices.Sorted(maps.Keys(quantities)) {
		rows.Add(sku, quantities[sku])
	}
	affected, err := rows.Exec(tx)
	if s.db.IsSQLite() {
		return affected == len(quantities), err
	}
	return affected == 2*len(quantities), err // MySQL counts an updated row twice
}
