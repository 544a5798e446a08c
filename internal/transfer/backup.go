// Package transfer takes data out of a SQLite database: into a backup, or into MySQL.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/orderonce/orderonce/internal/database"
)

// Backup writes one moment of a live database to a new file that only its owner can read.
// The file gets its name only once it is whole, checked and flushed.
func Backup(ctx context.Context, db *database.DB, path string) error {
	// SQLite would read a relative name that starts with "file:" as a URI.
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	// SQLite would replay a log that an earlier database of this name left behind.
	for _, name := range []string{path, path + "-wal"} {
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s exists, and a backup never overwrites; choose another name", name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	err = snapshot(ctx, db, partial.Name())
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return renameWithoutReplacing(partial.Name(), path)
}

// snapshot reads in one transaction, which in WAL mode holds up no writer.
func snapshot(ctx context.Context, db *database.DB, path string) error {
	conn := db.Write.WithContext(ctx) // a single connection, so an attachment lasts
	if err := conn.Exec("VACUUM INTO ?", path).Error; err != nil {
		return err
	}
	if err := conn.Exec("ATTACH ? AS backup", path).Error; err != nil {
		return err
	}
	var verdict string
	err := conn.Raw("PRAGMA backup.quick_check(1)").Scan(&verdict).Error
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("the copy is damaged: %s", verdict)
	}
	return errors.Join(err, conn.Exec("DETACH backup").Error)
}

// renameWithoutReplacing claims the name first. A hard link would do both at once, but not
// on every disk that takes backups.
func renameWithoutReplacing(from, to string) error {
	claim, err := os.OpenFile(to, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), os.Rename(from, to)); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync() // Windows cannot flush a directory
		_ = dir.Close()
	}
	return nil
}
