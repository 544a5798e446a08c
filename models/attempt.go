package models

import "time"

// Staff is the kind of caller behind a change made on the admin pages.
const Staff CallerKind = "staff"

// Outcome is how an attempt ended: one of the values below, or the Code of its refusal.
type Outcome string

// The outcomes that are not refusals. Only the first is never stored: the order tells it.
const (
	OutcomePlaced         Outcome = "placed"
	OutcomeReplayed       Outcome = "replayed"
	OutcomeVoided         Outcome = "voided"
	OutcomeVoidFoundOrder Outcome = "void_found_order"
)

// Attempt is a request under a key, or a run of them that ended alike.
type Attempt struct {
	Token      string
	Outcome    Outcome
	CustomerID string
	SentBy     CallerKind
	// EarlierOrder is the order for whose sake the window stopped the attempt, if it did.
	EarlierOrder string
	// Times is the length of the run, which lasted from CreatedAt to LastAt.
	Times     int64
	CreatedAt time.Time
	LastAt    time.Time
}

// TableName implements GORM's Tabler.
func (Attempt) TableName() string { return "key_attempts" }

// Story is all that is known of a key.
type Story struct {
	Key        string
	CustomerID string
	// Token is nil for a key that was only ever refused.
	Token *Token
	// Attempts come oldest first, and include the one that placed the order.
	Attempts []Attempt
	// Answer is nil if the key has no order, or the answer is no longer kept.
	Answer *StoredAnswer
}

// Voidable reports whether the key is neither used nor voided, and is one that could be.
func (s *Story) Voidable() bool {
	if s.Token == nil {
		return !IsToken(s.Key)
	}
	return s.Token.State == StateIssued || s.Token.State == StateExpired
}

// StoredAnswer is what a replay is given.
type StoredAnswer struct {
	HTTPStatus   int
	ResponseBody string
	ExpiresAt    time.Time
}
