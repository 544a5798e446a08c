package service

import (
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/models"
)

// claim is a caller's hold on a key: the lock on its row in order_tokens. Whatever decides a
// key's fate, be it an order, a refusal, a void or an expiry, holds this first.
type claim struct {
	key    string
	caller models.Caller

	// token is the locked row, or nil for a token that was never issued.
	token *models.Token
	// inserted says that the key is a UUID that nobody had sent before.
	inserted bool
}

// Key implements groupcommit.Job.
func (c *claim) Key() string { return c.key }

func newTokenRows(count int) *bulk.Insert {
	return bulk.Into("order_tokens", count, "token", "customer_id", "source", "state", "created_at", "expires_at", "claim_id")
}

// claimKeys locks the row of each key. A new UUID gets one, already in its final state.
func (s *Service) claimKeys(tx *gorm.DB, claims []*claim, newState models.TokenState, now time.Time) error {
	slices.SortFunc(claims, func(a, b *claim) int { return strings.Compare(a.key, b.key) })
	claimID := newClaimID()
	uuids := newTokenRows(len(claims)).OrLock(tx).Singly(s.db.Sharded)
	for _, c := range claims {
		if !models.IsToken(c.key) {
			uuids.Add(c.key, c.caller.CustomerID, string(models.SourceClient), string(newState), now, nil, claimID)
		}
	}
	inserted, err := uuids.Exec(tx)
	if err != nil {
		return err
	}

	var unread []string
	for _, c := range claims {
		c.token, c.inserted = nil, false
		if !models.IsToken(c.key) && inserted == uuids.Len() {
			c.token, c.inserted = &models.Token{Token: c.key, CustomerID: c.caller.CustomerID, State: newState}, true
		} else {
			unread = append(unread, c.key)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	tokens, err := tokensByKey(tx, unread, forUpdate)
	for _, c := range claims {
		if token := tokens[c.key]; token != nil {
			c.token, c.inserted = token, token.ClaimID == claimID
		}
	}
	return err
}

func tokensByKey(tx *gorm.DB, keys []string, locking ...clause.Expression) (map[string]*models.Token, error) {
	var rows []*models.Token
	if err := byIndex(tx, "order_tokens", "PRIMARY").Clauses(locking...).Where("token IN ?", keys).Find(&rows).Error; err != nil {
		return nil, err
	}
	byKey := make(map[string]*models.Token, len(rows))
	for _, row := range rows {
		byKey[row.Token] = row
	}
	return byKey, nil
}

func setTokenState(tx *gorm.DB, keys []string, state models.TokenState) error {
	if len(keys) == 0 {
		return nil
	}
	return tx.Exec("UPDATE order_tokens SET state = ? WHERE token IN ?", string(state), keys).Error
}
