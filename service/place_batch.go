package service

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

type orderCall = idempotency.Call[*placement]

var (
	errTokenUnknown = models.Refuse(models.TokenUnknown, "This token was never issued, or expired long ago. Fetch a new one from GET /order-tokens.")
	errTokenExpired = models.Refuse(models.TokenExpired, "This token expired without an order. Fetch a new one from GET /order-tokens.")
	errKeyVoided    = models.Refuse(models.KeyVoided, "This key was voided and will never have an order. Use a new key.")
	errKeyTaken     = models.Refuse(models.KeyTaken, "This key belongs to another customer. Use a new key.")
)

// orderBatch places many orders in one transaction. It takes its locks in one order: keys,
// then the window's marks, then stock.
type orderBatch struct {
	*Service
	placedAt time.Time
	window   window
	shelf    shelf
}

func (s *Service) placeBatch(ctx context.Context, placements []*placement) error {
	calls := make([]*orderCall, len(placements))
	for i, p := range placements {
		calls[i] = &p.call
	}
	batch := &orderBatch{Service: s, window: window{Service: s}, shelf: shelf{Service: s}}
	err := idempotency.DoBatch(ctx, s.orderAnswers, calls, idempotency.Batch[*placement]{
		Claim:        batch.claim,
		Apply:        batch.apply,
		BeforeCommit: batch.shelf.commit,
	})
	// While a commit is in doubt its marks stay held, as after a crash.
	if !errors.Is(err, idempotency.ErrUnavailable) {
		batch.window.release(ctx)
	}
	return err
}

// claim locks the keys, refuses those that can have no order, and returns those that have one.
func (b *orderBatch) claim(tx *gorm.DB, calls []*orderCall) (spent []*orderCall, err error) {
	b.placedAt = b.now()
	claims := make([]*claim, len(calls))
	for i, call := range calls {
		claims[i] = &call.Input.claim
	}
	if err := b.claimKeys(tx, claims, models.StateUsed, b.placedAt); err != nil {
		return nil, err
	}
	for _, call := range calls {
		switch p := call.Input; {
		case p.token == nil:
			call.Err = errTokenUnknown
		case !p.caller.Owns(p.token.CustomerID):
			call.Err = errKeyTaken
		case p.isSpent():
			call.Scope = orderScope(p.token.CustomerID) // a guest may have signed in since
			spent = append(spent, call)
		case p.token.State == models.StateVoided:
			call.Err = errKeyVoided
		case p.token.State == models.StateExpired:
			call.Err = errTokenExpired
		case p.token.StateAt(b.placedAt) == models.StateExpired:
			call.Err = errLapsed
		}
	}
	return spent, nil
}

func (p *placement) isSpent() bool { return p.token.State == models.StateUsed && !p.inserted }

func (p *placement) isRefusedForItsProducts() bool {
	_, refused := errors.AsType[*models.Error](p.call.Err) // the window's refusals are other errors
	return refused
}

// apply accepts or refuses each order in turn, and writes those that it accepted.
func (b *orderBatch) apply(tx *gorm.DB, calls []*orderCall) error {
	var open []*placement
	for _, call := range calls {
		if call.Input.isSpent() {
			call.Err = errAnswerGone
		} else {
			open = append(open, call.Input)
		}
	}
	if len(open) == 0 {
		return nil
	}
	if err := b.window.mark(tx, open, b.placedAt); err != nil {
		return err
	}
	if err := b.shelf.load(tx, open); err != nil {
		return err
	}

	var orders []*models.Order
	for _, p := range open {
		var err error
		if p.earlier, err = b.window.earlierOrder(tx, p); err != nil {
			return err
		}
		var order *models.Order
		if order, p.call.Err = b.decide(p); p.call.Err != nil {
			continue
		}
		if p.call.Answer, err = jsonAnswer(http.StatusCreated, order); err != nil {
			return err
		}
		b.window.admit(p)
		b.shelf.take(p.basket)
		orders = append(orders, order)
	}
	if slices.ContainsFunc(open, (*placement).isRefusedForItsProducts) {
		if err := b.shelf.confirm(tx); err != nil {
			return err
		}
	}
	if len(orders) == 0 {
		return nil
	}
	if err := settleKeys(tx, open); err != nil {
		return err
	}
	if err := b.window.extend(tx); err != nil {
		return err
	}
	return insertOrders(tx, orders)
}

