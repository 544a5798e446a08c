package handlers_test

import (
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/service"
)

// newGuest returns a guest and the token that came with their cookie.
func (s *shop) newGuest() (caller, string) {
	r := s.call(nil, "GET /order-tokens", "").is(200)
	cookie, err := http.ParseSetCookie(r.header.Get("Set-Cookie"))
	require.NoError(s.t, err)
	require.True(s.t, cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode && cookie.MaxAge > 0)
	return caller{"Cookie", cookie.Name + "=" + cookie.Value}, r.get("token")
}

func TestWhoMayCallWhat(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	guest, _ := s.newGuest()
	for _, who := range []caller{
		nil, {"Authorization", "Bearer wrong"}, {"Authorization", "Basic " + testrig.APIKey}, {"Authorization", "Bearer "},
		guest.with("Authorization", "Bearer "+testrig.JWT("a")+"x"), customer(""), customer("guest:0"),
	} {
		require.Equal(t, "no-store", s.call(who, "GET /orders", "").refused(401, "unauthorized").header.Get("Cache-Control"))
		s.call(who, "GET /products", "").refused(401, "unauthorized")
	}
	for _, who := range []caller{guest, customer("a")} {
		s.call(who, "GET /admin/api/orders", "").refused(403, "forbidden")
	}
	s.call(backOffice, "GET /orders", "").refused(400, "customer_missing")
	s.call(backOffice, "GET /order-tokens", "").refused(400, "customer_missing")
	require.Equal(t, "a", s.order(customer("a").with("X-Customer-Id", "b"), uuid.NewString(), basket("TEA", 1)).get("customer_id"))

	strict := s.another(func(_ *service.Config, c *handlers.Config) {
		c.Guests, c.BackendOnlyOrders, c.APIKeys = false, true, []string{"", "the-next-key-0123456789", testrig.APIKey}
	})
	strict.call(nil, "GET /order-tokens", "").refused(401, "unauthorized")
	strict.call(guest, "GET /order-tokens", "").refused(401, "unauthorized")
	strict.call(caller{"Authorization", "Bearer the-next-key-0123456789"}, "GET /products", "").is(200)
	key := strict.token(customer("a"))
	strict.order(customer("a"), key, basket("MUG", 1)).refused(403, "forbidden")
	strict.order(backendFor("a"), key, basket("MUG", 1)).is(201)
	strict.call(customer("a"), "POST /orders/"+key+"/cancel", "").refused(403, "forbidden")
	require.Equal(t, "used", strict.call(customer("a"), "POST /order-tokens/"+key+"/void", "").get("state"))
}

func TestAGuestSignsInMidCheckout(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		guest, used := s.newGuest()
		unused, abandoned := s.token(guest), s.token(guest)
		first := s.another().order(guest, used, basket("MUG", 1)).is(201)
		require.Equal(t, "guest", first.get("placed_by"))

		both := guest.with(customer("ann")...)
		again := s.order(both, used, basket("MUG", 1)).is(201)
		require.True(t, again.replayed())
		require.Equal(t, first.body, again.body)
		s.order(both, used, basket("MUG", 2)).refused(422, "key_reused")
		require.Equal(t, first.body, s.call(both, "GET /order-tokens/"+used, "").get("order"))
		require.Equal(t, "voided", s.call(both, "POST /order-tokens/"+abandoned+"/void", "").get("state"))
		require.Equal(t, first.body, s.order(both, unused, basket("MUG", 1)).refused(422, "possible_duplicate").get("order"))

		require.Equal(t, "ann", s.order(both, unused, basket("TEA", 1)).is(201).get("customer_id"))
		require.True(t, s.order(customer("ann"), unused, basket("TEA", 1)).is(201).replayed())
		s.order(customer("ann"), used, basket("MUG", 1)).refused(422, "key_taken")
	})
}

func TestOtherOrigins(t *testing.T) {
	const ours, theirs = "https://shop.example", "https://other.example"
	s := newShop(t, testrig.SQLite, func(_ *service.Config, c *handlers.Config) { c.CORSOrigins = []string{ours} })
	guest, key := s.newGuest()

	foreign := s.order(guest.with("Origin", theirs), key, basket("MUG", 1)).refused(403, "forbidden")
	require.Empty(t, foreign.header.Get("Access-Control-Allow-Origin"))
	s.call(guest.with("Sec-Fetch-Site", "same-site", "Origin", theirs), "POST /order-tokens/"+key+"/void", "").refused(403, "forbidden")

	preflight := s.call(caller{"Origin", ours, "Access-Control-Request-Method", "POST"}, "OPTIONS /orders", "").is(204)
	require.Contains(t, preflight.header.Get("Access-Control-Allow-Headers"), "Idempotency-Key")
	refusal := s.order(guest.with("Origin", ours), key, basket("MUG", 101)).refused(422, "out_of_stock")
	require.Equal(t, ours, refusal.header.Get("Access-Control-Allow-Origin"))
	require.Equal(t, "Location,Retry-After,Idempotent-Replayed,X-Request-Id", refusal.header.Get("Access-Control-Expose-Headers"))
	s.order(guest.with("Origin", s.url), key, basket("MUG", 1)).is(201)
}

func TestTheRateLimit(t *testing.T) {
	s := newShop(t, testrig.SQLite, func(_ *service.Config, c *handlers.Config) { c.RateLimit = 2 })
	proxied := s.another(func(_ *service.Config, c *handlers.Config) { c.TrustedProxies = []string{"127.0.0.1"} })
	allowed := func(s *shop, callers ...caller) int {
		return tally(atOnce(len(callers), func(i int) reply { return s.call(callers[i], "GET /order-tokens", "") }))["200"]
	}
	from := func(address string) caller { return caller{"X-Forwarded-For", address} }

	require.Equal(t, 3, allowed(s, customer("a"), customer("a"), customer("a"), customer("b")))
	s.call(customer("a"), "GET /orders", "").refused(429, "rate_limited")
	require.Equal(t, 3, allowed(s, backendFor("a"), backendFor("a"), backendFor("a")))
	require.Equal(t, 2, allowed(s, from("192.0.2.1"), from("192.0.2.2"), from("192.0.2.3")))
	require.Equal(t, 3, allowed(proxied, from("192.0.2.1"), from("192.0.2.2"), from("192.0.2.3")))
	require.Equal(t, 2, allowed(proxied, from("2001:db8::1"), from("2001:db8::2"), from("2001:db8::3")))
}
