package service

import (
	"math/rand/v2"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
)

// rowsPerQuery is more than any one order has lines, and less than the 10,000 rows that Vitess returns.
const rowsPerQuery = 8000

var forUpdate = clause.Locking{Strength: clause.LockingStrengthUpdate}

// byIndex starts a query that must use an index. Left to itself MySQL may scan, and a
// locking scan waits for every other transaction's rows.
func byIndex(db *gorm.DB, table, index string) *gorm.DB {
	if bulk.IsSQLite(db) {
		return db.Table(table)
	}
	return db.Table(table + " FORCE INDEX (" + index + ")")
}

// unindexed keeps SQLite, which takes no index hints from byIndex, off a column's index.
func unindexed(column string) string { return "+" + column }

// deleteByKey is a DELETE of a list of primary keys that does not scan, however small the
// table. The first comment holds MariaDB to the key, and the second MySQL.
func deleteByKey(table, key string) string {
	return "/*M! SET STATEMENT sql_safe_updates = 1 FOR */ DELETE /*+ INDEX(" + table + " PRIMARY) */ FROM " + table + " WHERE " + key + " IN ?"
}

// changeExactly has the transaction repeated unless the statement changes that many rows.
func changeExactly(tx *gorm.DB, rows int, statement string, args ...any) error {
	result := tx.Exec(statement, args...)
	if result.Error == nil && result.RowsAffected != int64(rows) {
		return txn.ErrStale
	}
	return result.Error
}

// newClaimID marks rows as one writer's own.
func newClaimID() int64 { return rand.Int64() }
