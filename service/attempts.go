package service

import (
	"context"
	"errors"
	"time"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

const (
	flushInterval = time.Second
	flushTimeout  = 3 * time.Second
)

// RecordAttempt notes, for staff, how a request to place an order ended. It never waits for
// the database, and does nothing for the request that placed the order.
func (s *Service) RecordAttempt(caller models.Caller, key string, replayed bool, err error) {
	switch {
	case err != nil:
		outcome, earlierOrder := outcomeOf(err)
		s.record(caller, key, outcome, earlierOrder)
	case replayed:
		s.record(caller, key, models.OutcomeReplayed, "")
	}
}

func outcomeOf(err error) (outcome models.Outcome, earlierOrder string) {
	refusal, refused := errors.AsType[*models.Error](err)
	switch {
	case refused && refusal.Code == models.PossibleDuplicate:
		return models.Outcome(refusal.Code), refusal.Order.OrderNo
	case refused:
		return models.Outcome(refusal.Code), ""
	case errors.Is(err, idempotency.ErrInProgress):
		return models.Outcome(models.InProgress), ""
	default:
		return models.Outcome(models.Unavailable), ""
	}
}

func (s *Service) recordVoid(caller models.Caller, token *models.Token) {
	outcome := models.OutcomeVoided
	if token.State == models.StateUsed {
		outcome = models.OutcomeVoidFoundOrder
	}
	s.record(caller, token.Token, outcome, "")
}

func (s *Service) record(caller models.Caller, key string, outcome models.Outcome, earlierOrder string) {
	s.attempts.add(models.Attempt{
		Token: key, Outcome: outcome, CustomerID: caller.CustomerID, SentBy: caller.Kind, EarlierOrder: earlierOrder, CreatedAt: s.now(),
	})
}

// FlushAttempts writes down the attempts that this instance holds. It outlasts ctx, since what
// a broken-off write held is lost.
func (s *Service) FlushAttempts(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	return s.attempts.flush(s.db.Write.WithContext(ctx), s.now())
}

func (s *Service) keepFlushingAttempts(ctx context.Context) {
	s.every(ctx, flushInterval, "record attempts", s.FlushAttempts)
	if err := s.FlushAttempts(ctx); err != nil {
		s.config.Log.WarnContext(ctx, "the last attempts were not recorded", "error", txn.Redact(err))
	}
}
