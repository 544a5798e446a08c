//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// The test binary doubles as the phone, which saves building it.
const playPhone = "PLAY_PHONE"

func TestMain(m *testing.M) {
	if os.Getenv(playPhone) != "" {
		main()
		return
	}
	testrig.Main(m)
}

func TestKilledPhoneDrainsItsQueueOnce(t *testing.T) {
	database := testrig.SQLite.NewDatabase(t)
	service := testrig.Serve(t, database)
	db := testrig.OpenSQL(t, database)
	_, err := db.ExecContext(t.Context(), "INSERT INTO products (sku, name, price, currency) VALUES ('MUG', 'Mug', 250, 'USD')")
	require.NoError(t, err)

	radio := testrig.NewProxy(t, service.Addr)
	self, err := os.Executable()
	require.NoError(t, err)
	env := append(os.Environ(), playPhone+"=1", "PHONE_JWT="+testrig.JWT("ada"))
	flags := []string{"--url", "http://" + radio.Addr, "--dir", filepath.Join(t.TempDir(), "queue"), "--customer", "ada"}
	run := func(args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), self, append(args, flags...)...)
		command.Env = env
		output, err := command.CombinedOutput()
		return strings.TrimSpace(string(output)), err
	}
	must := func(args ...string) string {
		output, err := run(args...)
		require.NoError(t, err, output)
		return output
	}

	// Every basket is the same, with --again, so that nothing but the keys prevents a duplicate.
	radio.Down()
	keys := make([]string, 9)
	for i := range keys {
		keys[i] = strings.TrimPrefix(must("order", "MUG=1", "--again"), "queued ")
	}
	keys, regretted := keys[:8], keys[8]
	output, err := run("void", regretted, "--retry-for", "50ms")
	require.Error(t, err)
	require.Contains(t, output, "not yet settled")
	radio.Up()

	// The phone is killed at each order in turn: before the service has it, while it works, and after it has answered.
	var shown strings.Builder
	actions := []testrig.Action{testrig.DropRequest, testrig.CutInFlight, testrig.DropReply}
	for i, key := range keys[:6] {
		action, reached := actions[i%len(actions)], make(chan struct{})
		signal := sync.OnceFunc(func() { close(reached) })
		radio.Intercept(func(request []byte) testrig.Action {
			if !strings.Contains(string(request), key) {
				return testrig.Forward
			}
			signal()
			return action
		})
		phone := testrig.StartProcess(t, &testrig.Process{Path: self, Args: append([]string{"sync"}, flags...), Env: env})
		select {
		case <-reached:
		case <-time.After(time.Minute):
			t.Fatalf("order %d was never sent:\n%s", i, phone.Log())
		}
		if action == testrig.DropReply {
			require.Eventually(t, func() bool { return len(placed(t, db)) == i+1 }, time.Minute, 5*time.Millisecond)
		}
		phone.Kill()
		shown.WriteString(phone.Log())
	}
	radio.Intercept(nil)
	shown.WriteString(must("sync"))

	require.Equal(t, keys, placed(t, db))
	for _, key := range keys {
		require.Contains(t, shown.String(), fmt.Sprintln("placed", key))
	}
	require.Contains(t, shown.String(), "refused "+regretted+" key_voided")
	require.Empty(t, must("pending"))
	require.Empty(t, must("sync"))
}

func placed(t *testing.T, db *sql.DB) []string {
	var numbers string
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT COALESCE(GROUP_CONCAT(order_no, ' ' ORDER BY id), '') FROM orders").Scan(&numbers))
	return strings.Fields(numbers)
}
