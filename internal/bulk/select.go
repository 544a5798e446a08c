package bulk

import (
	"database/sql"

	"gorm.io/gorm"
)

// Select runs a query and calls scan on each row. Like Insert, it is for the few statements
// whose rows are too many for reflection.
func Select(db *gorm.DB, query string, args []any, scan func(row *sql.Rows) error) error {
	rows, err := db.Statement.ConnPool.QueryContext(db.Statement.Context, query, args...)
	if err != nil {
		return err
	}
	return each(rows, scan)
}

// Scan is Select for a query that GORM builds.
func Scan(query *gorm.DB, scan func(row *sql.Rows) error) error {
	rows, err := query.Rows()
	if err != nil {
		return err
	}
	return each(rows, scan)
}

func each(rows *sql.Rows, scan func(row *sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
