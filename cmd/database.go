package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/migrations"
)

const defaultDatabase = "orderonce.db"

type databaseFlag struct {
	Database string `secret:"" placeholder:"FILE|URL" help:"A SQLite file (orderonce.db by default), or mysql://user:password@host:port/name?options."`
}

// open opens the database and brings its schema up to date or, without migrate, checks that it is.
// Only a command that migrates may create a SQLite file.
func (f databaseFlag) open(ctx context.Context, migrate bool) (*database.DB, error) {
	location := cmp.Or(f.Database, defaultDatabase)
	if _, err := os.Stat(location); !migrate && os.IsNotExist(err) && database.IsFile(location) {
		return nil, fmt.Errorf("there is no database at %s; name yours with --database, or create it with `orderonce migrate`", location)
	}
	db, err := database.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	prepare := migrations.Check
	if migrate {
		prepare = migrations.Apply
	}
	if err := prepare(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}
