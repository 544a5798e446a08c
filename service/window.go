package service

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/redismarks"
	"github.com/orderonce/orderonce/models"
)

// Match says which orders of one customer count as duplicates.
type Match string

// The ways to match.
const (
	MatchBasket  Match = "basket"
	MatchProduct Match = "product"
)

// marksOf returns the marks that an order leaves for a customer: one for its basket, or one
// for each product.
func (s *Service) marksOf(customerID string, p *placement) []int64 {
	if s.config.DuplicateWindow == 0 || customerID == "" {
		return nil
	}
	prefix := append(append(make([]byte, 0, 128), customerID...), 0)
	if s.config.DuplicateMatch != MatchProduct {
		return []int64{models.ShortHash(binary.BigEndian.AppendUint64(prefix, uint64(p.basketHash)))}
	}
	marks := make([]int64, len(p.basket))
	for i, portion := range p.basket {
		marks[i] = models.ShortHash(append(prefix, portion.SKU...))
	}
	return marks
}

// window is a batch's view of the duplicate window.
//
// A mark does two things: racing duplicates queue for it, and one that was there already says
// that an earlier order may exist. Only the orders table says that one does. So a mark left
// by a refusal, a cancelled order or a crash does no harm, and most orders need no search.
type window struct {
	*Service
	now time.Time

	found    map[int64]bool   // marks that were there already
	admitted map[int64]string // the marks of this batch's orders, with their numbers
	// inDatabase says that the marks are rows of window_marks, and not only keys in Redis.
	inDatabase bool
	// recentBuyers are customers with orders whose marks Redis may have lost.
	recentBuyers map[string]bool
	hold         *redismarks.Hold
}

// mark takes the marks of every order that the batch may place.
func (w *window) mark(tx *gorm.DB, placements []*placement, now time.Time) error {
	w.now, w.found, w.admitted, w.recentBuyers = now, map[int64]bool{}, map[int64]string{}, nil
	keys := map[int64]string{}
	for _, p := range placements {
		for _, mark := range slices.Concat(p.marks, p.formerMarks) {
			keys[mark] = p.key
		}
	}
	if len(keys) == 0 {
		return nil
	}
	w.inDatabase = true
	if w.config.Redis != nil {
		w.release(tx.Statement.Context)
		w.hold = w.config.Redis.Take(tx.Statement.Context, keys)
		maps.Copy(w.found, w.hold.Found)
		w.inDatabase = !w.hold.Trusted
	}
	if !w.inDatabase {
		// An instance that has lost Redis leaves its marks in the database alone.
		return w.findMarks(tx, slices.Collect(maps.Keys(keys)), newClaimID())
	}
	if err := w.lockMarks(tx, slices.Sorted(maps.Keys(keys))); err != nil || w.hold == nil {
		return err
	}
	return w.findRecentBuyers(tx, placements)
}

func (w *window) lockMarks(tx *gorm.DB, marks []int64) error {
	claimID := newClaimID()
	rows := bulk.Into("window_marks", len(marks), "mark", "expires_at", "claim_id").OrLock(tx).Singly(w.db.Sharded)
	for _, mark := range marks {
		rows.Add(mark, w.now.Add(w.config.DuplicateWindow), claimID)
	}
	if inserted, err := rows.Exec(tx); err != nil || inserted == len(marks) {
		return err
	}
	return w.findMarks(tx, marks, claimID)
}

func (w *window) findMarks(tx *gorm.DB, marks []int64, ownClaimID int64) error {
	var found []int64
	err := tx.Table("window_marks").Where("mark IN ? AND claim_id <> ?", marks, ownClaimID).Pluck("mark", &found).Error
	for _, mark := range found {
		w.found[mark] = true
	}
	return err
}

func (w *window) findRecentBuyers(tx *gorm.DB, placements []*placement) error {
	var buyers []string
	err := w.recentOrdersLike(tx, placements...).Distinct().Pluck("customer_id", &buyers).Error
	w.recentBuyers = map[string]bool{}
	for _, buyer := range buyers {
		w.recentBuyers[buyer] = true
	}
	return err
}

// earlierOrder returns the number of the latest order that p repeats, or "".
func (w *window) earlierOrder(tx *gorm.DB, p *placement) (string, error) {
	suspect := w.recentBuyers[p.caller.CustomerID] || w.recentBuyers[p.caller.FormerID]
	for _, mark := range slices.Concat(p.marks, p.formerMarks) {
		if orderNo := w.admitted[mark]; orderNo != "" {
			return orderNo, nil
		}
		suspect = suspect || w.found[mark]
	}
	if !suspect {
		return "", nil
	}
	var earlier models.Order
	err := w.recentOrdersLike(tx, p).Select("order_no", "created_at").Order("created_at DESC").Limit(1).Find(&earlier).Error
	return earlier.OrderNo, err
}

// recentOrdersLike selects the live orders in the window that any of the placements may repeat.
func (w *window) recentOrdersLike(tx *gorm.DB, placements ...*placement) *gorm.DB {
	var customers, skus []string
	var baskets []int64
	for _, p := range placements {
		customers, baskets = append(customers, p.caller.IDs()...), append(baskets, p.basketHash)
		for _, portion := range p.basket {
			skus = append(skus, portion.SKU)
		}
	}
	query := byIndex(tx, "orders", "orders_by_customer").
		Where("customer_id IN ? AND created_at > ? AND status <> ?", customers, w.now.Add(-w.config.DuplicateWindow), string(models.Cancelled))
	if w.db.Sharded {
		// A mark's shard can commit before its order's does. A locking read waits for both.
		query = query.Clauses(clause.Locking{Strength: clause.LockingStrengthShare})
	}
	if w.config.DuplicateMatch == MatchProduct {
		return query.Where("EXISTS (SELECT 1 FROM order_items WHERE order_items.order_no = orders.order_no AND sku IN ?)", skus)
	}
	return query.Where("basket_hash IN ?", baskets)
}

// isHeldByAnother reports whether a like order is in flight under another key. That is only
// ever seen with Redis: in the database, the batch has waited for it.
func (w *window) isHeldByAnother(p *placement) bool {
	return w.hold != nil && slices.ContainsFunc(slices.Concat(p.marks, p.formerMarks), func(mark int64) bool { return w.hold.Busy[mark] })
}

// admit counts an accepted order against those after it in the batch.
func (w *window) admit(p *placement) {
	for _, mark := range p.marks {
		w.admitted[mark] = p.key
	}
}

// extend makes the marks that were there already last as long as the new orders need them.
func (w *window) extend(tx *gorm.DB) error {
	var marks []int64
	for mark := range w.found {
		if w.admitted[mark] != "" {
			marks = append(marks, mark)
		}
	}
	if !w.inDatabase || marks == nil {
		return nil
	}
	// The new claim_id ensures a change to the row, which is how a cluster notices a conflict.
	return tx.Exec("UPDATE window_marks SET expires_at = ?, claim_id = ? WHERE mark IN ?", w.now.Add(w.config.DuplicateWindow), newClaimID(), marks).Error
}

// release lets go of the marks in Redis. Those in the database end with the transaction.
func (w *window) release(ctx context.Context) {
	if w.hold != nil {
		w.hold.Release(ctx)
	}
}
