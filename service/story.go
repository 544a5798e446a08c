package service

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/models"
)

// Story tells what is known of a key, be it only that it was refused.
func (s *Service) Story(ctx context.Context, key string) (*models.Story, error) {
	token, err := s.Token(ctx, nil, key)
	if err != nil && !errors.Is(err, errNoSuchKey) {
		return nil, err
	}
	story := &models.Story{Key: key, Token: token}
	if err := s.read(ctx).Where("token = ?", key).Order("created_at, ordinal").Find(&story.Attempts).Error; err != nil {
		return nil, err
	}
	switch {
	case token == nil && len(story.Attempts) == 0:
		return nil, errNoSuchKey
	case token == nil:
		story.CustomerID = story.Attempts[0].CustomerID
	case token.Order == nil:
		story.CustomerID = token.CustomerID
	default:
		story.CustomerID = token.CustomerID
		err := s.tellOrder(ctx, story, token.Order)
		return story, err
	}
	return story, nil
}

// tellOrder adds the attempt that placed the order, its stored answer, and the attempts under
// other keys that the window stopped for its sake.
func (s *Service) tellOrder(ctx context.Context, story *models.Story, order *models.Order) error {
	var later []models.Attempt
	if err := s.attemptsOf(ctx, order.CustomerID).Where("created_at >= ?", order.CreatedAt.UTC()).Order("created_at").Limit(maxNeighbours).Find(&later).Error; err != nil {
		return err
	}
	later = slices.DeleteFunc(later, func(a models.Attempt) bool { return a.EarlierOrder != order.OrderNo })
	placed := models.Attempt{
		Token: order.OrderNo, Outcome: models.OutcomePlaced, CustomerID: order.CustomerID, SentBy: order.PlacedBy,
		Times: 1, CreatedAt: order.CreatedAt, LastAt: order.CreatedAt,
	}
	story.Attempts = slices.Concat([]models.Attempt{placed}, story.Attempts, later)
	slices.SortStableFunc(story.Attempts, func(a, b models.Attempt) int { return a.CreatedAt.Compare(b.CreatedAt) })

	var answers []models.StoredAnswer
	err := s.read(ctx).Table("api_idempotency").Select("http_status", "response_body", "expires_at").
		Where("idempotency_key = ? AND scope = ?", order.OrderNo, orderScope(order.CustomerID)).Scan(&answers).Error
	if len(answers) > 0 {
		story.Answer = &answers[0]
	}
	return err
}

// CustomerAttempts lists a customer's latest attempts that placed no order, newest first.
func (s *Service) CustomerAttempts(ctx context.Context, customerID string, limit int) (attempts []models.Attempt, err error) {
	err = s.attemptsOf(ctx, customerID).Order("created_at DESC").Limit(limit).Find(&attempts).Error
	return attempts, err
}

func (s *Service) attemptsOf(ctx context.Context, customerID string) *gorm.DB {
	return byIndex(s.read(ctx), "key_attempts", "key_attempts_by_customer").Where("customer_id = ?", customerID)
}
