//go:build linux

package faults

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func asCustomer(request Request) Request {
	request.Header = http.Header{"Authorization": {"Bearer " + testrig.JWT(request.Customer)}}
	request.Customer = ""
	return request
}

func TestNginxResendsToAnotherInstance(t *testing.T) {
	s, request := newShop(t, testrig.MariaDB), newOrder()
	lossy := testrig.NewProxy(t, s.wired.Addr)
	other := s.another()
	nginx := StartNginx(t, Resending, lossy.Addr, other.Addr)

	lossy.Once("POST /orders", testrig.DropReply)
	resent := asCustomer(request).Expect(t, nginx, http.StatusCreated)
	require.Equal(t, lossy.Addr+", "+other.Addr, resent.Header.Get(UpstreamsHeader))
	assert.True(t, resent.Replayed())

	// A layer further out resends it too, with a fresh login and headers of its own.
	again := request
	again.Customer, again.Header = "", http.Header{
		"Authorization":   {"Bearer " + testrig.JWT(request.Customer)},
		"Traceparent":     {"00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"},
		"User-Agent":      {"another-layer/1.0"},
		"X-Forwarded-For": {"192.0.2.7"},
	}
	assert.Equal(t, resent.Body, again.Expect(t, nginx, http.StatusCreated).Body)
	s.requireOrders(1)
}

func TestCacheNeverServesATokenTwice(t *testing.T) {
	instance := testrig.Serve(t, testrig.SQLite.NewDatabase(t))
	// This cache keeps every 200 that does not forbid it, whoever asked.
	const caching = "proxy_cache answers; proxy_cache_valid 200 10m; proxy_ignore_headers Vary;"
	fetchTwice := func(nginx string) (first, second Answer) {
		fetch := asCustomer(Get("ada", "/order-tokens"))
		return fetch.Expect(t, nginx, http.StatusOK), fetch.Expect(t, nginx, http.StatusOK)
	}

	first, second := fetchTwice(StartNginx(t, caching, instance.Addr))
	assert.NotEqual(t, first.Token, second.Token)
	assert.Equal(t, "no-store", first.Header.Get("Cache-Control"))
	assert.Empty(t, first.Header.Get("ETag"))

	// That header is all that stops it.
	first, second = fetchTwice(StartNginx(t, caching+"proxy_ignore_headers Cache-Control;", instance.Addr))
	assert.Equal(t, first.Token, second.Token)
}
