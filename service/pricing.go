package service

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/models"
)

// priceOrder works out the lines, currency and total of a request.
func priceOrder(request *models.OrderRequest, catalogue func(sku string) *models.Product, shopCurrency string) (*models.Order, error) {
	if err := refuseUnknownProducts(request.Items, catalogue); err != nil {
		return nil, err
	}
	order := &models.Order{
		Items:       make([]models.OrderItem, len(request.Items)),
		Adjustments: request.AdjustmentsJSON(),
		Metadata:    request.Metadata,
	}
	if request.Currency != nil {
		order.Currency, shopCurrency = *request.Currency, *request.Currency
	}
	// No sum overflows: there are at most 2,000 terms, and each partial sum is checked.
	for i, line := range request.Items {
		item, currency := priceLine(line, catalogue(line.SKU), shopCurrency)
		if order.Currency = cmp.Or(order.Currency, currency); currency != order.Currency {
			return nil, models.Invalid(fmt.Sprint("/items/", i), "is priced in %s, but an order has one currency and this one is in %s", currency, order.Currency)
		}
		if item.UnitPrice > (models.MaxAmount-order.Total)/item.Quantity {
			return nil, errTotalTooLarge(fmt.Sprint("/items/", i))
		}
		item.LineNo = int64(i + 1)
		order.Items[i] = item
		order.Total += item.UnitPrice * item.Quantity
	}
	for i, adjustment := range request.Adjustments {
		if order.AdjustmentTotal += adjustment.Amount.Value; max(order.AdjustmentTotal, -order.AdjustmentTotal) > models.MaxAmount {
			return nil, errTotalTooLarge(fmt.Sprint("/adjustments/", i))
		}
	}
	switch order.Total += order.AdjustmentTotal; {
	case order.Total < 0:
		return nil, models.Invalid("/adjustments", "bring the total to %d, and it must be 0 or more", order.Total)
	case order.Total > models.MaxAmount:
		return nil, errTotalTooLarge("/adjustments")
	}
	return order, nil
}

func errTotalTooLarge(pointer string) error {
	return models.Invalid(pointer, "takes the total past its limit of %d", models.MaxAmount)
}

// priceLine takes from the catalogue whatever a back end has not set on the line.
func priceLine(line models.Line, product *models.Product, backendCurrency string) (item models.OrderItem, currency string) {
	item = models.OrderItem{SKU: line.SKU, Name: line.SKU, Quantity: line.Quantity.Value}
	if product != nil {
		item.Name, item.UnitPrice, item.TookStock, currency = product.Name, product.Price, product.Stock != nil, product.Currency
	}
	if line.Name != nil {
		item.Name = *line.Name
	}
	if line.UnitPrice.Given {
		item.UnitPrice, currency = line.UnitPrice.Value, backendCurrency
	}
	return item, currency
}

func refuseUnknownProducts(lines []models.Line, catalogue func(sku string) *models.Product) error {
	var unknown []string
	for _, line := range lines {
		if !line.UnitPrice.Given && catalogue(line.SKU) == nil {
			unknown = append(unknown, line.SKU)
		}
	}
	if unknown == nil {
		return nil
	}
	slices.Sort(unknown)
	return &models.Error{Code: models.UnknownProduct, Detail: "The catalogue does not have every product in the order.", SKUs: slices.Compact(unknown)}
}
