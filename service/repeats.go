package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/models"
)

const (
	// briefLines is enough of an order's lines to know it by.
	briefLines = 3
	// maxNeighbours bounds the search for lookalikes, on each side of an order.
	maxNeighbours = 200
	maxLookalikes = 10
)

// OrderBriefs lists orders with their first few lines, newest first.
func (s *Service) OrderBriefs(ctx context.Context, filter OrderFilter, paging models.Paging) (models.Page[*models.Order], error) {
	page, err := s.OrderHeads(ctx, filter, paging)
	if err != nil {
		return page, err
	}
	return page, s.loadFirstLines(ctx, page.Data)
}

func (s *Service) loadFirstLines(ctx context.Context, orders []*models.Order) error {
	return loadItems(s.read(ctx).Where("line_no <= ?", briefLines), orders)
}

// briefs returns orders with their first few lines, oldest first.
func (s *Service) briefs(ctx context.Context, numbers []string) (orders []*models.Order, err error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	if err := s.read(ctx).Where("order_no IN ?", numbers).Find(&orders).Error; err != nil {
		return nil, err
	}
	slices.SortFunc(orders, func(a, b *models.Order) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return orders, s.loadFirstLines(ctx, orders)
}

// Repeats lists the orders that were placed with allow_duplicate, newest first, each with the
// one that it repeats. A page may be short and still have a next.
func (s *Service) Repeats(ctx context.Context, paging models.Paging) (page models.Page[models.Pair], err error) {
	var before int64
	if paging.After == "" {
		err = s.read(ctx).Raw("SELECT COALESCE(MAX(id), 0) + 1 FROM orders").Scan(&before).Error
	} else if before, err = strconv.ParseInt(paging.After, 10, 64); err != nil {
		err = models.ErrBadCursor
	}
	if err != nil {
		return page, err
	}
	// Their own index is not in order of time, so it serves only while they are few enough to sort.
	indexed := func() *gorm.DB {
		return byIndex(s.read(ctx), "orders", "orders_by_original").Where("duplicate_of > ''")
	}
	many, err := hasMoreThan(maxRowsPerView, indexed())
	if err != nil {
		return page, err
	}
	query, floor := indexed().Where(unindexed("id")+" < ?", before).Order(unindexed("id")+" DESC"), int64(0)
	if many {
		floor = before - maxRowsPerView
		query = byIndex(s.read(ctx), "orders", "PRIMARY").Where("id < ? AND id >= ? AND "+unindexed("duplicate_of")+" IS NOT NULL", before, floor).Order("id DESC")
	}
	var ids []int64
	if err := query.Limit(paging.Limit+1).Pluck("id", &ids).Error; err != nil {
		return page, err
	}
	chosen := models.NewPage(ids, paging.Limit, func(last int64) string { return strconv.FormatInt(last, 10) })
	if page.NextCursor = chosen.NextCursor; page.NextCursor == nil && floor > 1 {
		page.NextCursor = models.Cursor(strconv.FormatInt(floor, 10))
	}
	if len(ids) == 0 {
		return page, nil
	}
	var repeats []*models.Order
	if err := s.read(ctx).Where("id IN ?", chosen.Data).Order("id DESC").Find(&repeats).Error; err != nil {
		return page, err
	}
	if err := s.loadFirstLines(ctx, repeats); err != nil {
		return page, err
	}
	page.Data, err = s.withOriginals(ctx, repeats)
	return page, err
}

// withOriginals pairs each order that names an original with it.
func (s *Service) withOriginals(ctx context.Context, orders []*models.Order) (pairs []models.Pair, err error) {
	var numbers []string
	for _, order := range orders {
		if order.DuplicateOf != nil {
			numbers = append(numbers, *order.DuplicateOf)
		}
	}
	originals, err := s.briefs(ctx, numbers)
	for _, repeat := range orders {
		for _, original := range originals {
			if pair := (models.Pair{Original: original, Repeat: repeat}); pair.Meant() {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs, err
}

// Doubles finds, among one customer's orders, newest first, those that repeat another while
// neither is cancelled.
func (s *Service) Doubles(ctx context.Context, orders []*models.Order) ([]models.Pair, error) {
	pairs, err := s.withOriginals(ctx, orders)
	pairs = slices.DeleteFunc(pairs, func(pair models.Pair) bool { return !pair.Stands() })
	for i, repeat := range orders {
		if slices.ContainsFunc(pairs, func(pair models.Pair) bool { return pair.Repeat == repeat }) {
			continue
		}
		for _, original := range orders[i+1:] {
			pair := models.Pair{Original: original, Repeat: repeat}
			if original.BasketHash == repeat.BasketHash && pair.Gap() <= models.LookalikeSpan && pair.Stands() {
				pairs = append(pairs, pair)
				break
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b models.Pair) int { return b.Repeat.CreatedAt.Compare(a.Repeat.CreatedAt) })
	return pairs, err
}

// Lookalikes pairs an order with those that it repeats or that repeat it: by allow_duplicate,
// or by having the same customer and basket within LookalikeSpan.
func (s *Service) Lookalikes(ctx context.Context, order *models.Order) ([]models.Pair, error) {
	var numbers []string
	if err := s.read(ctx).Table("orders").Where("duplicate_of = ?", order.OrderNo).Limit(maxLookalikes).Pluck("order_no", &numbers).Error; err != nil {
		return nil, err
	}
	if order.DuplicateOf != nil {
		numbers = append(numbers, *order.DuplicateOf)
	}
	at := order.CreatedAt
	for direction, period := range map[string]Period{"DESC": {at.Add(-models.LookalikeSpan), at}, "ASC": {at, at.Add(models.LookalikeSpan)}} {
		var neighbours []models.Order
		err := byIndex(s.read(ctx), "orders", "orders_by_customer").Select("order_no", "basket_hash").
			Where("customer_id = ? AND created_at >= ? AND created_at < ?", order.CustomerID, period.From.UTC(), period.Before.UTC()).
			Order("created_at " + direction).Limit(maxNeighbours).Find(&neighbours).Error
		if err != nil {
			return nil, err
		}
		neighbours = slices.DeleteFunc(neighbours, func(o models.Order) bool { return o.BasketHash != order.BasketHash || o.OrderNo == order.OrderNo })
		for _, neighbour := range neighbours[:min(len(neighbours), maxLookalikes)] {
			numbers = append(numbers, neighbour.OrderNo)
		}
	}
	others, err := s.briefs(ctx, numbers)
	pairs := make([]models.Pair, len(others))
	for i, other := range others {
		pairs[i] = models.Pair{Original: other, Repeat: order}
		// Within one batch, or across two clocks, the times may not tell which came first.
		if reversed := (models.Pair{Original: order, Repeat: other}); reversed.Meant() || !pairs[i].Meant() && reversed.Gap() > 0 {
			pairs[i] = reversed
		}
	}
	return pairs, err
}
