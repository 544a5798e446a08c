package database_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/testrig"
)

type sample struct {
	ID    int
	Text  string
	Bytes []byte
	Maybe *string
	At    time.Time
}

// insertAndCompare replaces the table's rows with that many awkward ones, and reads them back.
func insertAndCompare(t *testing.T, db *database.DB, count int) {
	t.Helper()
	require.NoError(t, db.Write.Exec("DELETE FROM samples").Error)
	rows, want := bulk.Into("samples", count, "id", "text", "bytes", "maybe", "at"), make([]sample, count)
	for i := range want {
		want[i] = sample{i + 1, fmt.Sprint(`'?\"🍵 `, i), []byte{0, 0xff, '\\', byte(i)}, nil, time.UnixMicro(1e15 + int64(i)).UTC()}
		if i%2 == 0 {
			want[i].Maybe = new("")
		}
		rows.Add(want[i].ID, want[i].Text, want[i].Bytes, want[i].Maybe, want[i].At)
	}
	affected, err := rows.Exec(db.Write.WithContext(t.Context()))
	require.NoError(t, err)
	require.Equal(t, count, affected)
	var got []sample
	require.NoError(t, db.Read.Order("id").Find(&got).Error)
	require.Equal(t, want, got)
}

func TestRecurringStatements(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		server := e.StartServer(t)
		db := open(t, server.NewDatabase(t)+"?pool=1")
		require.NoError(t, db.Write.Exec(
			"CREATE TABLE samples (id INT PRIMARY KEY, text VARCHAR(20), bytes VARBINARY(4), maybe VARCHAR(1), at DATETIME(6)) CHARSET utf8mb4").Error)
		prepared := func() int {
			var status struct{ Value int }
			require.NoError(t, db.Read.Raw("SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'").Scan(&status).Error)
			return status.Value
		}

		for _, count := range []int{1, 48} {
			insertAndCompare(t, db, count)
		}
		require.Zero(t, prepared(), "sizes that have not recurred")
		for _, count := range []int{15, 15, 17, 17, 100, 100} {
			insertAndCompare(t, db, count)
		}
		require.Zero(t, prepared(), "odd sizes that are not worth a second statement")
		for _, count := range []int{1, 1, 48, 48, 2*512 + 48, 512 + 9} {
			insertAndCompare(t, db, count)
		}
		require.Equal(t, 3, prepared(), "for 1 row, for 48 and for 512")

		eventually(t, func() bool { return prepared() == 0 }) // once they are no longer used

		require.NoError(t, server.Exec("SET GLOBAL max_prepared_stmt_count = 0"))
		insertAndCompare(t, db, 48)
		insertAndCompare(t, db, 48)
		require.NoError(t, server.Exec("SET GLOBAL max_prepared_stmt_count = 100"))
		insertAndCompare(t, db, 48)
		require.Zero(t, prepared(), "a busy connection does not keep asking a server that had no room")
	})
}
