package testrig_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestEachDatabaseIsFresh(t *testing.T) {
	testrig.EachEngine(t, func(t *testing.T, e testrig.Engine) {
		for range 2 {
			_, err := testrig.OpenSQL(t, e.NewDatabase(t)).Exec("CREATE TABLE notes (id INT PRIMARY KEY)")
			require.NoError(t, err)
		}
	})
}

func TestProxyDropsARequestOrItsReply(t *testing.T) {
	database := testrig.MariaDB.NewDatabase(t)
	proxy := testrig.NewProxy(t, testrig.HostOf(t, database))
	db := testrig.OpenSQL(t, proxy.Route(database))
	_, err := db.Exec("CREATE TABLE notes (id INT PRIMARY KEY)")
	require.NoError(t, err)

	for action, wantStored := range map[testrig.Action]int{testrig.DropRequest: 0, testrig.DropReply: 1} {
		seen := proxy.Once("INSERT", action)
		_, err = db.Exec("INSERT INTO notes VALUES (?)", int(action))
		require.Error(t, err)
		<-seen
		var stored int
		require.NoError(t, db.QueryRow("SELECT COUNT(*) FROM notes WHERE id = ?", int(action)).Scan(&stored))
		require.Equal(t, wantStored, stored)
	}
}
