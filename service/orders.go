package service

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

var errNoSuchOrder = models.Refuse(models.NotFound, "There is no such order.")

// Order returns an order as it now stands. A nil owner is staff, who see every order.
func (s *Service) Order(ctx context.Context, owner *models.Caller, orderNo string) (*models.Order, error) {
	order, err := s.orderLookups.find(ctx, orderNo)
	if err != nil {
		return nil, err
	}
	if order == nil || !mayReach(owner, order.CustomerID) {
		return nil, errNoSuchOrder
	}
	return order, nil
}

// OrderFilter narrows a list of orders. An empty field does not narrow it.
type OrderFilter struct {
	Status     models.Status
	CustomerID string
	Period
}

// Orders lists orders with their lines, newest first.
func (s *Service) Orders(ctx context.Context, filter OrderFilter, paging models.Paging) (models.Page[*models.Order], error) {
	page, err := s.OrderHeads(ctx, filter, paging)
	if err != nil {
		return page, err
	}
	return page, loadItems(s.read(ctx), page.Data)
}

// OrderHeads lists orders without their lines, newest first.
func (s *Service) OrderHeads(ctx context.Context, filter OrderFilter, paging models.Paging) (models.Page[*models.Order], error) {
	statuses, err := narrow("status", filter.Status, models.Placed, models.Confirmed, models.Cancelled)
	if err != nil {
		return models.Page[*models.Order]{}, err
	}
	var parts []*gorm.DB
	if filter.CustomerID != "" {
		parts = append(parts, byIndex(s.read(ctx), "orders", "orders_by_customer").
			Where("customer_id = ? AND "+unindexed("status")+" IN ?", filter.CustomerID, statuses))
	} else {
		for _, status := range statuses {
			parts = append(parts, byIndex(s.read(ctx), "orders", "orders_by_status").Where("status = ?", status))
		}
	}
	return newestFirst(parts, "order_no", filter.Period, paging, func(o *models.Order) (time.Time, string) { return o.CreatedAt, o.OrderNo })
}

// ordersByNumber reads orders with their lines.
func ordersByNumber(tx *gorm.DB, numbers []string, locking ...clause.Expression) (map[string]*models.Order, error) {
	var orders []*models.Order
	if err := byIndex(tx, "orders", "orders_order_no").Clauses(locking...).Where("order_no IN ?", numbers).Find(&orders).Error; err != nil {
		return nil, err
	}
	byNumber := make(map[string]*models.Order, len(orders))
	for _, order := range orders {
		byNumber[order.OrderNo] = order
	}
	return byNumber, loadItems(tx, orders)
}

// loadItems fills in the lines of orders, no two of which may have the same number.
func loadItems(db *gorm.DB, orders []*models.Order) error {
	db = db.Session(&gorm.Session{}) // so that each query starts from the caller's conditions
	byNumber := make(map[string]*models.Order, len(orders))
	for _, order := range orders {
		byNumber[order.OrderNo] = order
	}
	for numbers := slices.Sorted(maps.Keys(byNumber)); len(numbers) > 0; {
		query := db.Table("order_items").Select("order_no, line_no, sku, name, quantity, unit_price, took_stock").
			Where("order_no IN ?", numbers).Order("order_no, line_no").Limit(rowsPerQuery)
		var item models.OrderItem
		read := 0
		err := bulk.Scan(query, func(row *sql.Rows) error {
			if err := row.Scan(&item.OrderNo, &item.LineNo, &item.SKU, &item.Name, &item.Quantity, &item.UnitPrice, &item.TookStock); err != nil {
				return err
			}
			order := byNumber[item.OrderNo]
			order.Items = append(order.Items, item)
			read++
			return nil
		})
		if err != nil || read < rowsPerQuery {
			return err
		}
		// The last order may have been cut short, so the next query starts with it.
		last := item.OrderNo
		byNumber[last].Items, numbers = nil, numbers[slices.Index(numbers, last):]
	}
	return nil
}
