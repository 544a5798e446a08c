package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/semaphore"

	"github.com/orderonce/orderonce/internal/bulk"
)

const (
	// maxPreparedValues bounds what one instance keeps in the server's memory.
	maxPreparedValues = 64 * 1024
	// minPreparedValues is what the smallest statement counts for, which bounds their number too.
	minPreparedValues = 64
	// preparedIdleTime frees that allowance from connections that have gone on to other work.
	preparedIdleTime = 2 * time.Second

	tooManyPrepared = 1461 // MySQL's error at max_prepared_stmt_count
)

// prepared holds one connection's recurring statements. The pool's own prepared statements will
// not do: making one takes a second connection, which can deadlock a full pool.
type prepared struct {
	allowance  *semaphore.Weighted    // of values, shared by the pool
	statements map[string]driver.Stmt // nil for one that has only been seen
	values     int64
	lastUsed   time.Time
	serverFull bool // so that each statement does not ask again
}

func (p *prepared) exec(ctx context.Context, conn driverConn, query string, values bulk.Recurring) (_ driver.Result, err error) {
	p.lastUsed = time.Now()
	switch statement, seen := p.statements[query]; {
	case !seen: // preparing takes a round trip, which a quiet shop would never win back
		p.statements[query] = nil
		return nil, bulk.ErrNotPrepared
	case statement == nil:
		if err := p.prepare(ctx, conn, query, int64(max(len(values), minPreparedValues))); err != nil {
			return nil, err
		}
	}
	for i, value := range values {
		if values[i], err = driver.DefaultParameterConverter.ConvertValue(value); err != nil {
			return nil, err
		}
	}
	return p.statements[query].Exec(values) //nolint:staticcheck // ExecContext would copy every value twice
}

func (p *prepared) prepare(ctx context.Context, conn driverConn, query string, values int64) error {
	if p.serverFull || !p.allowance.TryAcquire(values) {
		return bulk.ErrNotPrepared
	}
	statement, err := conn.PrepareContext(ctx, query)
	if err == nil {
		p.statements[query] = statement
		p.values += values
		return nil
	}
	p.allowance.Release(values)
	if p.serverFull = errors.Is(err, &mysql.MySQLError{Number: tooManyPrepared}); p.serverFull {
		return bulk.ErrNotPrepared
	}
	return err // which may be the only word that the transaction has been rolled back
}

// dropIfIdle is called between transactions.
func (p *prepared) dropIfIdle() {
	if len(p.statements) == 0 || time.Since(p.lastUsed) < preparedIdleTime {
		return
	}
	for _, statement := range p.statements {
		if statement != nil {
			_ = statement.Close() // a broken connection fails its next statement
		}
	}
	p.forget()
}

func (p *prepared) forget() {
	clear(p.statements)
	p.allowance.Release(p.values)
	p.values, p.serverFull = 0, false
}
