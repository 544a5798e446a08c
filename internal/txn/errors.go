package txn

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// MySQL's error numbers.
const (
	unknownCommand  = 1047 // a Galera node that is outside the quorum
	serverShutdown  = 1053
	duplicateKey    = 1062
	lockWaitTimeout = 1205
	deadlock        = 1213
	interrupted     = 1317
	connectionKill  = 1927
)

// Blame marks an error from a statement as ErrBusy or ErrUnavailable, whichever it is.
func Blame(err error) error {
	switch {
	case err == nil, errors.Is(err, ErrBusy), errors.Is(err, ErrUnavailable):
		return err
	case isLockWait(err), isConflict(err):
		return fmt.Errorf("%w: %w", ErrBusy, err)
	default:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// IsDuplicate reports whether MySQL refused a row for its unique key.
func IsDuplicate(err error) bool { return hasNumber(err, duplicateKey) }

func isConflict(err error) bool {
	return hasNumber(err, deadlock) || errors.Is(err, ErrStale)
}

func isLockWait(err error) bool {
	// Every SQLite driver passes on this text, and naming a driver's type would link it.
	return hasNumber(err, lockWaitTimeout) || strings.Contains(err.Error(), "database is locked")
}

func isOutage(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, mysql.ErrInvalidConn) ||
		hasNumber(err, unknownCommand, serverShutdown, interrupted, connectionKill)
}

func hasNumber(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

// Redact returns an error's text for a log. Of a message from the server it keeps the number
// alone, because the words may quote customers' data.
func Redact(err error) string { return redact(err.Error(), err) }

// redact visits every error that err wraps or joins.
func redact(text string, err error) string {
	switch err := err.(type) { //nolint:errorlint // errors.As would stop at the first
	case *mysql.MySQLError:
		return strings.ReplaceAll(text, err.Error(), fmt.Sprintf("MySQL error %d (%s)", err.Number, err.SQLState))
	case interface{ Unwrap() error }:
		return redact(text, err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			text = redact(text, inner)
		}
	}
	return text
}
