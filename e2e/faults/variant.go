//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Edit puts code at the start of one of the product's functions.
type Edit struct {
	Package  string // a directory of the repository
	Function string
	Code     string
}

// BuildVariant builds the product with edits, and returns its path. The edits go through
// go build -overlay, so the source stays as it is and the product needs no switches for tests.
// Their code may call planted(name), which is true if PLANTED_BUG holds that name.
func BuildVariant(t *testing.T, edits ...Edit) string {
	t.Helper()
	root, err := testrig.Root()
	require.NoError(t, err)
	sources := map[string][]byte{}
	for _, edit := range edits {
		edit.apply(t, filepath.Join(root, edit.Package), sources)
	}

	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		require.NoError(t, os.WriteFile(replace[path], source, 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	binary, err := testrig.Build(dir, "-overlay", filepath.Join(dir, "overlay.json"))
	require.NoError(t, err)
	return binary
}

func (e Edit) apply(t *testing.T, dir string, sources map[string][]byte) {
	sources[filepath.Join(dir, "planted.go")] = fmt.Appendf(nil,
		"package %s\nimport \"os\"\nfunc planted(bug string) bool { return os.Getenv(\"PLANTED_BUG\") == bug }\n", filepath.Base(dir))
	opening := regexp.MustCompile(`(?m)^func (\([^)]*\) )?` + e.Function + `\(.*? \{`)
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	for _, path := range paths {
		source := sources[path]
		if source == nil {
			source, err = os.ReadFile(path)
			require.NoError(t, err)
		}
		if opening.Match(source) {
			sources[path] = opening.ReplaceAll(source, []byte("$0 "+e.Code+";"))
			return
		}
	}
	t.Fatalf("%s no longer has a function %s; update the edit that names it", e.Package, e.Function)
}

// BuildWithClockAhead builds a product whose clock is ClockSkew ahead. Go reads the time without
// the C library, so no preloaded library can shift it.
func BuildWithClockAhead(t *testing.T) string {
	t.Helper()
	return BuildVariant(t, Edit{"service", "New", fmt.Sprintf("config.Now = func() time.Time { return time.Now().Add(%d) }", ClockSkew)})
}
