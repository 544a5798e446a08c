package events_test

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestABackupUnderLoadRestoresEveryEarlierOrder(t *testing.T) {
	t.Parallel()
	database, backup := testrig.SQLite.NewDatabase(t), filepath.Join(t.TempDir(), "Monday's #1.db")
	live := serve(t, database).stocked()
	before := remember(live)

	var done atomic.Bool
	var traders sync.WaitGroup
	traders.Go(func() {
		for !done.Load() {
			tradeAtOnce(2, live)
		}
	})
	output, err := testrig.Run(t, "backup", backup, "--database", database)
	done.Store(true)
	traders.Wait()
	require.NoError(t, err, output)

	files, err := os.ReadDir(filepath.Dir(backup))
	require.NoError(t, err)
	require.Len(t, files, 1)
	if info, err := files[0].Info(); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}

	// A reader who got further than the backup is told so, even once its position is used again.
	live.trade(1)
	ids, ahead := live.page(before.cursor, 500)
	for more := ids; len(more) > 0; ids = append(ids, more...) {
		more, ahead = live.page(ahead, 500)
	}
	restored := serve(t, backup)
	before.check(restored)
	restored.must(410, "GET /admin/api/events?cursor="+ahead, "", "")
	tradeAtOnce(len(ids)/4+1, restored)
	restored.must(410, "GET /admin/api/events?cursor="+ahead, "", "")
}

func TestBackupRefuses(t *testing.T) {
	t.Parallel()
	database, dir := testrig.SQLite.NewDatabase(t), t.TempDir()
	succeeds(t, "migrate", "--database", database)
	taken, fresh := filepath.Join(dir, "taken"), filepath.Join(dir, "fresh")
	require.NoError(t, os.WriteFile(taken, []byte("last week's, and long enough to be looked at"), 0o600))

	fails(t, "never overwrites", "backup", taken, "--database", database)
	fails(t, "never overwrites", "backup", database, "--database", database)
	fails(t, "no backup was made", "backup", filepath.Join(dir, "missing", "fresh"), "--database", database)
	fails(t, "no SQLite database", "backup", fresh, "--database", filepath.Join(dir, "mistyped.db"))
	fails(t, "not a database", "backup", fresh, "--database", taken)
	fails(t, "mysqldump", "backup", fresh, "--database", "mysql://"+testrig.Loopback(testrig.FreePort())+"/shop")

	text, err := os.ReadFile(taken)
	require.NoError(t, err)
	assert.Contains(t, string(text), "last week's")
	assert.NoFileExists(t, fresh)
	assert.NoFileExists(t, filepath.Join(dir, "mistyped.db"))
}
