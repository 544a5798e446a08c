package handlers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/service"
)

func TestCopiesAtOnceMakeOneOrder(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		instances := []*shop{s, s.another()}
		for round, copies := range []int{20, 20, 50, 50} {
			s.putProduct("LAST", `{"name":"The last one","price":100,"stock":1}`)
			buyer, key := customer(fmt.Sprint(round)), uuid.NewString()
			if round%2 == 0 {
				key = s.token(buyer)
			}
			replies := atOnce(copies, func(i int) reply { return instances[i%2].order(buyer, key, basket("LAST", 1)) })
			firsts := 0
			for _, r := range replies {
				require.Equal(t, replies[0].body, r.is(201).body)
				if !r.replayed() {
					firsts++
				}
			}
			require.Equal(t, 1, firsts)
			require.Equal(t, round+1, s.count("orders"))
			require.Equal(t, "0", s.stock("LAST"))
		}
	})
}

func TestBuyersBuyExactlyTheStock(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		instances := []*shop{s, s.another()}
		s.putProduct("HOT", `{"name":"Hot","price":100,"stock":250}`)
		replies := atOnce(500, func(i int) reply {
			return instances[i%2].order(backendFor(fmt.Sprint(i)), uuid.NewString(), basket("HOT", 1))
		})
		require.Equal(t, map[string]int{"201": 250, "out_of_stock": 250}, tally(replies))
		require.Equal(t, "0", s.stock("HOT"))
		require.Equal(t, 250, s.count("orders"))
		require.Equal(t, 250, s.count("order_tokens"))
	})
}

func TestAVoidAgreesWithTheOrderThatItRaces(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const races = 100
		instances, keys := []*shop{s, s.another()}, make([]string, races)
		buyer := func(race int) caller { return backendFor(fmt.Sprint(race)) }
		for race := range keys {
			if keys[race] = uuid.NewString(); race%4 < 2 {
				keys[race] = s.token(buyer(race))
			}
		}
		replies := atOnce(2*races, func(i int) reply {
			race := i / 2
			if i%2 == 0 {
				return s.order(buyer(race), keys[race], basket("TEA", 1))
			}
			return instances[race%2].call(buyer(race), "POST /order-tokens/"+keys[race]+"/void", "")
		})
		placed := 0
		for race := range races {
			order, void := replies[2*race], replies[2*race+1].is(200)
			if void.get("state") == "used" {
				require.Equal(t, order.is(201).body, void.get("order"))
				placed++
			} else {
				require.Equal(t, `{"state":"voided"}`, void.body)
				order.refused(422, "key_voided")
			}
		}
		require.Equal(t, placed, s.count("orders"))
	})
}

func TestACopyWaitsForTheFirstAndHoldsUpNobodyElse(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer := customer("a")
		key := s.token(buyer)
		impatient := s.another(func(c *service.Config, _ *handlers.Config) { c.Wait = 100 * time.Millisecond })
		holder := s.another().db.Write.Begin()
		defer holder.Rollback()
		require.NoError(t, holder.Exec("UPDATE order_tokens SET claim_id = 1 WHERE token = ?", key).Error)

		waiting := make(chan []reply)
		go func() { waiting <- atOnce(2, func(int) reply { return s.order(buyer, key, basket("MUG", 1)) }) }()
		impatient.order(buyer, key, basket("MUG", 1)).refused(409, "in_progress")
		if !s.db.IsSQLite() { // whose one lock is the whole database
			others := atOnce(32, func(i int) reply { return s.order(backendFor(fmt.Sprint(i)), uuid.NewString(), basket("MUG", 1)) })
			require.Equal(t, map[string]int{"201": 32}, tally(others))
		}
		require.NoError(t, holder.Rollback().Error)

		require.Equal(t, map[string]int{"201": 2}, tally(<-waiting))
		require.True(t, impatient.order(buyer, key, basket("MUG", 1)).is(201).replayed())
		require.Equal(t, 1, s.count("orders WHERE customer_id = 'a'"))
	})
}
