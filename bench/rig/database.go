package rig

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
)

// Database is one contestant's database.
type Database struct {
	*sql.DB
	URL string // as OrderOnce's --database takes it
	DSN string // as the driver takes it

	driver string
	remove func() error
}

func open(driver, url, dsn string, remove func() error) (*Database, error) {
	db, err := sql.Open(driver, dsn)
	return &Database{DB: db, URL: url, DSN: dsn, driver: driver, remove: remove}, err
}

// Drop removes the database, so that its dirty pages are no burden to the next contestant.
func (d *Database) Drop() error {
	return errors.Join(d.Close(), d.remove())
}

// Count runs a query that gives one number.
func (d *Database) Count(query string, args ...any) (n int, err error) {
	err = d.QueryRow(query, args...).Scan(&n)
	return n, err
}

// Row runs a query and returns its first row, by column.
func (d *Database) Row(query string, args ...any) (map[string]any, error) {
	rows, err := d.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	if err != nil || !rows.Next() {
		return nil, cmp.Or(err, rows.Err(), sql.ErrNoRows)
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	err = rows.Scan(targets...)
	row := map[string]any{}
	for i, column := range columns {
		row[column] = values[i]
	}
	return row, err
}

// Settle finishes what a bulk load of a table leaves undone, so that it does not fall into a measurement:
// the planner's statistics, and the writing of dirty pages.
func (d *Database) Settle(table string) error {
	statements := []string{"ANALYZE TABLE " + table, "FLUSH TABLES " + table + " FOR EXPORT", "UNLOCK TABLES"}
	if d.driver == "sqlite" {
		statements = []string{"PRAGMA wal_checkpoint(TRUNCATE)"} // SQLite gathers no statistics by itself
	}
	ctx := context.Background()
	conn, err := d.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for _, statement := range statements {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
