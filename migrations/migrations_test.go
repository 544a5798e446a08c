package migrations_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/migrations"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func open(t *testing.T, location string) *database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), location)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func TestInstancesMigrateAtOnce(t *testing.T) {
	testrig.EachEngine(t, func(t *testing.T, e testrig.Engine) {
		location := e.NewDatabase(t)
		db := open(t, location)
		require.ErrorContains(t, migrations.Check(t.Context(), db), "run `orderonce migrate`")

		var instances errgroup.Group
		for range 6 {
			own := open(t, location)
			instances.Go(func() error { return migrations.Apply(t.Context(), own) })
		}
		require.NoError(t, instances.Wait())

		var repeats int
		require.NoError(t, db.Read.Raw("SELECT COUNT(*) - COUNT(DISTINCT version_id) FROM orderonce_migrations WHERE version_id > 0").Scan(&repeats).Error)
		assert.Zero(t, repeats)
		for _, table := range migrations.Tables() {
			assert.NoError(t, db.Read.Exec("SELECT COUNT(*) FROM "+table).Error)
		}
	})
}

func TestOneConnectionIsEnough(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		require.NoError(t, migrations.Apply(t.Context(), open(t, e.NewDatabase(t)+"?pool=1")))
	})
}

// MySQL cannot roll back DDL, so a crash can leave a migration applied and not recorded.
func TestUnrecordedMigrationsRunAgain(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		db := open(t, e.NewDatabase(t))
		require.NoError(t, migrations.Apply(t.Context(), db))
		require.NoError(t, db.Write.Exec("DELETE FROM orderonce_migrations WHERE version_id > 0").Error)
		require.ErrorContains(t, migrations.Check(t.Context(), db), "run `orderonce migrate`")
		require.NoError(t, migrations.Apply(t.Context(), db))

		// A crash can also come between the making of the version table and its first row.
		require.NoError(t, db.Write.Exec("DELETE FROM orderonce_migrations").Error)
		require.NoError(t, migrations.Apply(t.Context(), db))
	})
}

func TestForeignTableIsLeftAlone(t *testing.T) {
	testrig.EachEngine(t, func(t *testing.T, e testrig.Engine) {
		db := open(t, e.NewDatabase(t))
		require.NoError(t, db.Write.Exec("CREATE TABLE orders (theirs INT)").Error)
		require.ErrorContains(t, migrations.Apply(t.Context(), db), "did not create (orders)")
		assert.NoError(t, db.Read.Exec("SELECT theirs FROM orders").Error)
		assert.Error(t, db.Read.Exec("SELECT * FROM products").Error, "nothing may be created")
	})
}

func TestNewerSchemaIsRefused(t *testing.T) {
	testrig.EachEngine(t, func(t *testing.T, e testrig.Engine) {
		db := open(t, e.NewDatabase(t))
		require.NoError(t, migrations.Apply(t.Context(), db))
		require.NoError(t, db.Write.Exec("INSERT INTO orderonce_migrations (version_id, is_applied) VALUES (5000, TRUE)").Error)
		assert.ErrorContains(t, migrations.Apply(t.Context(), db), "upgrade orderonce")
		assert.ErrorContains(t, migrations.Check(t.Context(), db), "upgrade orderonce")
	})
}

// On Vitess a unique index holds only if it has the shard column in it, or its column comes from a sequence.
func TestVSchemaCoversEveryTableAndUniqueIndex(t *testing.T) {
	var vschema struct {
		Tables map[string]struct {
			Vindexes      []struct{ Column string } `json:"column_vindexes"`
			AutoIncrement struct{ Column string }   `json:"auto_increment"`
		}
	}
	text, err := os.ReadFile("../deploy/vitess/vschema.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &vschema))
	require.ElementsMatch(t, append(migrations.Tables(), "orderonce_migrations"), slices.Collect(maps.Keys(vschema.Tables)),
		"deploy/vitess/vschema.json must name every table")

	db := open(t, testrig.MariaDB.NewDatabase(t))
	require.NoError(t, migrations.Apply(t.Context(), db))
	var indexes []struct{ TableName, Columns string }
	require.NoError(t, db.Read.Raw(`SELECT table_name, GROUP_CONCAT(column_name) AS columns FROM information_schema.statistics
		WHERE table_schema = DATABASE() AND NOT non_unique AND table_name IN ? GROUP BY table_name, index_name`, migrations.Tables()).Scan(&indexes).Error)
	require.GreaterOrEqual(t, len(indexes), len(migrations.Tables()))
	for _, index := range indexes {
		if table := vschema.Tables[index.TableName]; index.Columns != table.AutoIncrement.Column {
			assert.Contains(t, strings.Split(index.Columns, ","), table.Vindexes[0].Column, index.TableName)
		}
	}
}
