package events_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

var webhookSecret = "whsec_" + strings.Repeat("hush", 8)

// receiver notes the id of each webhook that is rightly signed.
type receiver struct {
	*testrig.Proxy
	flags []string

	mu  sync.Mutex
	ids []string
}

func newReceiver(t *testing.T) *receiver {
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	require.NoError(t, err)
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || !assert.NoError(t, verifier.Verify(body, request.Header)) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ids = append(r.ids, request.Header.Get("Webhook-Id"))
	}))
	t.Cleanup(server.Close)
	r.Proxy = testrig.NewProxy(t, server.Listener.Addr().String())
	r.flags = []string{"--webhook-url", r.Route(server.URL + "/hush?token=hush"), "--webhook-secret", webhookSecret}
	return r
}

// await returns every id so far, repeats included, once all the wanted ones have come.
func (r *receiver) await(t *testing.T, want []string) (ids []string) {
	require.Eventually(t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		ids = slices.Clone(r.ids)
		return !slices.ContainsFunc(want, func(id string) bool { return !slices.Contains(ids, id) })
	}, patience, glance)
	return ids
}

func TestAReceiverThatWasDownAcrossAKillGetsEveryEvent(t *testing.T) {
	t.Parallel()
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		t.Parallel() // each waits for the lease of the killed instance to lapse
		r := newReceiver(t)
		r.Down()
		s := serve(t, engine.NewDatabase(t), r.flags...).stocked()
		want := tradeAtOnce(10, s)
		require.Eventually(t, func() bool { return strings.Contains(s.Log(), "receiver is down") }, patience, glance)

		// The receiver hangs, orders are answered all the same, and the kill finds a request under way.
		hanging := r.Once("POST", testrig.HoldRequest)
		r.Up()
		<-hanging
		want = append(want, tradeAtOnce(10, s)...)
		s.Kill()
		r.Down()
		s.Start()
		want = append(want, s.trade(4)...)
		r.Up()

		assert.ElementsMatch(t, want, slices.Compact(slices.Sorted(slices.Values(r.await(t, want)))))
		assert.NotContains(t, s.Log(), "hush")
	})
}

func TestAGracefulStopRepeatsNoWebhookAndHandsOver(t *testing.T) {
	t.Parallel()
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		r, database := newReceiver(t), engine.NewDatabase(t)
		s := serve(t, database, r.flags...).stocked()
		want := tradeAtOnce(10, s)
		r.await(t, want[:1])
		require.Zero(t, s.Stop())
		var holder int64
		require.NoError(t, testrig.OpenSQL(t, database).QueryRow("SELECT holder FROM webhook_lease").Scan(&holder))
		assert.Zero(t, holder)

		s.Start()
		want = append(want, s.trade(1)...)
		assert.ElementsMatch(t, want, r.await(t, want))
	})
}
