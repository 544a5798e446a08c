package shop_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

// TestClientOnAnotherOrigin uses /client.js as a shop would, from the checkout in testdata.
func TestClientOnAnotherOrigin(t *testing.T) {
	site, stranger := serveCheckout(t), serveCheckout(t)
	// open starts the checkout for a customer, or for a guest if that is empty.
	open := func(s *shop, customer, options string) *browser.Tab {
		tab := s.chromium.Open(s.t, site+s.URL)
		setCustomer(tab, customer)
		start(tab, options)
		return tab
	}
	origin, _, _ := strings.Cut(site, "/checkout.html")

	play(t, []string{"--demo", "--cors-origin", origin}, []scenario{
		{name: "a customer orders, and can read a refusal", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			s.orderInDoubt(tab, loseAnswer)
			s.mend()
			placed := s.reportsOnlyOrder(tab, "placed")
			assert.Equal(t, "c-1", placed.Customer)
			tab.Click("button")
			s.reportsOnlyOrder(tab, "refused possible_duplicate")

			headers := browser.Eval[[]string](tab, fmt.Sprintf(`fetch("%s/orders", {method: "POST", body: JSON.stringify(mugs(1)),
				headers: {Authorization: "Bearer " + localStorage.jwt, "Idempotency-Key": %q}})
				.then(({headers}) => [headers.get("Location"), headers.get("Idempotent-Replayed")])`, s.URL, placed.Number))
			assert.Equal(t, []string{"/orders/" + placed.Number, "true"}, headers)
		}},
		{name: "a guest reloads after a lost answer", flags: []string{noWindow}, run: func(_ *testing.T, s *shop) {
			tab := open(s, "", "")
			s.orderInDoubt(tab, loseAnswer)
			tab.Reload()
			s.mend()
			start(tab, "")
			s.reportsOnlyOrder(tab, "placed")
		}},
		{name: "a guest who starts offline has neither token nor cookie", run: func(t *testing.T, s *shop) {
			tab := s.chromium.Open(t, site+s.URL)
			tab.WaitFor("window.start")
			tab.SetOffline(true)
			start(tab, "")
			tab.Click("button")
			tab.WaitFor(`checkout.state.trouble === "offline"`)
			tab.SetOffline(false)
			assert.Len(t, s.reportsOnlyOrder(tab, "placed").Number, len("00000000-0000-4000-8000-000000000000"))
		}},
		{name: "an unlisted origin may import the client but not order", run: func(t *testing.T, s *shop) {
			tab := s.chromium.Open(t, stranger+s.URL)
			setCustomer(tab, "c-1")
			start(tab, "")
			s.orderInDoubt(tab, nil)
			assert.Empty(t, s.sent(), "the preflight stops the order")
		}},
		{name: "Retry-After is obeyed, however the buyer presses", run: func(t *testing.T, s *shop) {
			var refused atomic.Bool
			tab := open(s, "c-1", "")
			s.orderInDoubt(tab, func(w http.ResponseWriter, r *http.Request, service http.Handler) {
				if refused.Swap(true) {
					service.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Retry-After", "2")
				answerInstead(http.StatusTooManyRequests, "")(w, r, service)
			})
			browser.Eval[any](tab, `void (checkout.state.phase === "sending" && checkout.place(mugs(1)))`)
			s.reportsOnlyOrder(tab, "placed")
			sent := s.sent()
			require.Len(t, sent, 2)
			assert.GreaterOrEqual(t, sent[1].at.Sub(sent[0].at), 2*time.Second)
		}},
		{name: "a Wi-Fi sign-in page is no answer", run: func(_ *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			s.orderInDoubt(tab, answerInstead(http.StatusOK, "<h1>Accept our terms</h1>"))
			s.mend()
			s.reportsOnlyOrder(tab, "placed")
		}},
		{name: "an answer that never comes times out", run: func(_ *testing.T, s *shop) {
			tab := open(s, "c-1", "{timeoutMs: 1500}")
			s.orderInDoubt(tab, func(_ http.ResponseWriter, r *http.Request, service http.Handler) {
				service.ServeHTTP(httptest.NewRecorder(), r)
				<-r.Context().Done()
			})
			s.mend()
			s.reportsOnlyOrder(tab, "placed")
		}},
		{name: "a refused JWT is asked for again", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", fmt.Sprintf(`{jwt: ({refused}) => refused ? (window.jwt = %q) : window.jwt ?? localStorage.jwt}`, testrig.JWT("c-1")))
			tab.WaitFor("checkout.state.key")
			browser.Eval[string](tab, `localStorage.jwt += "spoilt"`)
			tab.Click("button")
			s.reportsOnlyOrder(tab, "placed")
			assert.Len(t, s.sent(), 2)
			assert.Len(t, s.keysSent(), 1)
		}},
		{name: "an order never goes out as another customer's", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			s.orderInDoubt(tab, loseRequest)
			setCustomer(tab, "c-2")
			tab.WaitText("output", "suspended")
			s.mend()
			for _, other := range []string{"c-2", ""} {
				setCustomer(tab, other)
				assert.Empty(t, browser.Eval[[]any](tab, "checkout.resume()"))
			}
			assert.Empty(t, s.orders())

			setCustomer(tab, "c-1")
			start(tab, "")
			assert.Equal(t, "c-1", s.reportsOnlyOrder(tab, "placed").Customer)
		}},
		{name: "a token is not passed on to the next customer", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			tab.WaitFor("checkout.state.key")
			setCustomer(tab, "c-2")
			tab.Click("button")
			assert.Equal(t, "c-2", s.reportsOnlyOrder(tab, "placed").Customer)
		}},
		{name: "a key that made another order", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			tab.WaitFor("checkout.state.key")
			s.deliverLate(attempt{body: []byte(`{"items":[{"sku":"TEA","quantity":1}]}`), header: http.Header{
				"Authorization":   {"Bearer " + testrig.JWT("c-1")},
				"Idempotency-Key": {browser.Eval[string](tab, "checkout.state.key")},
			}})
			tab.Click("button")
			assert.EqualValues(t, teaPrice, s.reportsOnlyOrder(tab, "refused key_reused").Total)
		}},
		{name: "a late copy cannot undo a refusal", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			s.putProduct("MUG", `{"name":"Mug","price":1800,"stock":0}`)
			tab.Click("button")
			tab.WaitText("output", "refused out_of_stock")
			s.putProduct("MUG", `{"name":"Mug","price":1800,"stock":5}`)
			assert.Contains(t, s.deliverLate(s.sent()[0]), "key_voided")
		}},
		{name: "an old order is voided, not sent", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			s.orderInDoubt(tab, loseRequest)
			tab.BeforeScripts(`{ const now = Date.now; Date.now = () => now() + 2 * 3600e3 }`)
			tab.Reload()
			start(tab, "")
			s.mend()
			tab.WaitText("output", "abandoned")
			assert.Empty(t, s.orders())
			assert.Equal(t, []string{"jwt"}, browser.Eval[[]string](tab, "Object.keys(localStorage)"))
		}},
		{name: "of quick changes only the last is ordered", flags: []string{noWindow}, run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			statuses := browser.Eval[[]string](tab,
				`Promise.all([1, 2, 1, 3].map(n => checkout.place(mugs(n)))).then(all => all.map(outcome => outcome.status))`)
			assert.Equal(t, []string{"abandoned", "abandoned", "abandoned", "placed"}, statuses)
			assert.EqualValues(t, 3*mugPrice, s.onlyOrder().Total)
		}},
		{name: "full or spoilt storage", run: func(t *testing.T, s *shop) {
			tab := open(s, "c-1", "")
			browser.Eval[any](tab, fmt.Sprintf(`localStorage["orderonce:pending:%s/:x"] = "{";
				for (let size = 1 << 22, i = 0; size >= 1; ) try { localStorage[i++] = "x".repeat(size) } catch { size >>= 1 }; null`, s.URL))
			s.orderInDoubt(tab, loseAnswer)
			assert.False(t, browser.Eval[bool](tab, "checkout.state.saved"))
			s.mend()
			s.reportsOnlyOrder(tab, "placed")
		}},
	})
}

