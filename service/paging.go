package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/models"
)

// Period narrows a list to what was created from From and before Before. Either may be zero.
type Period struct{ From, Before time.Time }

// narrow returns the one value that a filter names, or all of them if it is empty.
func narrow[T ~string](name string, wanted T, all ...T) ([]string, error) {
	values := make([]string, len(all))
	for i, value := range all {
		if values[i] = string(value); value == wanted {
			return values[i : i+1], nil
		}
	}
	if wanted != "" {
		return nil, models.Invalid(name, "must be one of %s", strings.Join(values, ", "))
	}
	return values, nil
}

// newestFirst merges one page from queries that each follow an index in order. That spares
// every write an index on created_at alone. The parts must come in the order that a row
// moves through them, so that one which moves meanwhile is seen twice rather than never.
func newestFirst[T any](parts []*gorm.DB, keyColumn string, period Period, paging models.Paging, position func(T) (time.Time, string)) (models.Page[T], error) {
	var afterMicros int64
	var afterKey string
	if paging.After != "" {
		if _, err := fmt.Sscanf(paging.After, "%d %s", &afterMicros, &afterKey); err != nil || time.UnixMicro(afterMicros).Year() > 9999 || afterMicros <= 0 {
			return models.Page[T]{}, models.ErrBadCursor
		}
	}
	var merged []T
	for _, query := range parts {
		if !period.From.IsZero() {
			query = query.Where("created_at >= ?", period.From.UTC())
		}
		if !period.Before.IsZero() {
			query = query.Where("created_at < ?", period.Before.UTC())
		}
		if after := time.UnixMicro(afterMicros).UTC(); paging.After != "" {
			query = query.Where("created_at <= ? AND (created_at < ? OR "+keyColumn+" < ?)", after, after, afterKey)
		}
		var rows []T
		if err := query.Order("created_at DESC, " + keyColumn + " DESC").Limit(paging.Limit + 1).Find(&rows).Error; err != nil {
			return models.Page[T]{}, err
		}
		merged = append(rows, merged...) // of two sightings of a row, the later one is kept
	}
	compare := func(a, b T) int {
		aTime, aKey := position(a)
		bTime, bKey := position(b)
		return cmp.Or(bTime.Compare(aTime), strings.Compare(bKey, aKey))
	}
	slices.SortStableFunc(merged, compare)
	merged = slices.CompactFunc(merged, func(a, b T) bool { return compare(a, b) == 0 })
	return models.NewPage(merged, paging.Limit, func(last T) string {
		createdAt, key := position(last)
		return fmt.Sprintf("%d %s", createdAt.UnixMicro(), key)
	}), nil
}
