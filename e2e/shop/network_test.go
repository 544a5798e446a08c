package shop_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fault handles a request in place of the service, to which it may pass it on.
type fault func(w http.ResponseWriter, r *http.Request, service http.Handler)

func loseRequest(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func loseAnswer(_ http.ResponseWriter, r *http.Request, service http.Handler) {
	service.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// exceptVoids lets voids through, so that an order can be settled only by voiding it.
func exceptVoids(broken fault) fault {
	return func(w http.ResponseWriter, r *http.Request, service http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/void") {
			service.ServeHTTP(w, r)
			return
		}
		broken(w, r, service)
	}
}

// attempt is a POST /orders that reached the network.
type attempt struct {
	at     time.Time
	header http.Header
	body   []byte
}

// network is a proxy whose faults last until they are mended: Chromium repeats a request by itself
// when a kept-alive connection breaks, and would hide a fault that struck only once.
type network struct {
	URL     string
	service http.Handler

	mu       sync.Mutex
	fault    fault
	attempts []attempt
}

func newNetwork(t *testing.T, serviceURL string) *network {
	target, err := url.Parse(serviceURL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	n := &network{service: proxy}
	server := httptest.NewServer(n)
	t.Cleanup(server.Close)
	n.URL = server.URL
	return n
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	isWrite := r.Method == http.MethodPost
	n.mu.Lock()
	broken := n.fault
	if isWrite && r.URL.Path == "/orders" {
		n.attempts = append(n.attempts, attempt{time.Now(), r.Header.Clone(), body})
	}
	n.mu.Unlock()
	if isWrite && broken != nil {
		broken(w, r, n.service)
		return
	}
	n.service.ServeHTTP(w, r)
}

// breakWrites puts every POST through the fault.
func (n *network) breakWrites(broken fault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.fault = broken
}

func (n *network) mend() { n.breakWrites(nil) }

func (n *network) sent() []attempt {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.attempts)
}

// keysSent returns the distinct keys of all attempts.
func (n *network) keysSent() []string {
	var keys []string
	for _, a := range n.sent() {
		if key := a.header.Get("Idempotency-Key"); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// deliverLate hands the service an attempt that the network had kept, and returns the answer's body.
func (n *network) deliverLate(late attempt) string {
	request := httptest.NewRequest(http.MethodPost, n.URL+"/orders", bytes.NewReader(late.body))
	request.Header = late.header
	answer := httptest.NewRecorder()
	n.service.ServeHTTP(answer, request)
	return answer.Body.String()
}