// serveCheckout starts a shop's own site, and returns its checkout's address but for the service's URL.
func serveCheckout(t *testing.T) string {
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	t.Cleanup(site.Close)
	return site.URL + "/checkout.html?service="
}

func start(tab *browser.Tab, options string) {
	tab.WaitFor("window.start")
	browser.Eval[any](tab, "start("+options+")")
}

func setCustomer(tab *browser.Tab, customer string) {
	if customer == "" {
		browser.Eval[any](tab, "delete localStorage.jwt")
		return
	}
	browser.Eval[any](tab, fmt.Sprintf("localStorage.jwt = %q", testrig.JWT(customer)))
}

func (s *shop) orderInDoubt(tab *browser.Tab, broken fault) {
	s.breakWrites(broken)
	browser.Eval[any](tab, `checkout.addEventListener("change", () => window.troubled ||= !!checkout.state.trouble)`)
	tab.Click("button")
	tab.WaitFor("window.troubled")
}

// reportsOnlyOrder checks that the shop has exactly one order, and that the checkout names it with that outcome.
func (s *shop) reportsOnlyOrder(tab *browser.Tab, outcome string) order {
	s.t.Helper()
	shown := tab.WaitText("output", outcome)
	only := s.onlyOrder()
	require.Equal(s.t, outcome+" "+only.Number, shown)
	return only
}

// answerInstead is a gateway that answers for the service, readably from any origin.
func answerInstead(status int, body string) fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}
