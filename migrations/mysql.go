package migrations

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-sql-driver/mysql"
	goosedb "github.com/pressly/goose/v3/database"
)

// versionStore is goose's table of versions, made in a way that can be resumed. goose's own way
// does not find the table on Vitess, nor recover from a crash between the table and its first row.
type versionStore struct{ goosedb.Store }

// TableExists takes any error for a no. If it was some other error, goose is about to meet it too.
func (versionStore) TableExists(ctx context.Context, db goosedb.DBTxConn) (bool, error) {
	var versions int
	err := db.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+versionTable).Scan(&versions)
	return err == nil && versions > 0, nil
}

func (s versionStore) CreateVersionTable(ctx context.Context, db goosedb.DBTxConn) error {
	const tableExists = 1050
	if err := s.Store.CreateVersionTable(ctx, db); !errors.Is(err, &mysql.MySQLError{Number: tableExists}) {
		return err
	}
	return nil
}

// namedLock ends with its connection, so an instance that dies while migrating blocks no other.
type namedLock struct{}

func (namedLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	var locked bool
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK('"+versionTable+"', 600)").Scan(&locked); err != nil || locked {
		return err
	}
	return errors.New("another instance has been migrating for ten minutes")
}

func (namedLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, "SELECT RELEASE_LOCK('"+versionTable+"')")
	return err
}
