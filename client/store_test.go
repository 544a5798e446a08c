//go:build unix

package client_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/client"
)

func TestStores(t *testing.T) {
	onDisk, err := client.OpenDirStore(filepath.Join(t.TempDir(), "new", "dir"))
	require.NoError(t, err)
	for name, store := range map[string]client.Store{"memory": new(client.MemoryStore), "directory": onDisk} {
		t.Run(name, func(t *testing.T) {
			body, err := json.Marshal(client.Request{Metadata: json.RawMessage(`{ "gift": "<é&>", "n": 9007199254740993 }`)})
			require.NoError(t, err)
			lower := client.Pending{Key: "a", CustomerID: "ada", Request: body, QueuedAt: time.Unix(1, 2).UTC()}
			upper := client.Pending{Key: "A", Voiding: true}
			for _, pending := range []client.Pending{{Key: "a"}, lower, upper} {
				require.NoError(t, store.Save(t.Context(), pending))
			}
			all, err := store.List(t.Context())
			require.NoError(t, err)
			require.ElementsMatch(t, []client.Pending{lower, upper}, all)

			for range 2 {
				require.NoError(t, store.Delete(t.Context(), "A"))
			}
			for key, want := range map[string]*client.Pending{"a": &lower, "A": nil} {
				got, err := store.Load(t.Context(), key)
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		})
	}
}

func TestDirStoreSkipsAnUnfinishedWriteButReportsDamage(t *testing.T) {
	dir := t.TempDir()
	store, err := client.OpenDirStore(dir)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".61.order12345"), []byte(`{"key":`), 0o600))
	all, err := store.List(t.Context())
	require.NoError(t, err)
	require.Empty(t, all)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "61.order"), []byte(`{"key":`), 0o600))
	_, err = store.List(t.Context())
	require.ErrorContains(t, err, "61.order is damaged")
}
