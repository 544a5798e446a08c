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

// caution is how a batch learns about its products. It rises whenever an attempt proves wrong.
type caution int

const (
	assumeAmple caution = iota // reads only those that are not remembered as amply stocked
	readAll
	lockAll
)

// shelf is a batch's view of its products. It decides without locks and takes the stock last,
// under a guard, so that popular products are locked for as short a time as can be.
type shelf struct {
	*Service
	caution caution
	lots    map[string]*lot
	// assumed are the lots whose products came from memory.
	assumed []*lot
}

// lot is a batch's share of one SKU.
type lot struct {
	sku           string
	product       *models.Product // nil if it is not in the catalogue
	wanted, taken int64
}

func (l *lot) isTracked() bool { return l.product != nil && l.product.Stock != nil }

func (s *shelf) product(sku string) *models.Product { return s.lots[sku].product }

func (s *shelf) load(tx *gorm.DB, placements []*placement) error {
	if s.caution == lockAll {
		if err := s.lock(tx); err != nil {
			return err
		}
	}
	portions := 0
	for _, p := range placements {
		portions += len(p.basket)
	}
	lots := make([]lot, 0, portions)
	s.lots, s.assumed = make(map[string]*lot, portions), nil
	for _, p := range placements {
		for _, portion := range p.basket {
			l := s.lots[portion.SKU]
			if l == nil {
				lots = append(lots, lot{sku: portion.SKU})
				l = &lots[len(lots)-1]
				s.lots[l.sku] = l
			}
			l.wanted += portion.Quantity
		}
	}
	var unknown []*lot
	for i := range lots {
		l := &lots[i]
		if s.caution == assumeAmple {
			l.product = s.ample.recall(l.sku, l.wanted)
		}
		if l.product != nil {
			s.assumed = append(s.assumed, l)
		} else {
			unknown = append(unknown, l)
		}
	}
	return s.read(tx, unknown)
}

// lock takes nothing of each product that the last attempt found, for the sake of its lock.
func (s *shelf) lock(tx *gorm.DB) error {
	nothing := map[string]int64{}
	for l := range maps.Values(s.lots) {
		if l.isTracked() {
			nothing[l.sku] = 0
		}
	}
	return s.takeQuantities(tx, nothing)
}

func (s *shelf) read(tx *gorm.DB, lots []*lot) error {
	if len(lots) == 0 {
		return nil
	}
	skus := make([]any, len(lots))
	for i, l := range lots {
		skus[i], l.product = l.sku, nil
	}
	return bulk.Select(tx, "SELECT sku, name, price, currency, stock FROM products WHERE sku IN "+bulk.List(len(skus)), skus, func(row *sql.Rows) error {
		product := new(models.Product)
		if err := row.Scan(&product.SKU, &product.Name, &product.Price, &product.Currency, &product.Stock); err != nil {
			return err
		}
		l := s.lots[product.SKU]
		l.product = product
		s.ample.remember(product, l.wanted)
		return nil
	})
}

func (s *shelf) check(basket models.Basket) error {
	var short []string
	for _, portion := range basket {
		if l := s.lots[portion.SKU]; l.isTracked() && *l.product.Stock-l.taken < portion.Quantity {
			short = append(short, portion.SKU)
		}
	}
	if short == nil {
		return nil
	}
	return errOutOfStock(short...)
}

func (s *shelf) take(basket models.Basket) {
	for _, portion := range basket {
		s.lots[portion.SKU].taken += portion.Quantity
	}
}

// confirm reads the products that were assumed. An order needs no such thing, because commit
// guards it, but a refusal takes no stock.
func (s *shelf) confirm(tx *gorm.DB) error {
	before := make([]*models.Product, len(s.assumed))
	for i, l := range s.assumed {
		before[i] = l.product
	}
	if err := s.read(tx, s.assumed); err != nil {
		return err
	}
	stillHolds := func(l *lot, was *models.Product) bool {
		return l.isTracked() && *l.product.Stock >= l.wanted && l.product.View() == was.View()
	}
	if !slices.EqualFunc(s.assumed, before, stillHolds) {
		return s.tryAgain()
	}
	return nil
}

// commit takes the stock, if the products are still as the batch believed.
func (s *shelf) commit(tx *gorm.DB) error {
	taken := make([]*lot, 0, len(s.lots))
	for _, l := range s.lots {
		if l.isTracked() && l.taken > 0 {
			taken = append(taken, l)
		}
	}
	complete, err := s.takeStock(tx, taken, s.assumed != nil)
	if err == nil && !complete {
		return s.tryAgain()
	}
	return err
}

func (s *shelf) tryAgain() error {
	if s.assumed == nil {
		s.caution = lockAll
	} else {
		s.caution = readAll
		s.ample.forgetAll() // an import changes many at once
	}
	return txn.ErrStale
}
