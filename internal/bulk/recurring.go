package bulk

import (
	"database/sql/driver"
	"errors"
	"math/bits"

	"gorm.io/gorm"
)

// Recurring is the one argument of a statement whose exact text will come again, and holds all
// its values. A connection that keeps such a statement prepared spares the server its parsing,
// which is a third of the cost of an insert.
type Recurring []driver.Value

// ErrNotPrepared is how a connection declines a Recurring statement, having run nothing.
var ErrNotPrepared = errors.New("the statement is not prepared")

// TakesRecurring is the GORM plugin that marks a database whose connections take Recurring.
type TakesRecurring struct{}

// Name implements gorm.Plugin.
func (TakesRecurring) Name() string { return "takes recurring" }

// Initialize implements gorm.Plugin.
func (TakesRecurring) Initialize(*gorm.DB) error { return nil }

const (
	// Under light load every statement has a few rows, so those sizes recur as they are.
	fewRows          = 8
	minRoundRows     = 16
	maxRecurringRows = 512
	// A further statement costs about as much as parsing this many values.
	valuesWorthAStatement = 512
)

// RoundDown returns the largest of 16, 24, 32, 48, 64, 96, 128, 256 and so on that is at most n,
// or a smaller n as it is. Statements with that many rows are few enough to keep prepared.
func RoundDown(n int) int {
	if n < minRoundRows {
		return n
	}
	power := 1 << (bits.Len(uint(n)) - 1)
	if n < 128 && n >= power+power/2 {
		return power + power/2
	}
	return power
}

// recurringRows returns how many of the rows to send as a recurring statement, or 0.
func recurringRows(tx *gorm.DB, rows, columns int) int {
	round := min(RoundDown(rows), maxRecurringRows)
	worthwhile := rows <= fewRows || round >= minRoundRows && (round == rows || round*columns >= valuesWorthAStatement)
	// GORM's own prepared statements do not pass their arguments by the connection.
	if !worthwhile || tx.PrepareStmt || tx.Plugins[TakesRecurring{}.Name()] == nil {
		return 0
	}
	return round
}
