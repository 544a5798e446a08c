//go:build unix

package client

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const pendingSuffix = ".order"

// DirStore is a [Store] that keeps each order in a file of its own. A file
// appears whole or not at all, and is flushed to disk before Save returns. It
// needs an atomic rename, so it exists on Unix systems only, Android and iOS
// among them.
type DirStore struct{ dir string }

// OpenDirStore returns the store in dir, which it creates if need be.
func OpenDirStore(dir string) (*DirStore, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("client: opening the store: %w", err)
	}
	return &DirStore{dir: dir}, nil
}

// Save implements [Store].
func (s *DirStore) Save(_ context.Context, pending Pending) error {
	data, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(s.path(pending.Key), data, 0o600, renameio.WithTempDir(s.dir)); err != nil {
		return err
	}
	// The new name survives a power cut only once the directory is flushed too.
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Load implements [Store].
func (s *DirStore) Load(_ context.Context, key string) (*Pending, error) {
	return readPending(s.path(key))
}

// List implements [Store]. A damaged file is an error that names it: skipping
// it would lose an order in silence.
func (s *DirStore) List(context.Context) ([]Pending, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	var orders []Pending
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != pendingSuffix {
			continue
		}
		pending, err := readPending(filepath.Join(s.dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if pending != nil {
			orders = append(orders, *pending)
		}
	}
	return orders, nil
}

// Delete implements [Store]. It does not flush: an order that a power cut
// brings back is only settled again.
func (s *DirStore) Delete(_ context.Context, key string) error {
	if err := os.Remove(s.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// path names files in hex because tokens differ by case, and some file systems do not.
func (s *DirStore) path(key string) string {
	return filepath.Join(s.dir, hex.EncodeToString([]byte(key))+pendingSuffix)
}

func readPending(path string) (*Pending, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var pending Pending
	if err := json.Unmarshal(data, &pending); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return &pending, nil
}
