package main

import (
	"cmp"
	"encoding/json/v2"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
)

var errOutOfStock = refusal{http.StatusUnprocessableEntity, "out_of_stock"}

// purchase is a request to place an order.
type purchase struct {
	key, customer string
	Items         []orderItem `json:"items"`
}

func parsePurchase(key, customer string, body []byte) (purchase, error) {
	p := purchase{key: key, customer: customer}
	err := json.Unmarshal(body, &p)
	if err != nil || key == "" || customer == "" || len(p.Items) == 0 ||
		slices.ContainsFunc(p.Items, func(item orderItem) bool { return item.Quantity < 1 }) {
		return p, refusal{http.StatusBadRequest, "invalid_request"}
	}
	return p, nil
}

// placeAlone places an order in a plain transaction.
func (s *server) placeAlone(p purchase) (answer []byte, err error) {
	err = s.db.Transaction(func(tx *gorm.DB) error {
		answer, err = s.place(tx, p)
		return err
	})
	return answer, err
}

// place prices an order, takes its stock, writes it and returns it as JSON.
// It takes five statements, however many lines there are.
func (s *server) place(tx *gorm.DB, p purchase) ([]byte, error) {
	wanted := make(map[string]int64, len(p.Items))
	for _, item := range p.Items {
		wanted[item.SKU] += item.Quantity
	}
	skus := slices.Sorted(maps.Keys(wanted))
	o := order{OrderNo: p.key, CustomerID: p.customer, Status: "placed", Currency: "USD", Items: p.Items, CreatedAt: time.Now().UTC()}

	if err := price(tx, &o, skus, wanted); err != nil {
		return nil, err
	}
	steps := []func() error{
		func() error { return write(tx, &o) },
		func() error { return takeStock(tx, skus, wanted) },
	}
	if s.StockFirst {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return json.Marshal(o)
}

func price(tx *gorm.DB, o *order, skus []string, wanted map[string]int64) error {
	var products []product
	if err := tx.Select("sku, name, price, stock").Where("sku IN ?", skus).Find(&products).Error; err != nil {
		return err
	}
	if len(products) < len(skus) {
		return refusal{http.StatusUnprocessableEntity, "unknown_product"}
	}
	bySKU := make(map[string]*product, len(products))
	for i, p := range products {
		if p.Stock < wanted[p.SKU] {
			return errOutOfStock // said early, so that a sold-out product costs no lock
		}
		bySKU[p.SKU] = &products[i]
	}
	for i := range o.Items {
		item := &o.Items[i]
		item.Name = cmp.Or(item.Name, bySKU[item.SKU].Name)
		item.UnitPrice = cmp.Or(item.UnitPrice, &bySKU[item.SKU].Price)
		o.Total += item.Quantity * *item.UnitPrice
	}
	return nil
}

// takeStock is one guarded UPDATE. It walks the primary key, so it locks in SKU order.
func takeStock(tx *gorm.DB, skus []string, wanted map[string]int64) error {
	pairs := make([]any, 0, 2*len(skus))
	for _, sku := range skus {
		pairs = append(pairs, sku, wanted[sku])
	}
	quantity := gorm.Expr("CASE sku"+strings.Repeat(" WHEN ? THEN ?", len(skus))+" END", pairs...)
	taken := tx.Exec("UPDATE products SET stock = stock - ? WHERE sku IN ? AND stock >= ?", quantity, skus, quantity)
	if taken.Error == nil && taken.RowsAffected < int64(len(skus)) {
		return errOutOfStock
	}
	return taken.Error
}

func write(tx *gorm.DB, o *order) error {
	if err := tx.Create(o).Error; err != nil {
		return err
	}
	for i := range o.Items {
		o.Items[i].OrderID, o.Items[i].Line = o.ID, i
	}
	if err := tx.Create(o.Items).Error; err != nil {
		return err
	}
	return tx.Create(&event{Type: "order.placed", OrderID: o.ID, CreatedAt: o.CreatedAt}).Error
}
