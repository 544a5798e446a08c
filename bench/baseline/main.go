// Command baseline serves one of the designs that OrderOnce is measured against.
// All three do the same business work, in shop.go, and differ in how they stop duplicates.
package main

import (
	"crypto/subtle"
	"database/sql"
	"errors"
	"net/http"
	"runtime/debug"
	"strconv"

	"github.com/alecthomas/kong"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// gcPercent is OrderOnce's own setting.
const gcPercent = 400

type options struct {
	Design     string `arg:"" enum:"textbook,redis,fiber"`
	Listen     string `required:""`
	DSN        string `required:""`
	APIKey     string `required:""`
	Redis      string `help:"URL of the Redis server, for the redis design."`
	StockFirst bool   `help:"Take stock before writing the order, not at the end of the transaction."`
}

// server is what the designs share.
type server struct {
	options
	db   *gorm.DB
	pool *sql.DB
}

func main() {
	var s server
	command := kong.Parse(&s.options)
	debug.SetGCPercent(gcPercent)
	command.FatalIfErrorf(s.open())
	designs := map[string]func() error{"textbook": s.serveTextbook, "redis": s.serveRedisLock, "fiber": s.serveFiber}
	command.FatalIfErrorf(designs[s.Design]())
}

func (s *server) open() (err error) {
	// On MariaDB GORM would ask for ids with RETURNING, at the cost of a result set for each insert.
	dialect := mysql.New(mysql.Config{DSN: s.DSN, DisableWithReturning: true})
	s.db, err = gorm.Open(dialect, &gorm.Config{SkipDefaultTransaction: true, Logger: logger.Discard})
	if err != nil {
		return err
	}
	for _, table := range schema {
		if err := s.db.Exec(table).Error; err != nil {
			return err
		}
	}
	s.pool, err = s.db.DB()
	return err
}

// resizePool lets the benchmark try pool sizes without a restart.
func (s *server) resizePool(text string) error {
	size, err := strconv.Atoi(text)
	if err != nil {
		return err
	}
	s.pool.SetMaxOpenConns(size)
	s.pool.SetMaxIdleConns(size)
	return nil
}

func (s *server) authenticate(authorization string) error {
	if subtle.ConstantTimeCompare([]byte(authorization), []byte("Bearer "+s.APIKey)) != 1 {
		return refusal{http.StatusUnauthorized, "unauthorized"}
	}
	return nil
}

// refusal is an error that is the caller's doing.
type refusal struct {
	status int
	code   string
}

func (r refusal) Error() string { return r.code }

// problem is the status and body that answer an error.
func problem(err error) (status int, body map[string]string) {
	status = http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	return status, map[string]string{"code": err.Error()}
}