// decide returns the order, or the first reason to refuse it. The window comes first, so that
// a buyer who took the last unit is shown their order.
func (b *orderBatch) decide(p *placement) (*models.Order, error) {
	if p.earlier != "" && !p.request.AllowDuplicate {
		return nil, errDuplicate
	}
	if p.earlier == "" && b.window.isHeldByAnother(p) {
		return nil, idempotency.ErrInProgress
	}
	order, err := priceOrder(p.request, b.shelf.product, b.config.Currency)
	if err != nil {
		return nil, err
	}
	if err := b.shelf.check(p.basket); err != nil {
		return nil, err
	}
	if expected := p.request.ExpectedTotal; expected.Given && expected.Value != order.Total {
		refusal := models.Refuse(models.PriceChanged, "The total is %d, not the expected %d.", order.Total, expected.Value)
		refusal.Total = &order.Total
		return nil, refusal
	}
	order.OrderNo, order.CustomerID, order.PlacedBy = p.key, p.caller.CustomerID, p.caller.Kind
	order.Status, order.Version, order.CreatedAt = models.Placed, 1, b.placedAt
	order.RequestHash, order.BasketHash = p.call.Hash(), p.basketHash
	if p.earlier != "" {
		order.DuplicateOf = &p.earlier
	}
	return order, nil
}

// settleKeys spends the tokens of accepted orders, and takes back the rows of refused UUIDs.
func settleKeys(tx *gorm.DB, decided []*placement) error {
	var used, unclaimed []string
	for _, p := range decided {
		switch accepted := p.call.Err == nil; {
		case !accepted && p.inserted:
			unclaimed = append(unclaimed, p.key)
		case accepted && !p.inserted:
			used = append(used, p.key)
			// A token that was fetched as a guest follows its order to the signed-in customer.
			if p.token.CustomerID != p.caller.CustomerID {
				if err := tx.Exec("UPDATE order_tokens SET customer_id = ? WHERE token = ?", p.caller.CustomerID, p.key).Error; err != nil {
					return err
				}
			}
		}
	}
	if len(unclaimed) > 0 {
		if err := tx.Exec(deleteByKey("order_tokens", "token"), unclaimed).Error; err != nil {
			return err
		}
	}
	return setTokenState(tx, used, models.StateUsed)
}

func insertOrders(tx *gorm.DB, orders []*models.Order) error {
	lines := 0
	for _, order := range orders {
		lines += len(order.Items)
	}
	heads := bulk.Into("orders", len(orders), "order_no", "customer_id", "placed_by", "currency", "total",
		"adjustment_total", "adjustments", "metadata", "duplicate_of", "request_hash", "basket_hash", "created_at")
	items := bulk.Into("order_items", lines, "order_no", "line_no", "sku", "name", "quantity", "unit_price", "took_stock")
	for _, o := range orders {
		heads.Add(o.OrderNo, o.CustomerID, string(o.PlacedBy), o.Currency, o.Total,
			o.AdjustmentTotal, string(o.Adjustments), string(o.Metadata), o.DuplicateOf, o.RequestHash, o.BasketHash, o.CreatedAt)
		orderNo := any(o.OrderNo) // boxed once for all its lines
		for _, item := range o.Items {
			items.Add(orderNo, item.LineNo, item.SKU, item.Name, item.Quantity, item.UnitPrice, item.TookStock)
		}
	}
	// These must not share a round trip. On Galera with several writers, statements that are sent
	// together can commit in part, with no error.
	for _, rows := range []*bulk.Insert{heads, items} {
		if _, err := rows.Exec(tx); err != nil {
			return err
		}
	}
	return recordEvents(tx, orders, orders[0].CreatedAt)
}
