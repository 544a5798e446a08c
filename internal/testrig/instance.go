package testrig

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The credentials of every instance that Serve starts.
const (
	APIKey        = "test-api-key-0123456789"
	AdminPassword = "test-admin-password-0123456789"
	JWTSecret     = "test-jwt-secret-0123456789-0123456789"
)

// JWT returns a customer's login, good for a day.
func JWT(customer string) string {
	claims := jwt.RegisteredClaims{Subject: customer, ExpiresAt: jwt.NewNumericDate(time.Now().Add(24 * time.Hour))}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(JWTSecret))
	if err != nil {
		panic(err) // HS256 signs with any key.
	}
	return signed
}

// Binary returns the path of the product, built once for the test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := sharedBinary()
	must(t, err)
	return path
}

var sharedBinary = sync.OnceValues(func() (string, error) {
	dir, err := sharedDir()
	if err != nil {
		return "", err
	}
	return Build(dir)
})

// Build compiles the product into dir, with further flags for go build, and returns its path.
func Build(dir string, flags ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "orderonce")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Leaving out debug information halves the time to link.
	build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, flags)...)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the product: %w\n%s", err, output)
	}
	return path, nil
}

// Root returns the top directory of the repository, from any of its modules.
func Root() (string, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/orderonce/orderonce").Output()
	if err != nil {
		return "", fmt.Errorf("finding the product's module: %w", err)
	}
	return strings.TrimSpace(string(dir)), nil
}

// Instance is one `orderonce serve`. It keeps its address when started again.
type Instance struct {
	*Process
	URL  string // http://host:port
	Addr string // host:port
	// AuditDatabase is what `audit` checks when the test ends. Point it past a proxy that the
	// test leaves broken, or empty it if the test spoils the data on purpose.
	AuditDatabase string
}

// Serve starts the product on a free port and waits for /readyz. APIKey, AdminPassword and JWTSecret
// are set in its environment, so flags override them. When the test ends, the instance is killed
// and `audit` must pass.
func Serve(t testing.TB, database string, flags ...string) *Instance {
	t.Helper()
	instance := NewInstance(t, database, flags...)
	instance.Start()
	return instance
}

// NewInstance is Serve without the start, for a test that first adjusts the Process.
func NewInstance(t testing.TB, database string, flags ...string) *Instance {
	t.Helper()
	addr := Loopback(FreePort())
	instance := &Instance{URL: "http://" + addr, Addr: addr, AuditDatabase: database}
	instance.Process = &Process{
		Path: Binary(t),
		Args: append([]string{"serve", "--listen", addr, "--database", database}, flags...),
		Env: append(cleanEnv(), "ORDERONCE_API_KEY="+APIKey, "ORDERONCE_ADMIN_PASSWORD="+AdminPassword,
			"ORDERONCE_JWT_SECRET="+JWTSecret),
		LogFile: filepath.Join(t.TempDir(), "log"),
		Ready:   Answering(instance.URL + "/readyz"),
		t:       t,
	}
	t.Cleanup(func() {
		instance.Kill()
		if instance.cmd == nil {
			return
		}
		if instance.AuditDatabase != "" {
			if output, err := Run(t, "audit", "--database", instance.AuditDatabase); err != nil {
				t.Errorf("audit: %v\n%s", err, output)
			}
		}
		if t.Failed() {
			t.Logf("end of the log of %s:\n%s", addr, instance.LogTail())
		}
	})
	return instance
}

// Run runs one of the product's commands to its end and returns all that it printed.
func Run(t testing.TB, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = cleanEnv()
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// cleanEnv keeps a developer's own settings, such as a real webhook, out of the tests.
func cleanEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "ORDERONCE_") })
}

// Answering returns a readiness check that passes once a GET of url gives 200.
func Answering(url string) func() error {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	return func() error {
		response, err := client.Get(url)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	}
}
