package service

import (
	"context"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// move is a request to change an order's status.
type move struct {
	orderNo string
	owner   *models.Caller
	to      models.Status

	order *models.Order
	err   error
}

func (m *move) Key() string    { return m.orderNo }
func (m *move) Weight() int    { return 16 } // its lines are not known yet
func (m *move) Outcome() error { return m.err }

// Confirm moves a placed order to confirmed. It is safe to repeat.
func (s *Service) Confirm(ctx context.Context, orderNo string) (*models.Order, error) {
	job := &move{orderNo: orderNo, to: models.Confirmed}
	err := s.moves.Do(ctx, job)
	return job.order, err
}

// Cancel cancels an order and returns its stock, once. A nil owner is staff, who may also
// cancel a confirmed order.
func (s *Service) Cancel(ctx context.Context, owner *models.Caller, orderNo string) (*models.Order, error) {
	job := &move{orderNo: orderNo, owner: owner, to: models.Cancelled}
	err := s.moves.Do(ctx, job)
	return job.order, err
}

func (s *Service) moveBatch(ctx context.Context, jobs []*move) error {
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		orders, err := lockOrders(tx, jobs)
		if err != nil {
			return err
		}
		moved := map[models.Status][]*models.Order{}
		for _, job := range jobs {
			if job.order, job.err = job.allowedOn(orders[job.orderNo]); job.err == nil && job.order.Status != job.to {
				job.order.Status = job.to
				job.order.Version++
				moved[job.to] = append(moved[job.to], job.order)
			}
		}
		for status, orders := range moved {
			if err := s.saveStatus(tx, orders, status); err != nil {
				return err
			}
		}
		return s.returnStock(tx, moved[models.Cancelled])
	})
}

func lockOrders(tx *gorm.DB, jobs []*move) (map[string]*models.Order, error) {
	numbers := make([]string, len(jobs))
	for i, job := range jobs {
		numbers[i] = job.orderNo
	}
	return ordersByNumber(tx, numbers, forUpdate)
}

func (m *move) allowedOn(order *models.Order) (*models.Order, error) {
	switch {
	case order == nil || !mayReach(m.owner, order.CustomerID):
		return nil, errNoSuchOrder
	case order.Status == m.to, order.Status == models.Placed, order.Status == models.Confirmed && m.owner == nil:
		return order, nil
	case order.Status == models.Confirmed:
		return nil, models.Refuse(models.InvalidTransition, "The order is confirmed, so only the shop can cancel it.")
	default:
		return nil, models.Refuse(models.InvalidTransition, "The order is %s and cannot be %s.", order.Status, m.to)
	}
}

// saveStatus is conditional although the rows are locked: stock and events must follow from
// the one statement that made the change.
func (s *Service) saveStatus(tx *gorm.DB, orders []*models.Order, status models.Status) error {
	numbers := make([]string, len(orders))
	for i, order := range orders {
		numbers[i] = order.OrderNo
	}
	err := changeExactly(tx, len(orders), "UPDATE orders SET status = ?, version = version + 1 WHERE order_no IN ? AND "+unindexed("status")+" NOT IN (?, ?)",
		string(status), numbers, string(status), string(models.Cancelled))
	if err != nil {
		return err
	}
	return recordEvents(tx, orders, s.now())
}

func (s *Service) returnStock(tx *gorm.DB, orders []*models.Order) error {
	quantities := map[string]int64{}
	for _, order := range orders {
		for _, item := range order.Items {
			if item.TookStock {
				quantities[item.SKU] -= item.Quantity
			}
		}
	}
	return s.takeQuantities(tx, quantities)
}
