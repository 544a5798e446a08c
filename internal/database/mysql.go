package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	gormmysql "gorm.io/driver/mysql"
)

const defaultPoolSize = 32

// sessionSettings run on each new connection.
var sessionSettings = []string{
	"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
	// A lock is waited for briefly, a frozen client loses its locks, and no value is cut to fit.
	"SET SESSION innodb_lock_wait_timeout = 1, wait_timeout = 10, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
}

// Idle connections are dropped before the server's wait_timeout drops them.
const maxIdleTime = 4 * time.Second

func openMySQL(ctx context.Context, location string) (*DB, error) {
	config, poolSize, err := parseMySQLURL(location)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(sessionConnector{connector})
	pool.SetMaxOpenConns(poolSize)
	pool.SetMaxIdleConns(poolSize)
	pool.SetConnMaxIdleTime(maxIdleTime)
	if err := pool.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to MySQL at %s: %w", config.Addr, err), pool.Close())
	}
	handle, err := openGORM(gormmysql.New(gormmysql.Config{Conn: pool, DisableWithReturning: true}))
	return &DB{Write: handle, Read: handle}, err
}

func parseMySQLURL(location string) (config *mysql.Config, poolSize int, err error) {
	address, err := url.Parse(location)
	// The parser's own error would repeat the password.
	if err != nil || address.Hostname() == "" || len(address.Path) < 2 {
		return nil, 0, errors.New("the database URL must look like mysql://user:password@host:3306/name, with any of @ / ? # % in the password percent-encoded")
	}
	options := address.Query()
	poolSize, err = strconv.Atoi(cmp.Or(options.Get("pool"), strconv.Itoa(defaultPoolSize)))
	if err != nil || poolSize < 1 {
		return nil, 0, errors.New("the database URL's pool must be a number of connections, 1 or more")
	}
	options.Del("pool")

	host := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "3306"))
	if config, err = mysql.ParseDSN("tcp(" + host + ")/?" + options.Encode()); err != nil {
		return nil, 0, fmt.Errorf("the database URL's options: %w", err)
	}
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	config.DBName = strings.TrimPrefix(address.Path, "/")
	config.Timeout = cmp.Or(config.Timeout, 2*time.Second)
	config.Logger = &mysql.NopLogger{}

	// The service's SQL relies on these, whatever the URL says.
	config.InterpolateParams, config.ParseTime, config.Loc, config.ClientFoundRows = true, true, time.UTC, false
	return config, poolSize, config.Apply(mysql.Charset("utf8mb4", ""))
}

type sessionConnector struct{ driver.Connector }

func (c sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, setting := range sessionSettings {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, setting, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}
