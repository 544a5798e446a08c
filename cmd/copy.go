package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/transfer"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/migrations"
)

type copyCommand struct {
	databaseFlag
	To string `required:"" secret:"" placeholder:"URL" help:"An empty MySQL or MariaDB database, as mysql://user:password@host:port/name."`
}

func (c *copyCommand) Run(ctx context.Context, console console) error {
	if !strings.HasPrefix(c.To, "mysql://") {
		return errors.New("--to must be a URL such as mysql://user:password@host:3306/name; for another SQLite file, use `orderonce backup`")
	}
	if _, err := c.existingSQLiteFile(); err != nil {
		return err
	}
	file, err := c.open(ctx, false)
	if err != nil {
		return err
	}
	defer file.Close()
	source, err := transfer.Exclusively(ctx, file)
	if err != nil {
		return err
	}
	target, err := databaseFlag{Database: c.To}.open(ctx, true)
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	defer target.Close()
	if err := checkTarget(ctx, target); err != nil {
		return err
	}

	// Wherever this stops, at most one of the two databases will serve.
	if err := migrations.HalfCopied.Raise(ctx, target.Write); err != nil {
		return err
	}
	if err := copyTables(ctx, source, target.Write, console); err != nil {
		return fmt.Errorf("%s; %s is unchanged and can serve again, and the target must be dropped and created anew before another copy", txn.Redact(err), file.File)
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C between these two would leave both shut
	if err := migrations.Moved.Raise(ctx, source); err != nil {
		return err
	}
	if err := migrations.HalfCopied.Lower(ctx, target.Write); err != nil {
		return fmt.Errorf("every row was copied, but the target may still be shut; docs/backup.md says how to open it: %w", err)
	}
	fmt.Fprintf(console.out, "Every row was copied and compared. Start OrderOnce with the MySQL URL as --database: %s will serve no more.\n", file.File)
	return nil
}

func checkTarget(ctx context.Context, target *database.DB) error {
	if target.Sharded {
		return errors.New("the target is sharded, and its sequences would not know of the copied ids; copy to plain MySQL, and import that into Vitess")
	}
	for _, table := range migrations.Tables() {
		var rows []int
		if err := target.Read.WithContext(ctx).Raw("SELECT 1 FROM " + table + " LIMIT 1").Scan(&rows).Error; err != nil {
			return err
		}
		if len(rows) > 0 {
			return fmt.Errorf("the target already holds data, in %s, and nothing was copied; give --to an empty database", table)
		}
	}
	return nil
}

func copyTables(ctx context.Context, source, target *gorm.DB, console console) error {
	for _, table := range migrations.Tables() {
		rows, err := transfer.Table(ctx, source, target, table)
		if err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
		fmt.Fprintf(console.err, "%-18s %13s rows\n", table, humanize.Comma(rows))
	}
	return nil
}
