package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

var errNoSuchProduct = models.Refuse(models.NotFound, "There is no such product.")

// Product returns one product.
func (s *Service) Product(ctx context.Context, sku string) (models.Product, error) {
	return findProduct(s.read(ctx), sku)
}

func findProduct(db *gorm.DB, sku string) (product models.Product, err error) {
	if models.CheckSKU(sku) != nil {
		return product, errNoSuchProduct
	}
	found := db.Where("sku = ?", sku).Find(&product)
	if found.Error == nil && found.RowsAffected == 0 {
		return product, errNoSuchProduct
	}
	return product, found.Error
}

var escapeLike = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// Products lists the catalogue by SKU. A search keeps those that have it in their name or SKU.
func (s *Service) Products(ctx context.Context, search string, paging models.Paging) (models.Page[models.Product], error) {
	if !utf8.ValidString(paging.After) {
		return models.Page[models.Product]{}, models.ErrBadCursor
	}
	query := s.read(ctx).Where("sku > ?", paging.After).Order("sku").Limit(paging.Limit + 1)
	if search = strings.TrimSpace(search); search != "" {
		if err := models.CheckName(search); err != nil {
			return models.Page[models.Product]{}, models.Invalid("q", "%v", err)
		}
		pattern := "%" + escapeLike.Replace(search) + "%"
		query = query.Where("name LIKE ? ESCAPE '!' OR sku LIKE ? ESCAPE '!' OR sku LIKE ? ESCAPE '!'", pattern, pattern, strings.ToUpper(pattern))
	}
	var products []models.Product
	err := query.Find(&products).Error
	return models.NewPage(products, paging.Limit, func(last models.Product) string { return last.SKU }), err
}

// PutProduct creates or replaces a product, and says which.
func (s *Service) PutProduct(ctx context.Context, change models.ProductChange) (product models.Product, created bool, err error) {
	if err := change.Check(); err != nil {
		return product, false, err
	}
	err = txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		_, err := findProduct(tx, change.SKU)
		if created = errors.Is(err, errNoSuchProduct); err != nil && !created {
			return err
		}
		if err := s.saveProducts(tx, []models.ProductChange{change}); err != nil {
			return err
		}
		product, err = findProduct(tx, change.SKU)
		return err
	})
	return product, created, err
}

// saveProducts writes checked changes, in the order in which orders lock products.
func (s *Service) saveProducts(tx *gorm.DB, changes []models.ProductChange) error {
	slices.SortFunc(changes, func(a, b models.ProductChange) int { return strings.Compare(a.SKU, b.SKU) })
	for len(changes) > 0 {
		// One statement serves each run of changes that replace the same columns.
		first := changes[0]
		rows := replaceProducts(tx, first)
		for ; len(changes) > 0 && changes[0].KeepStock == first.KeepStock && (changes[0].Currency == "") == (first.Currency == ""); changes = changes[1:] {
			change := changes[0]
			rows.Add(change.SKU, change.Name, change.Price, cmp.Or(change.Currency, s.config.Currency), change.Stock)
		}
		if _, err := rows.Exec(tx); err != nil {
			return err
		}
	}
	return nil
}

func replaceProducts(tx *gorm.DB, like models.ProductChange) *bulk.Insert {
	replaced := []string{"name", "price"}
	if like.Currency != "" {
		replaced = append(replaced, "currency")
	}
	if !like.KeepStock {
		replaced = append(replaced, "stock")
	}
	return newProductRows(1).OrReplace(tx, replaced...)
}

func newProductRows(count int) *bulk.Insert {
	return bulk.Into("products", count, "sku", "name", "price", "currency", "stock")
}

// AdjustStock adds to a product's stock, or takes from it, once for each key.
func (s *Service) AdjustStock(ctx context.Context, sku, key string, delta int64) (idempotency.Result, error) {
	if models.CheckSKU(sku) != nil {
		return idempotency.Result{}, errNoSuchProduct
	}
	request := idempotency.Request{Scope: "POST /admin/api/products/" + sku + "/stock", Key: key, Payload: strconv.AppendInt(nil, delta, 10)}
	result, err := s.stockAnswers.Do(ctx, request, func(tx *gorm.DB) (idempotency.Answer, error) {
		product, err := findProduct(tx.Clauses(forUpdate), sku)
		if err == nil {
			err = checkAdjustment(product, delta)
		}
		if err == nil {
			err = s.takeQuantities(tx, map[string]int64{sku: -delta})
		}
		if err != nil {
			return idempotency.Answer{}, err
		}
		*product.Stock += delta
		return jsonAnswer(http.StatusOK, product.StockView())
	})
	if errors.Is(err, idempotency.ErrKeyReused) {
		err = models.Refuse(models.KeyReused, "This key already made a different adjustment. Use a new key for a new one.")
	}
	return result, err
}

func checkAdjustment(product models.Product, delta int64) error {
	switch {
	case product.Stock == nil:
		return models.Invalid("/delta", "cannot apply, because the product's stock is untracked; give it a stock level first")
	case delta < -*product.Stock:
		return errOutOfStock(product.SKU)
	case delta > models.MaxAmount-*product.Stock:
		return models.Invalid("/delta", "takes the stock past its limit of %d", models.MaxAmount)
	}
	return nil
}
