package handlers_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestAnOrdersLife(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer, key := customer("a"), uuid.NewString()
		placed := s.order(buyer, key, `{"items":[{"sku":"MUG","quantity":2},{"sku":"TEA","quantity":5},{"sku":"MUG","quantity":1}]}`).is(201)
		staff := func(action string) reply { return s.call(backOffice, "POST /admin/api/orders/"+key+"/"+action, "") }
		for range 2 {
			confirmed := staff("confirm").is(200)
			require.Equal(t, "confirmed 2", confirmed.get("status")+" "+confirmed.get("version"))
		}
		s.call(buyer, "POST /orders/"+key+"/cancel", "").refused(422, "invalid_transition")

		s.putProduct("TEA", `{"name":"Tea","price":750,"stock":10}`) // the order took none of this
		instances := []*shop{s, s.another()}
		for _, r := range atOnce(10, func(i int) reply { return instances[i%2].call(backOffice, "POST /admin/api/orders/"+key+"/cancel", "") }) {
			require.Equal(t, "cancelled 3", r.is(200).get("status")+" "+r.get("version"))
			require.Equal(t, placed.get("items"), r.get("items"))
		}
		require.Equal(t, "100 10", s.stock("MUG")+" "+s.stock("TEA"))
		staff("confirm").refused(422, "invalid_transition")
		require.Equal(t, staff("cancel").body, s.call(buyer, "POST /orders/"+key+"/cancel", "").is(200).body)
		require.Equal(t, staff("cancel").body, s.call(backOffice, "GET /admin/api/orders/"+key, "").is(200).body)
		s.call(backOffice, "POST /admin/api/orders/nonsense/confirm", "").refused(404, "not_found")
	})
}

func TestErasureRemovesMetadataAndKeepsKeysSpent(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer, key, body := customer("shop/7"), uuid.NewString(), basket("MUG", 1, `"metadata":{"street":"Secret Lane"}`)
		s.order(buyer, key, body).is(201)
		s.order(customer("other"), uuid.NewString(), basket("MUG", 1, `"metadata":{"street":"High Street"}`)).is(201)

		require.Equal(t, "1", s.call(backOffice, "POST /admin/api/customers/shop%2F7/erase", "").is(200).get("orders_erased"))
		require.Equal(t, 1, s.count("api_idempotency"))
		if s.db.IsSQLite() {
			for _, file := range []string{s.db.File, s.db.File + "-wal"} {
				stored, err := os.ReadFile(file)
				require.NoError(t, err)
				require.False(t, bytes.Contains(stored, []byte("Secret Lane")), file)
			}
		}
		require.Equal(t, []string{`{"street":"High Street"}`, "{}"}, s.call(backOffice, "GET /admin/api/orders", "").column("metadata"))

		again := s.order(buyer, key, body).is(201)
		require.True(t, again.replayed())
		require.Equal(t, "{}", again.get("metadata"))
		s.order(buyer, key, basket("MUG", 1)).refused(422, "key_reused")
	})
}
