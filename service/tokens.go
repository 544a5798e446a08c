package service

import (
	"context"
	"slices"
	"time"

	"github.com/jaevor/go-nanoid"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

var newToken = nanoid.MustCustomASCII(models.TokenAlphabet, models.TokenLength)

var errNoSuchKey = models.Refuse(models.NotFound, "There is no such key.")

// issue is a request for a token.
type issue struct{ token models.Token }

func (*issue) Key() string    { return "" }
func (*issue) Weight() int    { return 1 }
func (*issue) Outcome() error { return nil }

// IssueToken stores a new token for the customer and returns it.
func (s *Service) IssueToken(ctx context.Context, customerID string) (*models.Token, error) {
	job := &issue{models.Token{CustomerID: customerID, Source: models.SourceIssued, State: models.StateIssued}}
	if err := s.issues.Do(ctx, job); err != nil {
		return nil, err
	}
	return &job.token, nil
}

// issueBatch is one statement, so it needs no transaction. If it fails it may still have
// committed, which only leaves tokens that nobody holds: the next attempt makes new ones.
func (s *Service) issueBatch(ctx context.Context, jobs []*issue) error {
	now := s.now()
	expiresAt := now.Add(s.config.TokenTTL)
	tokens := make([]string, len(jobs))
	for i := range tokens {
		tokens[i] = newToken()
	}
	slices.Sort(tokens)
	rows := newTokenRows(len(jobs))
	for i, job := range jobs {
		token := &job.token
		token.Token, token.CreatedAt, token.ExpiresAt = tokens[i], now, &expiresAt
		rows.Add(token.Token, token.CustomerID, string(token.Source), string(token.State), now, expiresAt, int64(0))
	}
	_, err := rows.Exec(s.db.Write.WithContext(ctx))
	return txn.Blame(err)
}

// Token looks up a key, with its order if it has one. A nil owner is staff, who see every key.
func (s *Service) Token(ctx context.Context, owner *models.Caller, key string) (*models.Token, error) {
	token, err := s.tokenLookups.find(ctx, key)
	if err != nil {
		return nil, err
	}
	if token == nil || !mayReach(owner, token.CustomerID) {
		return nil, errNoSuchKey
	}
	token.State = token.StateAt(s.now())
	return s.withOrder(ctx, token)
}

func (s *Service) withOrder(ctx context.Context, token *models.Token) (_ *models.Token, err error) {
	if token.State == models.StateUsed {
		token.Order, err = s.Order(ctx, nil, token.Token)
	}
	return token, err
}

func mayReach(owner *models.Caller, customerID string) bool {
	return owner == nil || owner.Owns(customerID)
}

// TokenFilter narrows a list of keys. An empty field does not narrow it.
type TokenFilter struct {
	Source     models.KeySource
	State      models.TokenState
	CustomerID string
	Period
}

// Tokens lists keys, newest first.
func (s *Service) Tokens(ctx context.Context, filter TokenFilter, paging models.Paging) (models.Page[*models.Token], error) {
	sources, err := narrow("source", filter.Source, models.SourceIssued, models.SourceClient)
	if err != nil {
		return models.Page[*models.Token]{}, err
	}
	states, err := narrow("state", filter.State, models.StateIssued, models.StateExpired, models.StateUsed, models.StateVoided)
	if err != nil {
		return models.Page[*models.Token]{}, err
	}
	now := s.now()
	inState := func(query *gorm.DB) *gorm.DB {
		switch filter.State {
		case models.StateIssued:
			return query.Where("expires_at > ?", now)
		case models.StateExpired:
			return query.Where("state = ? OR expires_at <= ?", string(models.StateExpired), now)
		default:
			return query
		}
	}
	if filter.State == models.StateExpired {
		states = slices.Insert(states, 0, string(models.StateIssued)) // the sweeper may not have got to them
	}

	var parts []*gorm.DB
	if filter.CustomerID != "" {
		parts = append(parts, inState(byIndex(s.read(ctx), "order_tokens", "order_tokens_by_customer").
			Where("customer_id = ? AND "+unindexed("source")+" IN ? AND "+unindexed("state")+" IN ?", filter.CustomerID, sources, states)))
	} else {
		for _, source := range sources {
			for _, state := range states {
				part := inState(byIndex(s.read(ctx), "order_tokens", "order_tokens_by_state").Where("source = ? AND state = ?", source, state))
				if filter.State == models.StateExpired && state == string(models.StateIssued) {
					part = part.Where("created_at <= ?", now.Add(-s.config.TokenTTL)) // or every live token would be read
				}
				parts = append(parts, part)
			}
		}
	}
	page, err := newestFirst(parts, "token", filter.Period, paging, func(t *models.Token) (time.Time, string) { return t.CreatedAt, t.Token })
	for _, token := range page.Data {
		token.State = token.StateAt(now)
	}
	return page, err
}
