package models

import "time"

// Overview is what happened in a period that ends now.
type Overview struct {
	From time.Time
	Activity
	// CountedAt is when Activity was counted, and zero if that is yet to happen.
	CountedAt time.Time
	// Stopped is the sum of Steps, which divide the period evenly, oldest first.
	Stopped Stopped
	Steps   []Stopped
	Step    time.Duration
}

// Activity counts the orders placed in a period, and the tokens issued in it by what has
// become of them.
type Activity struct {
	Waiting, Used, Expired, Voided int64
	Orders                         int64
}

// Issued counts all the tokens.
func (a Activity) Issued() int64 { return a.Waiting + a.Used + a.Expired + a.Voided }

// Add counts another period in.
func (a *Activity) Add(other Activity) {
	a.Waiting += other.Waiting
	a.Used += other.Used
	a.Expired += other.Expired
	a.Voided += other.Voided
	a.Orders += other.Orders
}

// Stopped counts the duplicates that did not become orders.
type Stopped struct {
	Replayed int64 // the same request under the same key
	Changed  int64 // another request under a used key
	InWindow int64 // the same basket under a new key
	// Unrecorded counts attempts of any kind that are missing from their key's story.
	Unrecorded int64
}

// Total counts the duplicates of every kind.
func (s Stopped) Total() int64 { return s.Replayed + s.Changed + s.InWindow }

// Add counts another period in.
func (s *Stopped) Add(other Stopped) {
	s.Replayed += other.Replayed
	s.Changed += other.Changed
	s.InWindow += other.InWindow
	s.Unrecorded += other.Unrecorded
}

// Count counts an outcome, if it is a duplicate's.
func (s *Stopped) Count(outcome Outcome, times int64) {
	switch outcome {
	case OutcomeReplayed:
		s.Replayed += times
	case Outcome(KeyReused):
		s.Changed += times
	case Outcome(PossibleDuplicate):
		s.InWindow += times
	}
}
