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

// guardsWorthARead is how many products' details the database checks in the time of one query.
const guardsWorthARead = 32

// shelf is a batch's view of its products. It decides without locks and takes the stock last,
// under a guard, so that popular products are locked for as short a time as can be.
type shelf struct {
	*Service
	caution caution
	lots    map[string]*lot
	// assumed are the lots whose products came from memory.
	assumed []*lot
	// assumedDetails says that a name or a price came from memory too, and not only stock.
	assumedDetails bool
}

// lot is a batch's share of one SKU.
type lot struct {
	sku           string
	product       *models.Product // nil if it is not in the catalogue
	wanted, taken int64
	quoted        bool // a line takes its name or price from the product
}

func (l *lot) isTracked() bool { return l.product != nil && l.product.Stock != nil }

func (s *shelf) product(sku string) *models.Product { return s.lots[sku].product }

func (s *shelf) load(tx *gorm.DB, placements []*placement) error {
	if s.caution == lockAll {
		if err := s.lock(tx); err != nil {
			return err
		}
	}
	lots, quoted := s.gather(placements)
	// A back end that sets its own prices quotes few products. Reading those is cheaper than
	// guarding the details of all.
	recallQuoted := quoted*guardsWorthARead > len(lots)
	s.assumed, s.assumedDetails = nil, false
	var unknown []*lot
	for i := range lots {
		l := &lots[i]
		if s.caution == assumeAmple && (recallQuoted || !l.quoted) {
			l.product = s.ample.recall(l.sku, l.wanted)
		}
		if l.product != nil {
			s.assumed, s.assumedDetails = append(s.assumed, l), s.assumedDetails || l.quoted
		} else {
			unknown = append(unknown, l)
		}
	}
	return s.read(tx, unknown)
}

// gather sums the lines into lots, and counts the lots that are quoted.
func (s *shelf) gather(placements []*placement) (lots []lot, quoted int) {
	lines := 0
	for _, p := range placements {
		lines += len(p.request.Items)
	}
	lots, s.lots = make([]lot, 0, lines), make(map[string]*lot, lines)
	for _, p := range placements {
		for _, line := range p.request.Items {
			l := s.lots[line.SKU]
			if l == nil {
				lots = append(lots, lot{sku: line.SKU})
				l = &lots[len(lots)-1]
				s.lots[l.sku] = l
			}
			l.wanted += line.Quantity.Value
			if !l.quoted && (line.Name == nil || !line.UnitPrice.Given) {
				l.quoted = true
				quoted++
			}
		}
	}
	return lots, quoted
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
	complete, err := s.takeStock(tx, taken, s.assumedDetails)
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
