package main

import (
	"errors"
	"net/http"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/bench/load"
	"github.com/orderonce/orderonce/internal/testrig"
)

const bigOrderLines = 2000

// shoppers is enough signed-in customers, or guests, to keep each far under the rate limit.
func (o *options) shoppers() int {
	const perSecond = 10_000
	return min(customers, int(perSecond*o.Seconds))
}

// ownOrders has shoppers place small orders themselves. identify adds a shopper's credentials.
func (a *arena) ownOrders(identify func(c *load.Conn, shopper int)) runner {
	shoppers := a.shoppers()
	return a.repeat(func(c *load.Conn) error {
		n := a.next()
		c.Start(http.MethodPost, "/orders")
		identify(c, n%shoppers)
		c.Header("Idempotency-Key", keyOf(n))
		return a.place(c, a.smallBasket(c, n, shoppers))
	})
}

func jwtRow(s *session, sh *sheet) error {
	logins := make([]string, s.shoppers())
	for shopper := range logins {
		logins[shopper] = "Bearer " + testrig.JWT(customerOf(shopper))
	}
	return s.againstPlain(sh, entry{
		label: "Small orders with a JWT",
		flags: []string{"--jwt-secret", testrig.JWTSecret},
		workload: func(a *arena) (runner, error) {
			return a.ownOrders(func(c *load.Conn, shopper int) { c.Header("Authorization", logins[shopper]) }), nil
		},
	})
}

// guestsRow plays a proxy, which names each guest's address in a header.
func guestsRow(s *session, sh *sheet) error {
	addresses := make([]string, s.shoppers())
	address := netip.MustParseAddr("198.18.0.0") // reserved for benchmarks
	for guest := range addresses {
		address = address.Next()
		addresses[guest] = address.String()
	}
	guests := func(a *arena) (runner, error) {
		cookies := make([]string, s.shoppers())
		_, err := a.crowd.Run(a.ctx, load.Limit{Count: len(cookies)}, func(c *load.Conn) error {
			guest := a.next()
			c.Start(http.MethodGet, "/order-tokens")
			c.Header("X-Forwarded-For", addresses[guest])
			answer, err := c.Expect(http.StatusOK, nil)
			if err == nil {
				cookies[guest] = answer.Cookie
			}
			return err
		})
		return a.ownOrders(func(c *load.Conn, guest int) {
			c.Header("X-Forwarded-For", addresses[guest])
			c.Header("Cookie", cookies[guest])
		}), err
	}
	return s.againstPlain(sh, entry{label: "Small orders from guests", flags: []string{"--guests", "--trusted-proxy", "127.0.0.1"}, workload: guests})
}

func checkoutRow(s *session, sh *sheet) error {
	return s.againstPlain(sh, entry{label: "Checkouts of two requests", workload: timed(func(a *arena, c *load.Conn) error {
		n := a.next()
		token, err := fetchToken(c, customerOf(n))
		if err != nil {
			return err
		}
		startOrder(c, customerOf(n), string(token))
		return a.place(c, a.smallBasket(c, n, customers))
	})})
}

func redisWindowRow(s *session, sh *sheet) error {
	return s.againstPlain(sh, entry{label: "Small orders with --redis", redis: true, workload: smallOrders})
}

// bigOrderRow adds one client that sends the largest order there may be, again and again without a pause.
func bigOrderRow(s *session, sh *sheet) error {
	var big rounds
	mixed := func(a *arena) (runner, error) {
		small, wholesaler := a.crowd[1:], a.crowd[:1]
		return func(length time.Duration) (sample, error) {
			limit := load.Limit{Time: length}
			var beside errgroup.Group
			beside.Go(func() error {
				result, err := a.observe(func() (load.Result, error) { return wholesaler.Run(a.ctx, limit, a.bigOrder) })
				if length == s.runTime() { // not the warm-up
					big = append(big, sample{rate: result.rate, p50Ms: result.p50Ms, p99Ms: result.p99Ms})
				}
				return err
			})
			result, err := a.observe(func() (load.Result, error) { return small.Run(a.ctx, limit, a.smallOrder) })
			return result, errors.Join(err, beside.Wait())
		}, nil
	}
	if err := s.againstPlain(sh, entry{label: "Small orders beside big ones", connections: s.Connections + 1, workload: mixed}); err != nil {
		return err
	}
	sh.add("The big ones", big.typical(), "one client, with no pause; their CPU is counted above")
	return nil
}

func (a *arena) bigOrder(c *load.Conn) error {
	n := a.next()
	c.Scratch = appendBasket(c.Scratch[:0], a.catalogue, n, customers, bigOrderLines)
	startOrder(c, customerOf(n), keyOf(n))
	return a.place(c, c.Scratch)
}
