package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/libtnb/sqlite"
	"gorm.io/gorm"
)

const (
	sqliteOptions = "_time_format=sqlite&_timezone=UTC&_busy_timeout=1000"
	// FULL flushes every commit. secure_delete makes erasure reach the disk. The cache is in KiB, and
	// the driver takes about twice that, outside Go's heap.
	sqliteWriterOptions = "&_txlock=immediate&_journal_mode=WAL&_synchronous=FULL&_pragma=secure_delete(1)&_pragma=cache_size(-10000)" +
		// A batch touches hundreds of pages. By default each statement would copy them to a temporary
		// file, and every other commit would be followed by a checkpoint.
		"&_pragma=temp_store(MEMORY)&_pragma=wal_autocheckpoint(8000)"
	sqliteReaderOptions = "&_query_only=1"
	sqliteReaders       = 4
)

func openSQLite(ctx context.Context, path string) (_ *DB, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("open the SQLite database %s: %w", path, err)
		}
	}()
	if _, err := os.Stat(filepath.Dir(path)); os.IsNotExist(err) {
		return nil, errors.New("its folder does not exist; create it")
	}
	if found, err := os.Stat(path); err == nil && found.IsDir() {
		return nil, errors.New("it is a folder; name a file inside it")
	}
	db := &DB{File: path}
	// SQLite does not wait for another process that is switching a new file to WAL.
	unlock, err := db.LockFile(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := createPrivately(path); err != nil {
		return nil, err
	}

	uri := "file:" + url.PathEscape(path) + "?" + sqliteOptions
	if db.Write, err = openSQLitePool(uri+sqliteWriterOptions, 1); err != nil {
		return nil, err
	}
	db.Read, err = openSQLitePool(uri+sqliteReaderOptions, sqliteReaders)
	return db, err
}

// createPrivately keeps orders from the machine's other users. SQLite gives its side files
// the same mode.
func createPrivately(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	switch {
	case err == nil:
		return file.Close()
	case os.IsExist(err):
		return nil
	}
	return err
}

func openSQLitePool(uri string, size int) (*gorm.DB, error) {
	pool, err := sql.Open(sqlite.DriverName, uri)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return openGORM(sqlite.New(sqlite.Config{Conn: pool}))
}

// EmptyLog rids SQLite's log of the earlier versions of pages, unless a reader holds them for over a second.
func (db *DB) EmptyLog(ctx context.Context) error {
	if !db.IsSQLite() {
		return nil
	}
	return db.Write.WithContext(ctx).Exec("PRAGMA wal_checkpoint(TRUNCATE)").Error
}

// LockFile keeps other processes from setting up the same SQLite database until unlock is called.
func (db *DB) LockFile(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(db.File + "-lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
