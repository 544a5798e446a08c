//go:build linux

package faults

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestOutageIsRefusedAndHeals(t *testing.T) {
	t.Parallel() // it waits for a probe's timeout
	server := testrig.MariaDB.StartServer(t)
	base := testrig.Serve(t, server.NewDatabase(t)).URL
	PutProduct(t, base, "tea", teaStock)

	for name, outage := range map[string]struct{ begin, end func() }{
		"killed": {server.Kill, server.Start},
		"frozen": {func() { freeze(t, server.Process) }, func() { server.Signal(syscall.SIGCONT) }},
	} {
		before, during := newOrder(), newOrder()
		first := before.Expect(t, base, http.StatusCreated)
		outage.begin()
		// These begin before the outage is known. A frozen database would keep them for ever.
		requests := []Request{during, before, Get(before.Customer, "/orders"), Get(before.Customer, "/order-tokens"), Void("ada", newOrder().Key)}
		for _, answer := range Together(len(requests), func(i int) Answer { return requests[i].Send(t.Context(), base) }) {
			require.Equal(t, "503 unavailable", answer.kind(), name)
			require.NotEmpty(t, answer.Header.Get("Retry-After"))
		}
		Get("", "/readyz").Expect(t, base, http.StatusServiceUnavailable)
		Get("", "/healthz").Expect(t, base, http.StatusOK)

		outage.end()
		require.Eventually(t, func() bool { return Get("", "/readyz").Send(t.Context(), base).Status == http.StatusOK }, Patience, 10*time.Millisecond)
		assert.Equal(t, first.Body, before.Expect(t, base, http.StatusCreated).Body)
		assert.Equal(t, "201", during.Send(t.Context(), base).kind())
	}
}

// The instance gets a small file system of its own, in a mount namespace that ends with it.
func TestFullDisk(t *testing.T) {
	disk := t.TempDir()
	unshare := []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"`, disk}
	if exec.Command(testrig.Program(t, "unshare"), append(unshare, "true")...).Run() != nil {
		testrig.Missing(t, "user namespaces")
	}
	instance := testrig.NewInstance(t, filepath.Join(disk, "orderonce.db"))
	instance.Path, instance.Args = testrig.Program(t, "unshare"), slices.Concat(unshare, []string{instance.Path}, instance.Args)
	instance.AuditDatabase = ""
	instance.Start()
	seenFromOutside := filepath.Join("/proc", strconv.Itoa(instance.PID()), "root", disk)
	PutProduct(t, instance.URL, "tea", teaStock)

	filler := filepath.Join(seenFromOutside, "filler")
	require.NoError(t, os.WriteFile(filler, bytes.Repeat([]byte{1}, 15<<20), 0o600))
	var requests []Request
	for answer := (Answer{}); answer.Status != http.StatusServiceUnavailable; {
		require.Less(t, len(requests), 1000, "the disk never filled")
		requests = append(requests, newOrder())
		answer = requests[len(requests)-1].Send(t.Context(), instance.URL)
		require.Contains(t, []string{"201", "503 unavailable"}, answer.kind())
	}
	require.Contains(t, instance.Log(), "disk is full")
	assert.Equal(t, "201 replayed", requests[0].Send(t.Context(), instance.URL).kind(), "a replay needs no room")

	require.NoError(t, os.Remove(filler))
	answers := Together(len(requests), func(i int) Answer { return requests[i].Send(t.Context(), instance.URL) })
	assert.Equal(t, map[string]int{"201": 1, "201 replayed": len(requests) - 1}, Tally(answers))

	// What a crash would leave now must be whole.
	freeze(t, instance.Process)
	saved := t.TempDir()
	require.NoError(t, os.CopyFS(saved, os.DirFS(seenFromOutside)))
	database := filepath.Join(saved, "orderonce.db")
	instance.AuditDatabase = database
	(&shop{t: t, db: testrig.OpenSQL(t, database)}).requireOrders(len(requests))
}
