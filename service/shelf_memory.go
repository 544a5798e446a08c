package service

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/orderonce/orderonce/models"
)

const (
	maxAmpleProducts = 16_384
	// ampleStock leaves a product that may soon sell out to be read each time.
	ampleStock = 100
)

// ampleProducts remembers products that had plenty of stock, which spares a batch their reading.
// It is only a guess: the database checks it before any answer depends on it. A nil one
// remembers nothing.
type ampleProducts struct {
	bySKU *lru.Cache[string, *ampleProduct]
}

type ampleProduct struct {
	*models.Product
	left atomic.Int64 // as far as this instance knows
}

func newAmpleProducts() *ampleProducts {
	bySKU, _ := lru.New[string, *ampleProduct](maxAmpleProducts) // the size is valid
	return &ampleProducts{bySKU}
}

func (a *ampleProducts) remember(product *models.Product, wanted int64) {
	if a != nil && product.Stock != nil && *product.Stock-wanted >= ampleStock {
		known := &ampleProduct{Product: product}
		known.left.Store(*product.Stock - wanted)
		a.bySKU.Add(product.SKU, known)
	}
}

// recall returns the product if it should still be ample once the wanted quantity is gone, or nil.
func (a *ampleProducts) recall(sku string, wanted int64) *models.Product {
	if a == nil {
		return nil
	}
	if known, found := a.bySKU.Peek(sku); found && known.left.Add(-wanted) >= ampleStock {
		return known.Product
	}
	return nil
}

func (a *ampleProducts) forgetAll() { a.bySKU.Purge() }
