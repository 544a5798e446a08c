package shop_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

const (
	mugPrice = 1800
	teaPrice = 750

	// blockStorage is what a browser does when the visitor blocks site data.
	blockStorage = `for (const name of ["localStorage", "sessionStorage"])
		Object.defineProperty(window, name, {get() { throw new DOMException("blocked", "SecurityError") }})`
	// stopClock is a device whose clock is far behind, so that only the service knows that a token has expired.
	stopClock = `Date.now = () => 1`
)

func TestOnePurchaseIsOneOrder(t *testing.T) {
	play(t, []string{"--demo", noWindow}, []scenario{
		{name: "double click", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			held := tab.Text("#held-number")
			tab.DoubleClick("#place")
			assert.Equal(t, held, s.showsOnlyOrder(tab).Number)
			assert.Equal(t, []string{held}, s.keysSent())
		}},
		{name: "presses that get past the disabled button", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			browser.Eval[any](tab, `for (let i = 0; i < 5; i++) void document.querySelector("#place").onclick()`)
			s.showsOnlyOrder(tab)
			assert.Len(t, s.sent(), 1)
		}},
		{name: "lost answer", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			key := s.placeInDoubt(tab, loseAnswer)
			tab.Click("#place")
			s.mend()
			assert.Equal(t, key, s.showsOnlyOrder(tab).Number)
			assert.Equal(t, []string{key}, s.keysSent())
			assert.Equal(t, "0", tab.Text("#basket-count"))
		}},
		{name: "lost answer then reload", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			key := s.placeInDoubt(tab, loseAnswer)
			tab.Reload()
			tab.WaitText("#notice", "not confirmed yet")
			s.mend()
			s.showsOnlyOrder(tab)
			assert.Equal(t, []string{key}, s.keysSent())
		}},
		{name: "lost answer then a closed tab", run: func(t *testing.T, s *shop) {
			home := s.chromium.Open(t, s.URL+"/healthz")
			tab := home.NewTab(s.URL)
			add(tab, "MUG")
			key := s.placeInDoubt(tab, loseAnswer)
			tab.Close()
			s.mend()
			s.showsOnlyOrder(home.NewTab(s.URL))
			assert.Equal(t, []string{key}, s.keysSent())
		}},
		{name: "lost answer then an edited basket", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			s.placeInDoubt(tab, exceptVoids(loseAnswer))
			add(tab, "TEA")
			tab.Click("#place")
			tab.WaitText("#notice", "Your earlier order went through")
			inspect(tab, "earlier")
			assert.True(t, browser.Eval[bool](tab, `document.querySelector("#place").hidden`), "a stray click must not order")
			choose(tab, "View that order")
			assert.EqualValues(t, mugPrice, s.showsOnlyOrder(tab).Total)
			assert.Equal(t, "1", tab.Text("#basket-count"), "the tea is still to be ordered")
		}},
		{name: "delayed request then an edited basket", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			first := s.placeInDoubt(tab, loseRequest)
			add(tab, "TEA")
			tab.Click("#place")
			tab.WaitText("#notice", "Checking your last attempt")
			assert.Equal(t, []string{first}, s.keysSent(), "nothing new goes out until the void is answered")
			s.mend()
			tab.Text("#order-number")
			assert.Contains(t, s.deliverLate(s.sent()[0]), "key_voided")
			assert.EqualValues(t, mugPrice+teaPrice, s.showsOnlyOrder(tab).Total)
		}},
		{name: "Back from the confirmation", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			tab.Click("#place")
			tab.Text("#order-number")
			tab.Back()
			tab.Text("#basket-empty")
			tab.Click("#nav-orders")
			tab.Click("#orders a")
			s.showsOnlyOrder(tab)
			assert.Len(t, s.sent(), 1)
		}},
		{name: "Back to an order in doubt", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			key := s.placeInDoubt(tab, loseAnswer)
			tab.Go(s.URL + "/healthz")
			s.mend()
			tab.Back()
			s.showsOnlyOrder(tab)
			assert.Equal(t, []string{key}, s.keysSent())
		}},
		{name: "two tabs with one basket", run: func(t *testing.T, s *shop) {
			first := s.visit("MUG")
			second := first.NewTab(s.URL)
			assert.NotEqual(t, first.Text("#held-number"), second.Text("#held-number"))
			key := s.placeInDoubt(first, loseAnswer)
			assert.Equal(t, key, s.placeInDoubt(second, loseAnswer))
			s.mend()
			s.showsOnlyOrder(first, second)
		}},
		{name: "a second tab does not void the first tab's order", run: func(t *testing.T, s *shop) {
			first := s.visit("MUG")
			second := first.NewTab(s.URL)
			s.placeInDoubt(first, exceptVoids(loseRequest))
			add(second, "TEA")
			s.placeInDoubt(second, exceptVoids(loseRequest))
			s.mend()
			assert.EqualValues(t, mugPrice, s.showsOnlyOrder(first).Total)
			second.WaitText("#total", "$7.50")
			second.WaitText("#notice", "Your earlier order went through")
			choose(second, "View that order")
			s.showsOnlyOrder(second)
		}},
		{name: "offline then online", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			tab.SetOffline(true)
			tab.Click("#place")
			tab.WaitText("#notice", "You are offline")
			assert.Empty(t, s.orders())
			tab.SetOffline(false)
			s.showsOnlyOrder(tab)
		}},
		{name: "the service restarts", run: func(_ *testing.T, s *shop) {
			tab := s.visit("MUG")
			s.instance.Kill()
			tab.Click("#place")
			tab.WaitText("#notice", "The shop is busy")
			s.instance.Start()
			s.showsOnlyOrder(tab)
		}},
		{name: "an expired token", flags: []string{"--token-ttl=2s"}, run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			expired := s.awaitExpiry(tab)
			tab.Click("#place")
			assert.NotEqual(t, expired, s.showsOnlyOrder(tab).Number)
		}},
		{name: "two tabs renew one expired token", flags: []string{"--token-ttl=1s"}, run: func(t *testing.T, s *shop) {
			first := s.visit()
			first.BeforeScripts(stopClock)
			first.Reload()
			add(first, "MUG")
			expired := s.awaitExpiry(first)
			s.placeInDoubt(first, loseRequest)
			second := first.NewTab(s.URL + "/healthz")
			second.BeforeScripts(stopClock)
			second.Go(s.URL)
			second.WaitText("#notice", "not confirmed yet")
			s.mend()
			placed := s.showsOnlyOrder(first, second)
			assert.Equal(t, []string{expired, placed.Number}, s.keysSent())
		}},
		{name: "blocked storage", run: func(_ *testing.T, s *shop) {
			tab := s.visit()
			tab.BeforeScripts(blockStorage)
			tab.Reload()
			add(tab, "MUG")
			s.placeInDoubt(tab, loseAnswer)
			tab.WaitText("#notice", "Keep this page open")
			s.mend()
			s.showsOnlyOrder(tab)
		}},
		{name: "a guest signs in mid-checkout", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			key := s.placeInDoubt(tab, loseAnswer)
			signIn(tab, "c-1")
			s.mend()
			assert.Equal(t, key, s.showsOnlyOrder(tab).Number)
		}},
		{name: "a guest whose cookie is cleared is warned", run: func(_ *testing.T, s *shop) {
			tab := s.visit("MUG")
			s.placeInDoubt(tab, loseAnswer)
			tab.ClearCookies()
			s.mend()
			tab.WaitText("#notice", "It may have gone through")
			s.onlyOrder()
		}},
		{name: "giving up finds the order", run: func(_ *testing.T, s *shop) {
			tab := s.visit("MUG")
			s.placeInDoubt(tab, exceptVoids(loseAnswer))
			choose(tab, "Stop trying")
			s.showsOnlyOrder(tab)
		}},
		{name: "giving up outlasts a reload", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			s.placeInDoubt(tab, loseRequest)
			choose(tab, "Stop trying")
			tab.WaitText("#notice", "Checking your last attempt")
			tab.Reload()
			s.mend()
			tab.WaitText("#notice", "Nothing was ordered")
			assert.Contains(t, s.deliverLate(s.sent()[0]), "key_voided")
			tab.Click("#place")
			s.showsOnlyOrder(tab)
		}},
	})
}

// awaitExpiry returns the token that the tab holds, once the service counts it as expired.
func (s *shop) awaitExpiry(tab *browser.Tab) string {
	s.t.Helper()
	token := tab.Text("#held-number")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var expired struct{ Data []struct{ Token string } }
		s.backOffice(http.MethodGet, "tokens?state=expired", "", &expired)
		for _, listed := range expired.Data {
			if listed.Token == token {
				return token
			}
		}
		require.True(s.t, time.Now().Before(deadline), "token %s never expired", token)
	}
}

// signIn follows the link by which a shop hands the page a JWT.
func signIn(tab *browser.Tab, customer string) {
	browser.Eval[string](tab, `location.hash = "jwt=`+testrig.JWT(customer)+`"`)
	tab.WaitText("#customer", customer)
}
