package handlers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/bulk"
)

func TestAdminOverviewCountsEveryInstance(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		ann, other := customer("ann"), s.another()
		s.token(ann) // will have expired
		s.pass(25 * time.Hour)
		used, voided := s.token(ann), s.token(ann)
		s.token(ann)
		s.call(ann, "POST /order-tokens/"+voided+"/void", "").is(200)
		s.order(ann, uuid.NewString(), basket("TEA", 1)).is(201)
		s.order(ann, used, basket("MUG", 1)).is(201)
		for _, instance := range []*shop{s, other, s} {
			instance.order(ann, used, basket("MUG", 1)).is(201)
			instance.flushAttempts()
		}
		s.order(ann, used, basket("MUG", 2)).refused(422, "key_reused")
		for range 2 {
			s.order(ann, uuid.NewString(), basket("MUG", 1)).refused(422, "possible_duplicate")
		}
		s.flushAttempts()

		c := s.clerk()
		c.open("/admin").says("2 Orders 3 Tokens issued 1 Used 1 Waiting 0 Expired 1 Voided 6 duplicates stopped", "3 Replays", "1 Changed", "2 In the window")
		c.open("/admin?period=7d").says("2 Orders 4 Tokens issued 1 Used 1 Waiting 1 Expired 1 Voided 6 duplicates")
		s.pass(7 * time.Hour)
		c.open("/admin?period=6h").says("0 Orders 0 Tokens issued", "0 duplicates")
		c.open("/admin?period=ever").is(400)
	})
}

func TestAdminOverviewOfABusyShopFollowsTheSweeps(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const many = 20_500
		rows := bulk.Into("order_tokens", many, "token", "customer_id", "source", "state", "created_at", "expires_at", "claim_id")
		name := func(i int) string { return fmt.Sprintf("T%020d", i) }
		for i, now := 0, time.Now().UTC().Truncate(time.Second); i < many; i++ {
			issued, state := now.Add(-time.Duration(1+i%3*8)*time.Hour), "voided"
			if i < 30 {
				state = "issued"
			}
			rows.Add(name(i), "ann", "issued", state, issued, issued.Add(24*time.Hour), 0)
		}
		_, err := rows.Exec(s.db.Write.WithContext(t.Context()))
		require.NoError(t, err)
		ann := customer("ann")
		s.clerk().open("/admin?period=7d").says("not been counted yet").omits("Tokens issued")
		afterSweep := func(figures string) {
			t.Helper()
			s.sweep()
			s.clerk().open("/admin?period=7d").says(figures)
		}
		afterSweep("0 Orders 20,500 Tokens issued 0 Used 30 Waiting 0 Expired 20,470 Voided")

		s.order(ann, name(0), basket("MUG", 1)).is(201)
		s.call(ann, "POST /order-tokens/"+name(1)+"/void", "").is(200)
		s.token(ann)
		s.pass(time.Hour)
		afterSweep("1 Orders 20,501 Tokens issued 1 Used 29 Waiting 0 Expired 20,471 Voided")
		s.pass(24 * time.Hour)
		afterSweep("1 Orders 20,501 Tokens issued 1 Used 0 Waiting 29 Expired 20,471 Voided")
		s.call(ann, "POST /order-tokens/"+name(2)+"/void", "").is(200)
		afterSweep("1 Orders 20,501 Tokens issued 1 Used 0 Waiting 28 Expired 20,472 Voided")

		s.pass(8 * 24 * time.Hour)
		afterSweep("0 Orders 0 Tokens issued")
		require.Equal(t, 1, s.count("activity_counts"), "only the current bucket is left")
	})
}
