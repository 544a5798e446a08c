// Package bulk builds the statements that touch many rows at once, in the dialects of
// MySQL and SQLite.
package bulk

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"

	"gorm.io/gorm"
)

// One statement stays well inside SQLite's 32,766 variables and MariaDB's 16 MiB packet.
const (
	maxStatementValues = 16_000
	maxStatementBytes  = 1 << 20
)

// Insert is a multi-row INSERT. It takes plain values because GORM's reflection over
// structs would cost more than the database's own work.
type Insert struct {
	head    string
	columns []string
	tail    string
	values  []driver.Value
	singly  bool
}

// Into starts an insert with room for the given number of rows.
func Into(table string, rows int, columns ...string) *Insert {
	return &Insert{
		head:    "INSERT INTO " + table + " (" + strings.Join(columns, ",") + ") VALUES ",
		columns: columns,
		values:  make([]driver.Value, 0, rows*len(columns)),
	}
}

// Add appends a row. Rows that others may also insert must come sorted by key, or the
// two deadlock.
func (in *Insert) Add(values ...any) {
	for _, value := range values {
		in.values = append(in.values, value)
	}
}

// Len is the number of rows added.
func (in *Insert) Len() int { return len(in.values) / len(in.columns) }

// Singly sends each row in a statement of its own, if on. Shards work on one statement
// in parallel, so only then do they take locks in the order of the rows.
func (in *Insert) Singly(on bool) *Insert {
	in.singly = on
	return in
}

// OnConflict says, in each dialect, what to do with a row whose key is taken.
func (in *Insert) OnConflict(tx *gorm.DB, mysql, sqlite string) *Insert {
	if IsSQLite(tx) {
		in.tail = " ON CONFLICT " + sqlite
	} else {
		in.tail = " ON DUPLICATE KEY UPDATE " + mysql
	}
	return in
}

// OrLock locks a row whose key is taken and leaves it as it is, so that Exec counts the new
// rows alone. The last column must not be a key.
func (in *Insert) OrLock(tx *gorm.DB) *Insert {
	last := in.columns[len(in.columns)-1]
	return in.OnConflict(tx, last+"="+last, "DO NOTHING")
}

// OrReplace overwrites the given columns of a row whose key is taken.
func (in *Insert) OrReplace(tx *gorm.DB, columns ...string) *Insert {
	var mysql, sqlite []string
	for _, column := range columns {
		mysql, sqlite = append(mysql, column+"=VALUES("+column+")"), append(sqlite, column+"=excluded."+column)
	}
	return in.OnConflict(tx, strings.Join(mysql, ","), "DO UPDATE SET "+strings.Join(sqlite, ","))
}

// Exec sends the rows, if there are any, and returns the database's count of affected rows.
func (in *Insert) Exec(tx *gorm.DB) (affected int, err error) {
	for rest := in.values; len(rest) > 0; {
		rows := in.rowsThatFit(rest)
		recurring := recurringRows(tx, rows, len(in.columns))
		size := cmp.Or(recurring, rows) * len(in.columns)
		result, err := in.send(tx, rest[:size], recurring > 0)
		if err != nil {
			return 0, err
		}
		count, err := result.RowsAffected()
		if err != nil {
			return 0, err
		}
		affected += int(count)
		rest = rest[size:]
	}
	return affected, nil
}

func (in *Insert) send(tx *gorm.DB, values []driver.Value, recurs bool) (sql.Result, error) {
	ctx, conn, row := tx.Statement.Context, tx.Statement.ConnPool, List(len(in.columns))
	statement := in.head + strings.Repeat(row+",", len(values)/len(in.columns)-1) + row + in.tail
	if recurs {
		if result, err := conn.ExecContext(ctx, statement, Recurring(values)); !errors.Is(err, ErrNotPrepared) {
			return result, err
		}
	}
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return conn.ExecContext(ctx, statement, args...)
}

func (in *Insert) rowsThatFit(values []driver.Value) int {
	if in.singly {
		return 1
	}
	size := 0
	for i, value := range values {
		switch value := value.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
		if size > maxStatementBytes || i == maxStatementValues {
			return max(1, i/len(in.columns))
		}
	}
	return len(values) / len(in.columns)
}

// List returns n placeholders in brackets.
func List(n int) string { return "(" + strings.Repeat("?,", n-1) + "?)" }

// IsSQLite tells the two dialects apart.
func IsSQLite(db *gorm.DB) bool { return db.Name() == "sqlite" }
