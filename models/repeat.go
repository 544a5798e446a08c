package models

import "time"

// LookalikeSpan is how far apart two orders of one basket may be and still look like a slip.
const LookalikeSpan = 24 * time.Hour

// Pair is an order and the earlier one that it repeats.
type Pair struct{ Original, Repeat *Order }

// Meant reports whether the buyer was warned of the original, and went ahead.
func (p Pair) Meant() bool {
	return p.Repeat.DuplicateOf != nil && *p.Repeat.DuplicateOf == p.Original.OrderNo
}

// Gap is the time between the two.
func (p Pair) Gap() time.Duration { return p.Repeat.CreatedAt.Sub(p.Original.CreatedAt) }

// Stands reports whether neither is cancelled.
func (p Pair) Stands() bool { return p.Original.Status != Cancelled && p.Repeat.Status != Cancelled }

// Found is what begins with the characters that staff searched for.
type Found struct {
	Orders []*Order
	// Tokens have no order. Attempts are under keys that were only ever refused.
	Tokens   []*Token
	Attempts []Attempt
	// More says that there were too many to show.
	More bool
}
