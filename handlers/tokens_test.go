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

func TestATokensStates(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer := customer("a")
		state := func(key string) string { return s.call(buyer, "GET /order-tokens/"+key, "").is(200).get("state") }
		void := func(key string) reply { return s.call(buyer, "POST /order-tokens/"+key+"/void", "") }
		listed := func(query string) []string {
			return s.call(backOffice, "GET /admin/api/tokens?"+query, "").is(200).column("token")
		}

		issued := s.call(buyer, "GET /order-tokens", "").is(200)
		require.Equal(t, "no-store", issued.header.Get("Cache-Control"))
		require.Empty(t, issued.header.Get("ETag"))
		expiresAt, err := time.Parse(time.RFC3339, issued.get("expires_at"))
		require.NoError(t, err)
		require.WithinDuration(t, time.Now().Add(24*time.Hour), expiresAt, time.Minute)
		unused, used, voided, unseen := issued.get("token"), s.token(buyer), s.token(buyer), uuid.NewString()
		require.Equal(t, issued.body, s.call(buyer, "GET /order-tokens/"+unused, "").body)

		order := s.order(buyer, used, basket("MUG", 1)).is(201)
		require.Equal(t, order.body, s.call(buyer, "GET /order-tokens/"+used, "").get("order"))
		require.Equal(t, `{"state":"used","order":`+order.body+`}`, void(used).body)
		s.call(buyer, "GET /order-tokens/"+unseen, "").refused(404, "not_found")
		for _, key := range []string{voided, voided, unseen} {
			require.Equal(t, `{"state":"voided"}`, void(key).body)
		}
		void("AAAAAAAAAAAAAAAAAAAAA").refused(404, "not_found")
		void("undefined").refused(400, "key_invalid")
		require.Equal(t, []string{voided, used, unused}, listed(""))
		require.Equal(t, []string{unused}, listed("state=issued"))
		require.Equal(t, []string{used}, listed("state=used&customer_id=a"))
		require.Equal(t, []string{unseen}, listed("source=client"))

		s.pass(24 * time.Hour)
		for range 2 { // before the sweeper has written the expiry down, and after
			require.Equal(t, "expired", state(unused))
			require.Equal(t, []string{unused}, listed("state=expired"))
			require.Equal(t, []string{unused}, listed("state=expired&customer_id=a"))
			require.Empty(t, listed("state=issued"))
			s.sweep()
		}
		s.pass(7*24*time.Hour - time.Minute)
		s.sweep()
		s.order(buyer, unused, basket("TEA", 1)).refused(422, "token_expired")

		s.pass(time.Minute)
		s.sweep()
		s.order(buyer, unused, basket("TEA", 1)).refused(422, "token_unknown")
		require.Equal(t, "used", state(used))
		for _, key := range []string{voided, unseen} {
			require.Equal(t, "voided", state(key))
			s.order(buyer, key, basket("TEA", 1)).refused(422, "key_voided")
		}
	})
}

func TestASlowClockCannotUndoAnExpiry(t *testing.T) {
	eachShop(t, func(_ *testing.T, s *shop) {
		slow := s.another(func(c *service.Config, _ *handlers.Config) { c.Now = time.Now })
		buyer := customer("a")
		key := s.token(buyer)
		s.pass(25 * time.Hour)
		s.order(buyer, key, basket("MUG", 1)).refused(422, "token_expired")
		slow.order(buyer, key, basket("MUG", 1)).refused(422, "token_expired")
	})
}

func TestSweepersCatchUpTogether(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		for range 5 { // more than two statements' worth
			atOnce(50, func(i int) (r reply) {
				for range 9 {
					_, _ = s.service.IssueToken(t.Context(), fmt.Sprint(i))
				}
				return r
			})
		}
		require.Equal(t, 2250, s.count("order_tokens"))
		s.order(customer("a"), uuid.NewString(), basket("TEA", 1)).is(201)
		s.pass(9 * 24 * time.Hour)
		fresh := s.token(customer("a"))

		other := s.another()
		done := make(chan error)
		go func() { done <- other.service.Sweep(t.Context()) }()
		mine, theirs := s.service.Sweep(t.Context()), <-done
		require.True(t, mine == nil || theirs == nil, "%v, %v", mine, theirs) // one may yield to the other
		require.Equal(t, 2, s.count("order_tokens"))
		require.Zero(t, s.count("window_marks"))
		s.order(customer("a"), fresh, basket("TEA", 1)).is(201)
	})
}
