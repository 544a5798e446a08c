package migrations

import (
	"context"

	"gorm.io/gorm"
)

// Fence keeps every command off a database that must take no orders. It is stored as a
// schema version beyond all real ones, which is the first thing that any release looks at.
type Fence int64

// The two ends of a copy.
const (
	Moved      Fence = 999_001
	HalfCopied Fence = 999_002
)

func (f Fence) Error() string {
	if f == Moved {
		return "this database was moved to MySQL by `orderonce copy`, and an order placed here could be placed again there; set --database to the MySQL URL"
	}
	return "this database is the target of an `orderonce copy` that has not finished, so it lacks orders; if that copy has stopped, drop the database, create it anew and copy again"
}

// Raise makes Apply and Check fail with the fence as their error.
func (f Fence) Raise(ctx context.Context, db *gorm.DB) error {
	return db.WithContext(ctx).Exec("INSERT INTO "+versionTable+" (version_id, is_applied) VALUES (?, TRUE)", int64(f)).Error
}

// Lower undoes Raise.
func (f Fence) Lower(ctx context.Context, db *gorm.DB) error {
	return db.WithContext(ctx).Exec("DELETE FROM "+versionTable+" WHERE version_id = ?", int64(f)).Error
}
