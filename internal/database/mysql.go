package database

import (
	"context"
	"database/sql"
	"errors"
	"time"

	gormmysql "gorm.io/driver/mysql"

	"github.com/orderonce/orderonce/internal/bulk"
)

// Idle connections are dropped before the server's wait_timeout drops them.
const maxIdleTime = 4 * time.Second

func openMySQL(ctx context.Context, location string) (*DB, error) {
	configs, poolSize, err := parseMySQLURL(location)
	if err != nil {
		return nil, err
	}
	hosts, err := watchHosts(ctx, configs)
	if err != nil {
		return nil, err
	}
	sharded := hosts.current.Load().server.kind == vitess
	pool := sql.OpenDB(hosts) // which closes hosts when it is closed
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	pool.SetConnMaxIdleTime(maxIdleTime)
	handle, err := openGORM(gormmysql.New(gormmysql.Config{Conn: pool, DisableWithReturning: true}))
	if err == nil && !sharded { // vtgate would still send text to its shards
		err = handle.Use(bulk.TakesRecurring{})
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &DB{Write: handle, Read: handle, Sharded: sharded, hosts: hosts}, nil
}
