//go:build linux

package ship

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

const (
	module = "github.com/orderonce/orderonce"
	tag    = "v0.0.1-test"
)

// shell runs a script in dir, with further variables, and returns what it printed.
func shell(t *testing.T, dir, script string, environment ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = dir, append(os.Environ(), environment...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return string(output)
}

// taggedCopy makes a repository of the files as they are now, committed or not, with a tag.
func taggedCopy(t *testing.T) string {
	testrig.Program(t, "git")
	repository := t.TempDir()
	shell(t, "../..", `
		export GIT_DIR="$COPY/.git" GIT_CONFIG_GLOBAL=/dev/null
		git init -q --bare && git config core.bare false
		git --work-tree=. add -A
		git -c user.name=test -c user.email=test@example.com --work-tree=. commit -qm Test
		git tag `+tag+`
		git --work-tree="$COPY" reset -q --hard`, "COPY="+repository)
	return repository
}

func TestTheReleaseArchiveHoldsAStaticBinaryThatWorks(t *testing.T) {
	downloads, name := t.TempDir(), "orderonce_"+tag+"_linux_"+runtime.GOARCH
	shell(t, taggedCopy(t), `go run ./deploy/release -out "$OUT" linux/`+runtime.GOARCH, "OUT="+downloads)
	shell(t, downloads, "sha256sum -c SHA256SUMS && tar xzf "+name+".tar.gz")
	assert.FileExists(t, filepath.Join(downloads, name, "LICENSE"))
	assert.FileExists(t, filepath.Join(downloads, name, "docs", "operations.md"))

	binary := filepath.Join(downloads, name, "orderonce")
	program, err := elf.Open(binary)
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "it needs a dynamic loader")
	tryOut(t, binary)
}

func TestGoInstallGivesABinaryThatWorks(t *testing.T) {
	bin := t.TempDir()
	// A module cache of the test's own keeps the made-up tag out of the real one, which serves
	// as its first proxy. -trimpath lets it share compiled packages with the release.
	shell(t, bin, `
		export GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)" GOMODCACHE="$CACHE"
		go install -modcacherw -trimpath -ldflags="-s -w" `+module+"@"+tag,
		"CACHE="+t.TempDir(), "GOBIN="+bin, "CGO_ENABLED=0", "GOSUMDB=off", "GONOPROXY="+filepath.Dir(module),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+taggedCopy(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	tryOut(t, filepath.Join(bin, "orderonce"))
}

// tryOut does what a newcomer does, in an empty folder: run the demo, open its pages, and paste its lines.
func tryOut(t *testing.T, binary string) {
	testrig.Program(t, "curl")
	home, addr := t.TempDir(), testrig.Loopback(testrig.FreePort())
	assert.Contains(t, shell(t, home, `"$BINARY" version`, "BINARY="+binary), "orderonce "+tag+" ")
	demo := testrig.StartProcess(t, &testrig.Process{
		Path: binary, Args: []string{"--demo", "--listen", addr}, Env: []string{},
		Prepare: func(command *exec.Cmd) { command.Dir = home },
		Ready:   testrig.Answering("http://" + addr + "/readyz"),
	})
	for path, says := range map[string]string{
		"/": "<html", "/admin": "password", "/docs": "Place an order", "/client.js": "export", "/openapi.json": "3.1.0",
	} {
		assert.Contains(t, string(faults.Get("", path).Expect(t, "http://"+addr, 200).Body), says, path)
	}

	lines := regexp.MustCompile(`curl (?:.*\\\n)*.*`).FindAllString(demo.Log(), -1)
	require.Len(t, lines, 2)
	first, second := shell(t, home, lines[0]), shell(t, home, lines[0])
	assert.Contains(t, first, "201 Created")
	assert.NotContains(t, first, "Idempotent-Replayed")
	assert.Contains(t, second, "Idempotent-Replayed: true")
	assert.Equal(t, 1, strings.Count(shell(t, home, lines[1]), `"order_no"`))
	assert.Zero(t, demo.Stop())
}
