// Package testrig gives tests real servers: databases, Redis, a faulty network and the built product.
// Each listens on a free loopback port and keeps its files in a temporary directory.
//
// It imports none of the product's packages, so any of them may use it.
package testrig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait for a server. It is long because tests share their machine.
const patience = 3 * time.Minute

// shared holds what outlives a single test.
var shared struct {
	sync.Mutex
	cleanups []func()
	ports    map[int]bool
}

// Main runs a package's tests, removes the servers and files that they shared, and exits. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	for _, cleanup := range slices.Backward(shared.cleanups) {
		cleanup()
	}
	os.Exit(code)
}

func atExit(cleanup func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.cleanups = append(shared.cleanups, cleanup)
}

// sharedDir makes a directory that lasts until Main returns.
func sharedDir() (string, error) {
	dir, err := os.MkdirTemp("", "orderonce-")
	if err == nil {
		atExit(func() { _ = os.RemoveAll(dir) })
	}
	return dir, err
}

// ShortTempDir is like t.TempDir, with a path short enough to hold a Unix socket.
func ShortTempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "orderonce-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Missing skips the test for want of something. Where CI is set it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Program returns the path of an installed program, and calls Missing if there is none.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := findProgram(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// findProgram also looks in /usr/sbin, where Debian puts servers and which only root has on its PATH.
func findProgram(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return exec.LookPath(filepath.Join("/usr/sbin", name))
}

// FreePort returns a loopback port that nothing listens on, and never the same one twice.
//
// It stays below the range that the kernel gives to outgoing connections. One of those could
// otherwise take the port of a killed server before that server starts again.
func FreePort() int {
	const first, count, attempts = 10_000, 22_000, 1_000
	shared.Lock()
	defer shared.Unlock()
	if shared.ports == nil {
		shared.ports = map[int]bool{}
	}
	for range attempts {
		port := first + rand.IntN(count)
		if shared.ports[port] {
			continue
		}
		if listener, err := net.Listen("tcp", Loopback(port)); err == nil {
			_ = listener.Close()
			shared.ports[port] = true
			return port
		}
	}
	panic("testrig: no free loopback port")
}

// Loopback returns host:port for a port of this machine.
func Loopback(port int) string {
	return fmt.Sprintf("127.0.0.1:%d", port)
}

// Listening returns a readiness check that passes once addr accepts connections.
func Listening(addr string) func() error {
	return func() error {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
