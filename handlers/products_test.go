package handlers_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestProductsArePutAndRead(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const sku = "A+B 1/stock?%"
		path := "/products/" + url.PathEscape(sku)
		put := func(body string) reply { return s.call(backOffice, "PUT /admin/api"+path, body) }

		require.Equal(t, `{"sku":"`+sku+`","name":"Odd","price":5,"currency":"JPY","in_stock":true,"stock":null}`,
			put(`{"name":"Odd","price":5,"currency":"JPY"}`).is(201).body)
		require.Equal(t, "0", put(`{"name":"Odd","price":5,"stock":0}`).is(200).get("stock"))
		require.Equal(t, "0", put(`{"name":"100% odd","price":6}`).is(200).get("stock"))
		require.Equal(t, `{"sku":"`+sku+`","name":"100% odd","price":6,"currency":"JPY","in_stock":false}`, s.call(customer("a"), "GET "+path, "").body)
		require.Equal(t, "null", put(`{"name":"100% odd","price":6,"stock":null}`).get("stock"))
		for _, body := range []string{`{"name":"x"}`, `{"price":1}`, `{"name":"x","price":19.99}`, `{"name":"x","price":1,"stock":-1}`, `{"name":"x","price":1,"currency":"??"}`} {
			put(body).refused(400, "invalid_request")
		}

		s.call(backOffice, "GET /products/mug", "").refused(404, "not_found")
		s.putProduct("mug", `{"name":"Small cup","price":1}`)
		list := func(query string) reply { return s.call(backOffice, "GET /products?"+query, "").is(200) }
		first := list("limit=3")
		require.Equal(t, []string{sku, "MUG", "TEA"}, first.column("sku"))
		require.Equal(t, []string{"mug"}, list("cursor="+first.get("next_cursor")).column("sku"))
		require.Equal(t, []string{"mug"}, list("q=SMALL").column("sku"))
		require.Equal(t, []string{sku}, list("q=%25").column("sku"))
		require.Equal(t, []string{"mug"}, list("q=mug&cursor="+first.get("next_cursor")).column("sku"))
		require.Empty(t, list("q=_").column("sku"))
	})
}

func TestAStockAdjustmentReplaysForEver(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		instances := []*shop{s, s.another()}
		adjust := func(i int, sku, key, body string) reply {
			return instances[i%2].call(backOffice.with("Idempotency-Key", key), "POST /admin/api/products/"+sku+"/stock", body)
		}
		for _, r := range atOnce(10, func(i int) reply { return adjust(i, "MUG", "delivery 7", `{"delta":20}`) }) {
			require.Equal(t, "120", r.is(200).get("stock"))
		}
		s.pass(1000 * 24 * time.Hour)
		s.sweep()
		require.True(t, adjust(0, "MUG", "delivery 7", `{"delta":2e1}`).is(200).replayed())
		adjust(0, "MUG", "delivery 7", `{"delta":21}`).refused(422, "key_reused")

		adjust(0, "MUG", "", `{"delta":1}`).refused(400, "key_missing")
		adjust(0, "MUG", "next", `{}`).refused(400, "invalid_request")
		adjust(0, "MUG", "next", `{"delta":9007199254740991}`).refused(400, "invalid_request")
		adjust(0, "MUG", "next", `{"delta":-121}`).refused(422, "out_of_stock")
		adjust(0, "TEA", "next", `{"delta":1}`).refused(400, "invalid_request")
		adjust(0, "NONE", "next", `{"delta":1}`).refused(404, "not_found")
		adjust(0, "MUG", "next", `{"delta":-120}`).is(200)
		require.Equal(t, "0", s.stock("MUG"))
	})
}
