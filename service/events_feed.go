package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

var (
	errCursorExpired = models.Refuse(models.CursorExpired,
		"Events after this cursor are over 30 days old and have left the feed. Catch up from GET /admin/api/orders, then start again without a cursor.")
	errCursorForeign = models.Refuse(models.CursorExpired,
		"This cursor is from another database, or from after the backup that was restored. Start again without a cursor.")
	errFeedGap = errors.New("the table events lacks a position that the feed has handed out")
)

// feedCursor names the event at its position too. After a restore, positions are handed out
// again, and a reader who went by position alone would skip events unawares.
type feedCursor struct {
	position int64
	eventID  string
}

const (
	feedCursorFormat = "feed %d %s"
	noEventID        = "-"
	maxFeedReads     = 8
)

// Feed returns the events after a cursor, oldest first. A page that is not full holds every
// change that had been answered when it was asked for.
func (s *Service) Feed(ctx context.Context, paging models.Paging) (page models.Page[models.EventMessage], err error) {
	var cursor *feedCursor
	if paging.After != "" {
		cursor = new(feedCursor)
		if _, err := fmt.Sscanf(paging.After, feedCursorFormat, &cursor.position, &cursor.eventID); err != nil || cursor.position < 0 {
			return page, models.ErrBadCursor
		}
	}
	if err := s.publish(ctx, 1); err != nil {
		return page, err
	}
	// A gap is a sweep that overtook the read, or a commit that has not reached every shard.
	events, next, err := s.eventsAfter(ctx, cursor, paging.Limit)
	for attempt := 1; errors.Is(err, errFeedGap) && attempt < maxFeedReads; attempt++ {
		txn.Pause(ctx, attempt)
		events, next, err = s.eventsAfter(ctx, cursor, paging.Limit)
	}
	if err != nil {
		return page, err
	}
	page.NextCursor = models.Cursor(fmt.Sprintf(feedCursorFormat, next.position, next.eventID))
	page.Data, err = s.messages(ctx, events)
	return page, err
}

// eventsAfter starts at the oldest event if the cursor is nil.
func (s *Service) eventsAfter(ctx context.Context, cursor *feedCursor, limit int) (events []*models.Event, next feedCursor, err error) {
	db := s.read(ctx)
	if s.db.Sharded { // the lock waits out a commit that has emptied the outbox on another shard
		db = db.Clauses(forUpdate)
	}
	bounds, err := readFeedBounds(db)
	switch {
	case err != nil:
		return nil, next, err
	case cursor == nil:
		cursor = &feedCursor{bounds.ExpiredThrough, noEventID}
	case cursor.position < bounds.ExpiredThrough:
		return nil, next, errCursorExpired
	case cursor.position > bounds.LastPosition:
		return nil, next, errCursorForeign
	}

	first, last := max(cursor.position, bounds.ExpiredThrough+1), min(cursor.position+int64(limit), bounds.LastPosition)
	if err := s.read(ctx).Where("position BETWEEN ? AND ?", first, last).Order("position").Find(&events).Error; err != nil {
		return nil, next, err
	}
	if int64(len(events)) != last-first+1 {
		return nil, next, errFeedGap
	}
	if first == cursor.position {
		if events[0].ID() != cursor.eventID {
			return nil, next, errCursorForeign
		}
		events = events[1:]
	}
	if len(events) == 0 {
		return nil, *cursor, nil
	}
	return events, feedCursor{last, events[len(events)-1].ID()}, nil
}

// messages joins events to their orders. No event keeps a copy, so erasure reaches them all.
func (s *Service) messages(ctx context.Context, events []*models.Event) ([]models.EventMessage, error) {
	if len(events) == 0 {
		return nil, nil
	}
	numbers := make([]string, len(events))
	for i, event := range events {
		numbers[i] = event.OrderNo
	}
	orders, err := ordersByNumber(s.read(ctx), numbers)
	if err != nil {
		return nil, err
	}
	messages := make([]models.EventMessage, len(events))
	for i, event := range events {
		order, found := orders[event.OrderNo]
		if !found {
			return nil, fmt.Errorf("the event %s has no order; run `orderonce audit`", event.ID())
		}
		messages[i] = event.Message(*order)
	}
	return messages, nil
}
