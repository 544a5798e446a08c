package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/semaphore"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
)

// finishTimeout bounds COMMIT and ROLLBACK.
const finishTimeout = 8 * time.Second

var errDown = fmt.Errorf("%w: no host passes its checks", txn.ErrUnavailable)

// tenure is one host's time in use. Its end closes every connection made in it, which frees
// the requests that wait on a frozen host and keeps the pool off the old one.
type tenure struct {
	host   *host
	server server
	ended  context.Context
	end    context.CancelFunc

	preparedValues *semaphore.Weighted
}

func newTenure(h *host) *tenure {
	ended, end := context.WithCancel(context.Background())
	return &tenure{host: h, server: h.server, ended: ended, end: end, preparedValues: semaphore.NewWeighted(maxPreparedValues)}
}

func (t *tenure) connect(ctx context.Context) (driver.Conn, error) {
	c := &conn{
		forget:   func() bool { return false },
		prepared: prepared{allowance: t.preparedValues, statements: map[string]driver.Stmt{}},
	}
	config := t.host.config.Clone()
	config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		socket, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err == nil {
			c.hangUp = func() { _ = socket.Close() }
			c.forget = context.AfterFunc(t.ended, c.hangUp)
		}
		return socket, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		c.forget()
		return nil, fmt.Errorf("%w: %w", txn.ErrUnavailable, err)
	}
	c.driverConn = opened.(driverConn)
	for _, setting := range t.server.sessionSettings() {
		if _, err := c.ExecContext(ctx, setting, nil); err != nil {
			return nil, errors.Join(fmt.Errorf("%w: %w", txn.ErrUnavailable, err), c.Close())
		}
	}
	return c, nil
}

// driverConn is all that database/sql looks for in the driver's connection.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type conn struct {
	driverConn
	hangUp func()      // closes the socket, from any goroutine
	forget func() bool // detaches the connection from its tenure

	prepared prepared
}

func (c *conn) ResetSession(ctx context.Context) error {
	c.prepared.dropIfIdle()
	return c.driverConn.ResetSession(ctx)
}

func (c *conn) Close() error {
	c.forget()
	c.prepared.forget()
	return c.driverConn.Close()
}

// heeding ends a call as the driver would when ctx ends: by closing the socket. The driver's own
// way wakes a goroutine twice for every statement, which a lone request feels.
func (c *conn) heeding(ctx context.Context, call func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, c.hangUp)
	err := call(context.WithoutCancel(ctx))
	if !stop() {
		_ = c.driverConn.Close() // so that the pool drops it
		return ctx.Err()
	}
	return err
}

func (c *conn) CheckNamedValue(arg *driver.NamedValue) error {
	if isRecurring(arg) {
		return nil
	}
	return c.driverConn.CheckNamedValue(arg)
}

func isRecurring(arg *driver.NamedValue) bool {
	_, is := arg.Value.(bulk.Recurring)
	return is
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	err = c.heeding(ctx, func(ctx context.Context) (err error) {
		if len(args) == 1 && isRecurring(&args[0]) {
			result, err = c.prepared.exec(ctx, c.driverConn, query, args[0].Value.(bulk.Recurring))
		} else {
			result, err = c.driverConn.ExecContext(ctx, query, args)
		}
		return err
	})
	return result, err
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	return boundedTx{c}, c.heeding(ctx, func(ctx context.Context) error {
		_, err := c.driverConn.BeginTx(ctx, options)
		return err
	})
}

// boundedTx ends a transaction in bounded time. The driver's own Commit heeds no context, so
// over a connection that has gone silent it would hold its keys until TCP gave up.
type boundedTx struct{ conn *conn }

func (t boundedTx) Commit() error   { return t.finish("COMMIT") }
func (t boundedTx) Rollback() error { return t.finish("ROLLBACK") }

func (t boundedTx) finish(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), finishTimeout)
	defer cancel()
	_, err := t.conn.ExecContext(ctx, statement, nil)
	return err
}
