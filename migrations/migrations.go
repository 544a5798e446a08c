// Package migrations holds the schema, as versioned SQL for MySQL and SQLite, and applies it.
//
// MySQL cannot roll back DDL, so every statement must be safe to run again. Every table
// carries the comment "orderonce", which tells it from a shop's own table of the same name.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/pressly/goose/v3"
	goosedb "github.com/pressly/goose/v3/database"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/database"
)

//go:embed mysql/*.sql sqlite/*.sql
var files embed.FS

const versionTable = "orderonce_migrations"

// Apply brings the schema up to date. Several instances may call it at once.
func Apply(ctx context.Context, db *database.DB) error {
	if err := refuseForeignTables(ctx, db); err != nil {
		return err
	}
	if err := checkVSchema(ctx, db); err != nil {
		return err
	}
	provider, err := newProvider(db)
	if err != nil {
		return err
	}
	if db.IsSQLite() {
		unlock, err := db.LockFile(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate: %w", err)
	}
	return Check(ctx, db)
}

// Check fails unless the schema is the one that this release uses. It writes nothing.
func Check(ctx context.Context, db *database.DB) error {
	provider, err := newProvider(db)
	if err != nil {
		return err
	}
	if err := checkVSchema(ctx, db); err != nil {
		return err
	}
	sources := provider.ListSources()
	wanted := sources[len(sources)-1].Version
	var found int64
	if err := db.Read.WithContext(ctx).Raw("SELECT MAX(version_id) FROM " + versionTable).Scan(&found).Error; err != nil {
		return fmt.Errorf("the database has no OrderOnce schema; run `orderonce migrate` (%w)", err)
	}
	switch {
	case Fence(found) == Moved, Fence(found) == HalfCopied:
		return Fence(found)
	case found < wanted:
		return fmt.Errorf("the schema is at version %d and this release needs %d; run `orderonce migrate`", found, wanted)
	case found > wanted:
		return fmt.Errorf("the schema is at version %d, newer than this release's %d; upgrade orderonce", found, wanted)
	}
	return checkTwoPhaseCommit(ctx, db)
}

var createTable = regexp.MustCompile(`CREATE TABLE IF NOT EXISTS (\w+)`)

// Tables lists the tables that hold OrderOnce's data.
func Tables() []string {
	tables := []string{"api_idempotency"}
	names, _ := fs.Glob(files, "mysql/*.sql") // embedded files cannot fail to be read
	for _, name := range names {
		text, _ := files.ReadFile(name)
		for _, match := range createTable.FindAllSubmatch(text, -1) {
			tables = append(tables, string(match[1]))
		}
	}
	return tables
}

func refuseForeignTables(ctx context.Context, db *database.DB) error {
	query := "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name IN ? AND table_comment <> 'orderonce'"
	if db.IsSQLite() {
		query = "SELECT name FROM sqlite_master WHERE lower(name) IN ? AND instr(sql, '/* orderonce */') = 0"
	}
	var foreign []string
	if err := db.Read.WithContext(ctx).Raw(query, Tables()).Scan(&foreign).Error; err != nil {
		return fmt.Errorf("list the database's tables: %w", err)
	}
	if len(foreign) > 0 {
		return fmt.Errorf("the database has tables that OrderOnce did not create (%s), and nothing was changed; give OrderOnce a database of its own", strings.Join(foreign, ", "))
	}
	return nil
}

func newProvider(db *database.DB) (*goose.Provider, error) {
	pool, err := db.Write.DB()
	if err != nil {
		return nil, err
	}
	scripts, err := fs.Sub(files, db.Write.Name())
	if err != nil {
		return nil, err
	}
	createAnswers := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		statements, err := idempotency.Schema(db.Write.Name())
		for i := 0; err == nil && i < len(statements); i++ {
			_, err = tx.ExecContext(ctx, statements[i])
		}
		return err
	}}
	options := []goose.ProviderOption{
		goose.WithDisableGlobalRegistry(true),
		goose.WithGoMigrations(goose.NewGoMigration(1, createAnswers, nil)),
	}
	if db.IsSQLite() {
		return goose.NewProvider(goose.DialectSQLite3, pool, scripts, append(options, goose.WithTableName(versionTable))...)
	}
	store, err := goosedb.NewStore(goose.DialectMySQL, versionTable)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectCustom, pool, scripts,
		append(options, goose.WithStore(versionStore{store}), goose.WithSessionLocker(namedLock{}))...)
}
