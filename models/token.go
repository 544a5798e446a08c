package models

import "time"

// TokenState is what has become of a key.
type TokenState string

// A key starts as issued and moves on once, except that an expired one may still be voided.
const (
	StateIssued  TokenState = "issued"
	StateUsed    TokenState = "used"
	StateExpired TokenState = "expired"
	StateVoided  TokenState = "voided"
)

// KeySource is who made a key.
type KeySource string

// The sources of keys.
const (
	SourceIssued KeySource = "issued"
	SourceClient KeySource = "client"
)

// Token is the row of a key: an issued token, or a client's UUID that was used or voided.
type Token struct {
	Token      string     `json:"token" gorm:"primaryKey"`
	CustomerID string     `json:"customer_id"`
	Source     KeySource  `json:"source"`
	State      TokenState `json:"state"`
	CreatedAt  time.Time  `json:"created_at"`
	ExpiresAt  *time.Time `json:"expires_at"`
	ClaimID    int64      `json:"-"`
	// Order is loaded when one used key is asked for.
	Order *Order `json:"order,omitzero" gorm:"-"`
}

// TableName implements GORM's Tabler.
func (Token) TableName() string { return "order_tokens" }

// StateAt is the state, counting an expiry that has not been written down yet.
func (t *Token) StateAt(now time.Time) TokenState {
	if t.State == StateIssued && !now.Before(*t.ExpiresAt) {
		return StateExpired
	}
	return t.State
}
