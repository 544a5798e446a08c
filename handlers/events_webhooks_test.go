package handlers_test

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/webhook"
	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

// warehouse takes webhooks, and answers each with the status that decide gives.
type warehouse struct {
	t        *testing.T
	url      string
	requests atomic.Int64

	mu       sync.Mutex
	accepted map[string][]string // bodies by id
}

func newWarehouse(t *testing.T, decide func(r *http.Request, id string) int) *warehouse {
	w := &warehouse{t: t, accepted: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.requests.Add(1)
		id := r.Header.Get("Webhook-Id")
		status := decide(r, id)
		if status == http.StatusOK {
			w.mu.Lock()
			w.accepted[id] = append(w.accepted[id], string(body))
			w.mu.Unlock()
		}
		response.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func acceptAll(*http.Request, string) int { return http.StatusOK }

// listen is the option that sends an instance's webhooks here.
func (w *warehouse) listen(policy *service.Config, _ *handlers.Config) {
	var err error
	policy.Webhook, err = webhook.New(w.url, "whsec_"+strings.Repeat("A", 32))
	require.NoError(w.t, err)
}

func (w *warehouse) bodies() map[string][]string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.accepted)
}

// awaitEvents waits until that many events match.
func (s *shop) awaitEvents(n int, where string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool { return s.count("events WHERE "+where) == n }, 2*time.Minute, 20*time.Millisecond, where)
}

func (s *shop) awaitDelivered(n int) { s.t.Helper(); s.awaitEvents(n, "delivery = 'delivered'") }

func TestWebhooksFromThreeInstancesArriveOnceEach(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		w := newWarehouse(t, acceptAll)
		want := s.placeMany(600)
		for range 3 {
			want = append(want, s.another(w.listen).placeMany(50)...)
		}
		s.awaitDelivered(len(want))
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(w.bodies())))
		assert.EqualValues(t, len(want), w.requests.Load())

		first := s.call(backOffice, "GET /admin/api/events?limit=1", "").is(200)
		assert.Equal(t, []string{first.get("data", 0)}, w.bodies()[first.get("data", 0, "id")], "a webhook's body is the feed's entry")
	})
}

func TestWebhooksGoOutTogetherAndPassOneThatHangs(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ids := s.placeMany(20)
		var arrived atomic.Int64
		together, release := make(chan struct{}), make(chan struct{})
		w := newWarehouse(t, func(r *http.Request, id string) int {
			if arrived.Add(1) == int64(len(ids)) {
				close(together)
			}
			gate := together
			if id == ids[0] {
				gate = release
			}
			select {
			case <-gate:
				return http.StatusOK
			case <-r.Context().Done():
				return http.StatusGatewayTimeout
			}
		})
		s.another(w.listen)
		s.awaitDelivered(19)
		s.placeMany(5)
		s.awaitDelivered(24)
		assert.Equal(t, 1, s.count("events WHERE attempts = 0"), "the first is still under way")
		close(release)
		s.awaitDelivered(25)
		assert.EqualValues(t, 25, w.requests.Load())
	})
}

func TestADeadReceiverIsProbedAndThenGetsEverything(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		var status atomic.Int64
		status.Store(http.StatusBadGateway)
		w := newWarehouse(t, func(*http.Request, string) int { return int(status.Load()) })
		const events = 400
		s.placeMany(events)
		started := time.Now()
		s = s.another(w.listen)
		// Only a probe reaches the newest event.
		s.awaitEvents(1, "position = 400 AND delivery = 'failing' AND failure = 'the receiver answered 502'")
		assert.LessOrEqual(t, float64(w.requests.Load()), 2*webhook.Concurrency+2*time.Since(started).Seconds())

		backlog, err := s.service.WebhookBacklog(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, events, backlog.Events)
		assert.Positive(t, backlog.Age)

		status.Store(http.StatusOK)
		s.awaitDelivered(events)
		assert.Len(t, w.bodies(), events)
		backlog, err = s.service.WebhookBacklog(t.Context())
		require.NoError(t, err)
		assert.Zero(t, backlog)
	})
}

func TestRefusedEventsHoldUpNoOthersAndOutliveRetention(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		refused := s.placeMany(100)
		var mended atomic.Bool
		w := newWarehouse(t, func(_ *http.Request, id string) int {
			if slices.Contains(refused, id) && !mended.Load() {
				return http.StatusBadRequest
			}
			return http.StatusOK
		})
		s.placeMany(30)
		sender := s.another(w.listen)
		s.awaitDelivered(30)

		var listed []string
		for paging := (models.Paging{Limit: 30}); ; {
			page, err := s.service.Events(t.Context(), service.EventFilter{Undelivered: true}, paging)
			require.NoError(t, err)
			for _, event := range page.Data {
				listed = append(listed, event.ID())
			}
			if page.NextCursor == nil {
				break
			}
			paging = paging.Following(*page.NextCursor)
		}
		assert.ElementsMatch(t, refused, listed)

		// An instance without a receiver sweeps as carefully as one with.
		for range 2 {
			s.pass(pastEventRetention / 2)
			require.Eventually(t, func() bool {
				return s.count("webhook_lease WHERE expires_at > ?", time.Now().UTC().Add(time.Duration(s.skew.Load()))) == 1
			}, 2*time.Minute, 20*time.Millisecond)
		}
		s.sweep()
		sender.sweep()
		assert.Equal(t, len(refused), s.count("events"))

		mended.Store(true)
		s.pass(time.Hour)
		s.awaitDelivered(len(refused))
		sender.sweep()
		assert.Zero(t, s.count("events"))
	})
}

func TestSendingAgainKeepsTheIDAndRespectsErasure(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		w := newWarehouse(t, acceptAll)
		s = s.another(w.listen)
		key := uuid.NewString()
		s.order(customer("ann"), key, basket("TEA", 1, `"metadata":{"ship_to":"1 High St"}`)).is(201)
		s.call(backOffice, "POST /admin/api/orders/"+key+"/confirm", "").is(200)
		s.awaitDelivered(2)

		s.call(backOffice, "POST /admin/api/customers/ann/erase", "").is(200)
		require.NoError(t, s.service.ResendEvent(t.Context(), 1))
		s.awaitEvents(1, "attempts = 2")
		bodies := w.bodies()["evt_"+key+"_1"]
		require.Len(t, bodies, 2)
		assert.Contains(t, bodies[0], "High St")
		assert.NotContains(t, bodies[1], "High St")
		assert.Equal(t, models.NotFound, models.CodeOf(s.service.ResendEvent(t.Context(), 3)))

		story, err := s.service.OrderEvents(t.Context(), key)
		require.NoError(t, err)
		require.Len(t, story, 2)
		assert.Equal(t, []string{"order.placed", "order.confirmed"}, []string{story[0].Type(), story[1].Type()})
		newest, err := s.service.Events(t.Context(), service.EventFilter{}, models.Paging{Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, story[1:], newest.Data)
	})
}
