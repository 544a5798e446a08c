package service

import (
	"context"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// retirement ends the life of a key that has no order, as voided or as expired.
type retirement struct {
	claim
	as models.TokenState
}

func (*retirement) Weight() int { return 1 }

func (r *retirement) Outcome() error {
	if r.token == nil || !r.caller.Owns(r.token.CustomerID) {
		return errNoSuchKey
	}
	return nil
}

// Void settles a key: it is returned either used, with its order, or voided for ever.
func (s *Service) Void(ctx context.Context, caller models.Caller, key string) (*models.Token, error) {
	job := &retirement{key: key, caller: caller, as: models.StateVoided}
	if err := s.retirements.Do(ctx, job); err != nil {
		return nil, err
	}
	s.recordVoid(caller, job.token)
	return s.withOrder(ctx, job.token)
}

func (s *Service) retireBatch(ctx context.Context, jobs []*retirement) error {
	claims := make([]*claim, len(jobs))
	for i, job := range jobs {
		claims[i] = &job.claim
	}
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		if err := s.claimKeys(tx, claims, models.StateVoided, s.now()); err != nil {
			return err
		}
		keysByState := map[models.TokenState][]string{}
		for _, job := range jobs {
			if job.Outcome() == nil && (job.token.State == models.StateIssued || job.token.State == models.StateExpired) {
				job.token.State = job.as
				keysByState[job.as] = append(keysByState[job.as], job.key)
			}
		}
		for state, keys := range keysByState {
			if err := setTokenState(tx, keys, state); err != nil {
				return err
			}
		}
		return nil
	})
}
