// Package database opens SQLite or MySQL with the settings that the guarantees rest on.
package database

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"
)

// DB is an open database.
type DB struct {
	// Write is for transactions. Code that holds one must not use Write or Read again, or a
	// full pool would deadlock.
	Write *gorm.DB
	// Read is for queries outside a transaction. It sees every commit that has returned.
	Read *gorm.DB

	// File is the path of a SQLite database, and empty for MySQL.
	File string
	// Sharded says that a commit is atomic but not isolated across shards, and that
	// deadlocks between shards go undetected.
	Sharded bool

	hosts *hosts // nil for SQLite
}

// Open opens a mysql:// URL, or else a SQLite file, which it creates if need be.
func Open(ctx context.Context, location string) (*DB, error) {
	switch {
	case strings.HasPrefix(location, "mysql://"):
		return openMySQL(ctx, location)
	case IsFile(location):
		return openSQLite(ctx, location)
	default: // the location may hold a password, so it is not repeated
		return nil, errors.New("the database must be the path of a SQLite file, or a URL such as mysql://user:password@host:3306/name")
	}
}

// address matches what begins like host:port, user@host or scheme:. A file with such a name can be given as ./name.
var address = regexp.MustCompile(`^[^/\\]*[:@]`)

// IsFile reports whether Open takes the location for the path of a SQLite file.
func IsFile(location string) bool {
	return location != "" && !address.MatchString(location[len(filepath.VolumeName(location)):])
}

// IsSQLite reports whether the database has one writer and no row locks.
func (db *DB) IsSQLite() bool { return db.File != "" }

// Down reports, without waiting, whether the database is known to be out of reach.
func (db *DB) Down() bool { return db.hosts != nil && db.hosts.current.Load() == nil }

// Ping checks that the database answers.
func (db *DB) Ping(ctx context.Context) error {
	if db.Sharded {
		return db.pingShards(ctx)
	}
	return db.Read.WithContext(ctx).Exec("SELECT 1").Error
}

// Close closes every connection.
func (db *DB) Close() error {
	var errs []error
	// The writer goes last, so that it can fold SQLite's log into the file.
	for _, handle := range []*gorm.DB{db.Read, db.Write} {
		pool, err := handle.DB()
		if err == nil {
			err = pool.Close()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func openGORM(dialector gorm.Dialector) (*gorm.DB, error) {
	// GORM's log would hold customers' data.
	return gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true, DisableAutomaticPing: true})
}
