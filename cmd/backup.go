package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/transfer"
)

type backupCommand struct {
	File string `arg:"" help:"The file to write. It must not exist."`
	databaseFlag
}

// Run takes the schema as it finds it, so that a new release can back up before it migrates.
func (c *backupCommand) Run(ctx context.Context, console console) error {
	path, err := c.existingSQLiteFile()
	if err != nil {
		return err
	}
	db, err := database.Open(ctx, path)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := transfer.Backup(ctx, db, c.File); err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	fmt.Fprintf(console.out, "Backed up %s to %s.\n", path, c.File)
	return nil
}

// existingSQLiteFile keeps a mistyped name from being opened as a new, empty database.
func (f databaseFlag) existingSQLiteFile() (string, error) {
	path := cmp.Or(f.Database, defaultDatabase)
	if strings.Contains(path, "://") {
		return "", errors.New("--database must be a SQLite file for this command; MySQL has its own tools, such as mysqldump --single-transaction")
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return "", errors.New("there is no SQLite database at that path; name it with --database")
	}
	return path, nil
}
