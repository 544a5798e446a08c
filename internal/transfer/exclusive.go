package transfer

import (
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/txn"
)

// Exclusively locks every other process out of a SQLite database until it is closed, and
// returns the one handle that can still use it. In WAL mode even an idle connection holds a
// shared lock, so this fails while any instance is running on the file.
func Exclusively(ctx context.Context, db *database.DB) (*gorm.DB, error) {
	readers, err := db.Read.DB()
	if err != nil {
		return nil, err
	}
	if err := readers.Close(); err != nil {
		return nil, err
	}
	err = db.Write.WithContext(ctx).Exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").Error
	if errors.Is(txn.Blame(err), txn.ErrBusy) {
		return nil, fmt.Errorf("another process has %s open; stop every instance first, so that no order is left behind", db.File)
	}
	return db.Write, err
}
