package cmd

import (
	"cmp"
	"context"
	"errors"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/migrations"
)

const defaultDatabase = "orderonce.db"

type databaseFlag struct {
	Database string `placeholder:"FILE|URL" help:"A SQLite file (orderonce.db by default), or mysql://user:password@host:port/name?options."`
}

// open opens the database and brings its schema up to date or, without migrate, checks that it is.
func (f databaseFlag) open(ctx context.Context, migrate bool) (*database.DB, error) {
	db, err := database.Open(ctx, cmp.Or(f.Database, defaultDatabase))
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
