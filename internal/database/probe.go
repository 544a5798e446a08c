package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-sql-driver/mysql"
)

// probeTimeout is how long a host may stay silent before it counts as frozen.
const probeTimeout = 3 * time.Second

// probe checks one host over a connection of its own, so that a full pool cannot look like an outage.
type probe struct {
	pool   *sql.DB
	conn   *sql.Conn
	server server // as found when conn was made
}

func newProbe(config *mysql.Config) (*probe, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(0)
	return &probe{pool: pool}, nil
}

// run returns the reason, if any, why the host should get no orders now.
func (p *probe) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	reused := p.conn != nil
	err := p.attempt(ctx)
	if reused && p.conn == nil && ctx.Err() == nil {
		err = p.attempt(ctx) // one broken connection is no outage
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer in %s", probeTimeout)
	}
	return err
}

func (p *probe) attempt(ctx context.Context) (err error) {
	if p.conn == nil {
		if p.conn, err = p.pool.Conn(ctx); err != nil {
			return err
		}
		p.server, err = identify(ctx, p.conn)
	}
	if err == nil {
		err = p.server.check(ctx, p.conn)
	}
	if err != nil {
		p.disconnect()
	}
	return err
}

func (p *probe) disconnect() {
	if p.conn != nil {
		_ = p.conn.Close()
		p.conn = nil
	}
}

func (p *probe) close() {
	p.disconnect()
	_ = p.pool.Close()
}

// advice returns a clause that says what to do about a probe's fault, if it is a common one.
func advice(fault error) string {
	const accessDenied, unknownDatabase = 1045, 1049
	_, unreachable := errors.AsType[*net.OpError](fault)
	switch {
	case unreachable:
		return "; check that the server runs, and the URL's host and port"
	case errors.Is(fault, &mysql.MySQLError{Number: accessDenied}):
		return "; check the user and password, and percent-encode any of @ / ? # % in them"
	case errors.Is(fault, &mysql.MySQLError{Number: unknownDatabase}):
		return "; make it with CREATE DATABASE"
	}
	return ""
}
