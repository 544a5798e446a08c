package webhook_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/webhook"
)

var secret = "whsec_" + strings.Repeat("A", 32)

// send posts to a server under a URL with a secret in each place that can hold one.
func send(t *testing.T, server *httptest.Server) error {
	receiver, err := webhook.New(strings.Replace(server.URL, "://", "://hush:hush@", 1)+"/hush?token=hush", secret)
	require.NoError(t, err)
	defer receiver.Close()
	return receiver.Send(t.Context(), "evt_1", []byte(`{"a":1}`))
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestSendSigns(t *testing.T) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	assert.NoError(t, send(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.NoError(t, verifier.Verify(body, r.Header))
		assert.Equal(t, "evt_1", r.Header.Get("Webhook-Id"))
		assert.Equal(t, "/hush?token=hush", r.RequestURI)
		assert.NotContains(t, r.Header, "Idempotency-Key")
		_, password, _ := r.BasicAuth()
		assert.Equal(t, "hush", password)
		w.WriteHeader(http.StatusAccepted)
	})))
}

func TestSendFollowsNoRedirect(t *testing.T) {
	var requests atomic.Int64
	err := send(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	assert.EqualError(t, err, "the receiver answered 307")
	assert.EqualValues(t, 1, requests.Load())
}

func TestSendStopsReadingAnEndlessReply(t *testing.T) {
	var written int64
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for chunk := make([]byte, 64<<10); ; written += int64(len(chunk)) {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	assert.NoError(t, send(t, server))
	server.Close()
	assert.Less(t, written, int64(64<<20), "more than the sockets' buffers hold")
}

func TestFailuresNameTheirKindAndNoSecret(t *testing.T) {
	closed := serve(t, http.NotFound)
	closed.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for want, server := range map[string]*httptest.Server{
		"refused":     closed,
		"certificate": untrusted,
		"answered 500": serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.RequestURI, http.StatusInternalServerError)
		}),
		"protocol": serve(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
				fmt.Fprintln(conn, r.RequestURI)
				_ = conn.Close()
			}
		}),
	} {
		err := send(t, server)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestNewRefusesWithoutRepeating(t *testing.T) {
	for _, bad := range [][3]string{
		{"", secret, "URL"},
		{"hush.example/hook", secret, "URL"},
		{"ftp://hush.example", secret, "URL"},
		{"https://user:hush%zz@shop.example", secret, "URL"},
		{"https://shop.example", "", "secret"},
		{"https://shop.example", "whsec_hush", "secret"},
		{"https://shop.example", strings.Repeat("hush", 8), "secret"},
		{"https://shop.example", "whsec_" + strings.Repeat("hush!", 8), "secret"},
	} {
		_, err := webhook.New(bad[0], bad[1])
		require.ErrorContains(t, err, "the webhook "+bad[2]+" must")
		assert.NotContains(t, err.Error(), "hush")
	}
}
