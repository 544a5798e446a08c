//go:build linux

package ship

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

// startExampleNginx runs deploy/nginx.conf with other ports and a test certificate, and returns
// its URL and a browser-like client that trusts it.
func startExampleNginx(t *testing.T, first, second string) (string, *http.Client) {
	lender := httptest.NewTLSServer(nil)
	t.Cleanup(lender.Close)
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	addr := testrig.Loopback(testrig.FreePort())
	writePEM := func(kind string, der []byte) string {
		return writeFile(t, filepath.Join(t.TempDir(), "file.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	example := readFile(t, "../../deploy/nginx.conf")
	for old, replacement := range map[string]string{
		"127.0.0.1:8080":                           first,
		"127.0.0.1:8081":                           second,
		"listen 443":                               "listen " + addr,
		"/etc/ssl/orders.shop.example.pem":         writePEM("CERTIFICATE", lender.Certificate().Raw),
		"/etc/ssl/private/orders.shop.example.key": writePEM("PRIVATE KEY", key),
	} {
		require.Contains(t, example, old)
		example = strings.ReplaceAll(example, old, replacement)
	}
	faults.RunNginx(t, addr, example)

	client := lender.Client()
	client.Jar, err = cookiejar.New(nil)
	require.NoError(t, err)
	return "https://" + addr, client
}

func TestTheNginxExampleHidesALostAnswer(t *testing.T) {
	t.Parallel()
	database := testrig.SQLite.NewDatabase(t)
	var links []*testrig.Proxy
	for range 2 {
		shop := testrig.Serve(t, database, "--guests", "--trusted-proxy", "127.0.0.1")
		faults.PutProduct(t, shop.URL, "MUG", 10)
		links = append(links, testrig.NewProxy(t, shop.Addr))
	}
	url, guest := startExampleNginx(t, links[0].Addr, links[1].Addr)
	send := func(call faults.Request) *http.Response {
		request, err := http.NewRequestWithContext(t.Context(), call.Method, url+call.Path, strings.NewReader(call.Body))
		require.NoError(t, err)
		request.Header = http.Header{"Origin": {url}, "Idempotency-Key": {call.Key}}
		response, err := guest.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response
	}

	welcome := send(faults.Get("", "/order-tokens")) //nolint:bodyclose // send closes it
	require.Len(t, welcome.Cookies(), 1)
	assert.True(t, welcome.Cookies()[0].Secure)
	assert.Len(t, welcome.Header.Get("X-Request-Id"), 32, "nginx's own ID")
	assert.Equal(t, 404, send(faults.Get("", "/metrics")).StatusCode) //nolint:bodyclose // as above

	// The instances take turns, so the first link carries one of two orders.
	links[0].Once("POST /orders", testrig.DropReply)
	replays := 0
	for quantity := range 2 {
		answer := send(faults.Place("", uuid.NewString(), faults.Line{SKU: "MUG", Quantity: quantity + 1})) //nolint:bodyclose // as above
		require.Equal(t, 201, answer.StatusCode)
		replays += len(answer.Header.Values("Idempotent-Replayed"))
	}
	assert.Equal(t, 1, replays)
}

func TestTheAlertsFireAsIntended(t *testing.T) {
	t.Parallel()
	output, err := exec.Command(testrig.Program(t, "promtool"), "test", "rules", "../../deploy/alerts_test.yml").CombinedOutput()
	assert.NoError(t, err, string(output))
}

func TestTheAlertsAndTheManualNameTheRealMetrics(t *testing.T) {
	t.Parallel()
	shop := testrig.Serve(t, testrig.SQLite.NewDatabase(t))
	faults.Get("ann", "/order-tokens").Expect(t, shop.URL, 200)
	scraped, manual := scrape(t, shop.URL), readFile(t, "../../docs/operations.md")
	for _, name := range regexp.MustCompile(`orderonce_\w+`).FindAllString(readFile(t, "../../deploy/alerts.yml"), -1) {
		assert.Regexp(t, fmt.Sprintf(`(?m)^%s[ {]`, name), scraped)
	}
	families := regexp.MustCompile(`# TYPE (orderonce_\w+)`).FindAllStringSubmatch(scraped, -1)
	require.NotEmpty(t, families)
	for _, family := range families {
		assert.True(t, strings.Contains(manual, "`"+family[1]+"`"), "the manual lacks %s", family[1])
	}
}

func TestTheExamplesSetOnlyRealVariables(t *testing.T) {
	t.Parallel()
	version := exec.Command(testrig.Binary(t), "version")
	for _, file := range []string{"Dockerfile", "compose.yaml", "orderonce.service"} {
		for _, name := range regexp.MustCompile(`ORDERONCE_\w+`).FindAllString(readFile(t, "../../deploy/"+file), -1) {
			version.Env = append(version.Env, name+"=")
		}
	}
	require.NotEmpty(t, version.Env)
	output, err := version.CombinedOutput()
	require.NoError(t, err)
	assert.NotContains(t, string(output), "warning")
}
