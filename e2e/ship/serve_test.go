//go:build linux

package ship

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

var mug = faults.Line{SKU: "MUG", Quantity: 1}

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, faults.Patience, 10*time.Millisecond)
}

func scrape(t *testing.T, url string) string {
	return string(faults.Get("", "/metrics").Expect(t, url, 200).Body)
}

func dial(t *testing.T, addr string) net.Conn {
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(faults.Patience)))
	return conn
}

func TestSecretsComeFromFiles(t *testing.T) {
	t.Parallel()
	const older, overridden = "an-older-key-0123456789", "an-overridden-key-0123456789"
	dir, database := t.TempDir(), testrig.SQLite.NewDatabase(t)
	shop := testrig.NewInstance(t, database)
	shop.Args = []string{"--listen", shop.Addr} // with no command named
	shop.Env = []string{
		"ORDERONCE_DATABASE_FILE=" + writeFile(t, filepath.Join(dir, "database"), database+"\n"),
		"ORDERONCE_API_KEY_FILE=" + writeFile(t, filepath.Join(dir, "keys"), older+"\r\n"+testrig.APIKey+"\r\n"),
		"ORDERONCE_JWT_SECRET_FILE=" + writeFile(t, filepath.Join(dir, "jwt"), testrig.JWTSecret+"\n"),
	}
	as := func(credential string) faults.Request {
		return faults.Request{Method: http.MethodGet, Path: "/products", Header: http.Header{"Authorization": {"Bearer " + credential}}}
	}
	shop.Start()
	assert.FileExists(t, database)
	for _, credential := range []string{older, testrig.APIKey, testrig.JWT("ann")} {
		as(credential).Expect(t, shop.URL, 200)
	}
	as(overridden).Expect(t, shop.URL, 401)

	shop.Stop()
	shop.Args = append(shop.Args, "--api-key", overridden)
	shop.Start()
	as(overridden).Expect(t, shop.URL, 200)
	as(older).Expect(t, shop.URL, 401)
	assert.NotRegexp(t, "0123456789|warning", shop.Log())
}

func TestAStopFinishesTheOrderInFlight(t *testing.T) {
	t.Parallel()
	shop := testrig.Serve(t, testrig.SQLite.NewDatabase(t))
	faults.PutProduct(t, shop.URL, "MUG", 1)
	order, conn := faults.Place("ann", uuid.NewString(), mug), dial(t, shop.Addr)
	answers := bufio.NewReader(conn)
	nextStatus := func() int {
		response, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	fmt.Fprintf(conn, "POST /orders HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\nX-Customer-Id: ann\r\n"+
		"Idempotency-Key: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", testrig.APIKey, order.Key, len(order.Body))
	require.Equal(t, http.StatusContinue, nextStatus()) // the handler is waiting for the body

	shop.Signal(syscall.SIGTERM)
	eventually(t, func() bool { return testrig.Listening(shop.Addr)() != nil })
	fmt.Fprint(conn, order.Body)
	assert.Equal(t, http.StatusCreated, nextStatus())
	assert.Zero(t, shop.Wait())

	shop.Start()
	assert.True(t, order.Expect(t, shop.URL, 201).Replayed())
}

func TestAClientThatNeverFinishesItsHeadersIsDropped(t *testing.T) {
	t.Parallel()
	conn := dial(t, testrig.Serve(t, testrig.SQLite.NewDatabase(t)).Addr)
	fmt.Fprint(conn, "GET /healthz HTTP/1.1\r\nHost: shop\r\n")
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Empty(t, answer)
}

func TestAnOutageIsLoggedInAFewLines(t *testing.T) {
	t.Parallel()
	database := testrig.MariaDB.NewDatabase(t)
	proxy := testrig.NewProxy(t, testrig.HostOf(t, database))
	shop := testrig.Serve(t, proxy.Route(database))
	shop.AuditDatabase = database
	proxy.Down()
	for range 20 {
		answers := faults.Together(50, func(int) faults.Answer { return faults.Place("ann", uuid.NewString(), mug).Send(t.Context(), shop.URL) })
		require.Equal(t, map[string]int{"503 unavailable": 50}, faults.Tally(answers))
	}
	assert.Contains(t, scrape(t, shop.URL), "orderonce_database_up 0")
	eventually(t, func() bool { return strings.Contains(shop.Log(), "the database is down") })

	lines := strings.Split(strings.TrimSpace(shop.Log()), "\n")
	assert.Less(t, len(lines), 60)
	for _, line := range lines {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

func TestTheCollectorIsTunedUnlessTheOperatorDoesIt(t *testing.T) {
	t.Parallel()
	settings := regexp.MustCompile(`(?m)^go_gc_(?:gogc_percent|gomemlimit_bytes) (.+)$`)
	for environment, want := range map[string]string{
		"GOGC= GOMEMLIMIT=":          fmt.Sprint(400, float64(88<<20)),
		"GOGC=50 GOMEMLIMIT=1000MiB": fmt.Sprint(50, float64(1000<<20)),
	} {
		shop := testrig.NewInstance(t, testrig.SQLite.NewDatabase(t))
		shop.Env = append(shop.Env, strings.Fields(environment)...)
		shop.Start()
		found := settings.FindAllStringSubmatch(scrape(t, shop.URL), -1)
		require.Len(t, found, 2)
		assert.Equal(t, want, found[0][1]+" "+found[1][1])
	}
}
