package handlers_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/redismarks"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/service"
)

func matchProducts(c *service.Config, _ *handlers.Config) { c.DuplicateMatch = service.MatchProduct }

// withRedis gives each instance marks that Redis is trusted with after trustAfter.
func withRedis(t *testing.T, redis *testrig.Redis, trustAfter time.Duration) option {
	return func(c *service.Config, _ *handlers.Config) {
		marks, err := redismarks.Open(redis.URL, trustAfter, slog.New(slog.DiscardHandler))
		require.NoError(t, err)
		t.Cleanup(func() { _ = marks.Close() })
		c.Redis = marks
	}
}

// eachWindow runs a test on each engine with the window in the database, in a Redis that has
// just started, and in one that is trusted.
func eachWindow(t *testing.T, test func(t *testing.T, s *shop), options ...option) {
	t.Run("database", func(t *testing.T) { eachShop(t, test, options...) })
	for name, trustAfter := range map[string]time.Duration{"new redis": time.Hour, "trusted redis": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
				test(t, newShop(t, engine, append(options, withRedis(t, testrig.StartRedis(t), trustAfter))...))
			})
		})
	}
}

func TestTheWindowCatchesASecondKey(t *testing.T) {
	eachWindow(t, func(t *testing.T, s *shop) {
		buyer := customer("a")
		order := func(body string) reply { return s.order(buyer, uuid.NewString(), body) }
		cancel := func(r reply) { s.call(buyer, "POST /orders/"+r.get("order_no")+"/cancel", "").is(200) }

		order(basket("MUG", 2, `"expected_total":1`)).refused(422, "price_changed") // which opens no window
		first := order(basket("MUG", 2)).is(201)
		key := s.token(buyer)
		split := `{"items":[{"sku":"MUG","quantity":1},{"sku":"MUG","quantity":1}],"metadata":{"tab":2},"expected_total":1}`
		require.Equal(t, first.body, s.order(buyer, key, split).refused(422, "possible_duplicate").get("order"))
		order(basket("MUG", 3)).is(201)
		s.order(customer("b"), uuid.NewString(), basket("MUG", 2)).is(201)

		second := s.order(buyer, key, basket("MUG", 2, `"allow_duplicate":true`)).is(201)
		require.Equal(t, first.get("order_no"), second.get("duplicate_of"))
		require.Equal(t, second.body, order(basket("MUG", 2)).get("order"))
		cancel(second)
		require.Equal(t, first.body, order(basket("MUG", 2)).get("order"))
		cancel(first)
		require.Empty(t, order(basket("MUG", 2, `"allow_duplicate":true`)).is(201).get("duplicate_of"))

		s.pass(4 * time.Minute)
		order(basket("MUG", 2)).refused(422, "possible_duplicate") // which does not extend it
		s.pass(time.Minute)
		order(basket("MUG", 2)).is(201)
		s.pass(4 * time.Minute)
		s.sweep()
		order(basket("MUG", 2)).refused(422, "possible_duplicate")
	})
}

func TestRacingKeysWithOneBasketMakeOneOrder(t *testing.T) {
	eachWindow(t, func(t *testing.T, s *shop) {
		const buyers, keysEach = 8, 10
		instances := []*shop{s, s.another()}
		// Each buyer's first order takes the last unit, and the others must be shown that order.
		tokens := make([]string, buyers*keysEach)
		for i := range tokens {
			if i < buyers {
				s.putProduct(fmt.Sprint(i), `{"name":"Rare","price":1,"stock":1}`)
			}
			tokens[i] = s.token(backendFor(fmt.Sprint(i % buyers)))
		}
		replies := atOnce(len(tokens), func(i int) reply {
			return instances[i/buyers%2].order(backendFor(fmt.Sprint(i%buyers)), tokens[i], basket(fmt.Sprint(i%buyers), 1))
		})
		require.Equal(t, map[string]int{"201": buyers, "possible_duplicate": buyers * (keysEach - 1)}, tally(replies))
		require.Equal(t, buyers, s.count("orders"))
	})
}

func TestMatchingByProduct(t *testing.T) {
	eachWindow(t, func(t *testing.T, s *shop) {
		instances, buyer := []*shop{s, s.another()}, customer("a")
		replies := atOnce(10, func(i int) reply { return instances[i%2].order(buyer, uuid.NewString(), basket("MUG", i+1)) })
		require.Equal(t, map[string]int{"201": 1, "possible_duplicate": 9}, tally(replies))
		s.order(buyer, uuid.NewString(), `{"items":[{"sku":"TEA","quantity":1},{"sku":"MUG","quantity":50}]}`).refused(422, "possible_duplicate")
		s.order(buyer, uuid.NewString(), basket("TEA", 1)).is(201)
	}, matchProducts)
}

func TestTheWindowCanBeTurnedOff(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		replies := atOnce(5, func(int) reply { return s.order(customer("a"), uuid.NewString(), basket("MUG", 1)) })
		require.Equal(t, map[string]int{"201": 5}, tally(replies))
	}, func(c *service.Config, _ *handlers.Config) { c.DuplicateWindow = 0 })
}

func TestTheWindowOutlivesRedis(t *testing.T) {
	t.Parallel()
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		const trustAfter = 3 * time.Second
		redis := testrig.StartRedis(t)
		s := newShop(t, engine, withRedis(t, redis, trustAfter))
		order := func(quantity int) reply { return s.order(customer("a"), uuid.NewString(), basket("TEA", quantity)) }

		// An order that leaves no mark in the database was decided by Redis.
		quantity := 0
		for marks := -1; marks != s.count("window_marks"); time.Sleep(100 * time.Millisecond) {
			quantity++
			require.Less(t, quantity, 300, "Redis was never trusted")
			marks = s.count("window_marks")
			order(quantity).is(201)
		}
		order(quantity).refused(422, "possible_duplicate")

		redis.Kill()
		order(quantity).refused(422, "possible_duplicate")
		order(1000).is(201)
		order(1000).refused(422, "possible_duplicate")

		redis.Start()
		restarted := s.another() // it never saw the failure
		for _, quantity := range []int{quantity, 1000} {
			restarted.order(customer("a"), uuid.NewString(), basket("TEA", quantity)).refused(422, "possible_duplicate")
		}
	})
}
