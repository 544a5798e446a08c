package handlers_test

import (
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestAnOrderIsPlacedAndReplayed(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer := customer("17850")
		key := s.token(buyer)
		require.Regexp(t, `^[0-9A-Za-z]{21}$`, key)

		first := s.order(buyer, key, `{"items":[{"sku":"MUG","quantity":2},{"sku":"TEA","quantity":1},{"sku":"MUG","quantity":1}],
			"expected_total":6150, "metadata":{"z":"é😀","id":12345678901234567890123,"rate":0.10}}`).is(201)
		require.False(t, first.replayed())
		require.Equal(t, "/orders/"+key, first.header.Get("Location"))
		require.Equal(t, "no-store", first.header.Get("Cache-Control"))
		require.Equal(t, `{"order_no":"`+key+`","customer_id":"17850","status":"placed","version":1,"placed_by":"customer","currency":"USD","total":6150,`+
			`"items":[{"sku":"MUG","name":"Mug","quantity":2,"unit_price":1800},{"sku":"TEA","name":"Tea","quantity":1,"unit_price":750},`+
			`{"sku":"MUG","name":"Mug","quantity":1,"unit_price":1800}],"adjustments":[],`+
			`"metadata":{"z":"é😀","id":12345678901234567890123,"rate":0.10},"created_at":"`+first.get("created_at")+`"}`, first.body)
		require.Equal(t, first.body, s.call(buyer, "GET /orders/"+key, "").is(200).body)

		// Nothing that has changed since may refuse a replay.
		s.putProduct("MUG", `{"name":"Dearer mug","price":9999,"stock":0}`)
		s.pass(23 * time.Hour)
		respelled := `{"metadata":{"rate":1e-1,"id":1.2345678901234567890123e22,"\u007a":"\u00e9\ud83d\ude00"},"allow_duplicate":true,
			"items":[{"quantity":1.0,"sku":"\u004dUG"},{"sku":"MUG","quantity":2},{"sku":"TEA","quantity":1}]}`
		chunked := io.MultiReader(strings.NewReader(respelled))
		again := s.another().send(buyer.with("Idempotency-Key", `"`+key+`"`, "Content-Type", "text/plain"), "POST /orders", chunked).is(201)
		require.True(t, again.replayed())
		require.Equal(t, first.body, again.body)
		require.Equal(t, "/orders/"+key, again.header.Get("Location"))
		require.Equal(t, 1, s.count("orders"))
	})
}

func TestAChangedRequestIsRefusedWithTheFirstOrder(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer := customer("a")
		key := s.token(buyer)
		first := s.order(buyer, key, basket("MUG", 2, `"metadata":{"id":9007199254740993}`)).is(201)
		for _, changed := range []string{
			basket("MUG", 3, `"metadata":{"id":9007199254740993}`),
			basket("MUG", 2, `"metadata":{"id":9007199254740992}`),
			basket("MUG", 2),
			`{"items":[{"sku":"MUG","quantity":1},{"sku":"MUG","quantity":1}],"metadata":{"id":9007199254740993}}`,
		} {
			require.Equal(t, first.body, s.order(buyer, key, changed).refused(422, "key_reused").get("order"))
		}
		s.order(buyer, s.token(buyer), basket("MUG", 3)).is(201)
		require.Equal(t, "95", s.stock("MUG"))
	})
}

func TestARetryAfterCleanUpFindsItsOrder(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer := customer("a")
		for i, key := range []string{s.token(buyer), uuid.NewString()} {
			s.order(buyer, key, basket("MUG", 1)).is(201)
			cancelled := s.call(buyer, "POST /orders/"+key+"/cancel", "").is(200)
			s.pass(20 * 24 * time.Hour)
			s.sweep()
			require.Zero(t, s.count("api_idempotency"))

			again := s.order(buyer, key, basket("MUG", 1)).is(201)
			require.True(t, again.replayed())
			require.Equal(t, cancelled.body, again.body)
			s.order(buyer, key, basket("MUG", 2)).refused(422, "key_reused")
			require.Equal(t, i+1, s.count("orders"))
		}
	})
}

func TestKeysAreParsedAndComparedExactly(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer, body := customer("a"), basket("MUG", 1)
		s.call(buyer, "POST /orders", body).refused(400, "key_missing")
		for _, key := range []string{"", `""`} {
			s.order(buyer, key, body).refused(400, "key_missing")
		}
		for _, key := range []string{"null", "undefined", uuid.Nil.String(), "[object Object]", "V1StGXR8_Z5jdHi6B-myT", `"open`, "é", strings.Repeat("a", 300)} {
			require.Contains(t, s.order(buyer, key, body).refused(400, "key_invalid").get("detail"), "GET /order-tokens")
		}
		s.order(buyer.with("Idempotency-Key", uuid.NewString()), uuid.NewString(), body).refused(400, "key_invalid")

		token := s.token(buyer)
		flipped := strings.ToUpper(token)
		if flipped == token {
			flipped = strings.ToLower(token)
		}
		s.order(buyer, flipped, body).refused(422, "token_unknown")
		require.Zero(t, s.count("orders"))

		key := uuid.NewString()
		require.Equal(t, key, s.order(buyer, strings.ToUpper(key), body).is(201).get("order_no"))
		require.True(t, s.order(buyer.with("Idempotency-Key", `"`+key+`"`), key, body).is(201).replayed())
		s.call(buyer, "GET /orders/"+strings.ToUpper(key), "").is(200)
	})
}

func TestKeysDoNotCrossCustomers(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		owner, key := customer("ann"), uuid.NewString()
		unused := s.token(owner)
		s.order(owner, key, basket("MUG", 1, `"metadata":{"street":"private"}`)).is(201)
		for _, other := range []caller{customer("Ann"), customer("ann "), backendFor("bob")} {
			for _, key := range []string{key, unused} {
				taken := s.order(other, key, basket("MUG", 1, `"metadata":{"street":"private"}`)).refused(422, "key_taken")
				require.Empty(t, taken.get("order"))
				for _, route := range []string{"GET /orders/%s", "POST /orders/%s/cancel", "GET /order-tokens/%s", "POST /order-tokens/%s/void"} {
					s.call(other, fmt.Sprintf(route, key), "").refused(404, "not_found")
				}
			}
			require.Equal(t, "[]", s.call(other, "GET /orders", "").is(200).get("data"))
		}
		s.order(owner, unused, basket("TEA", 1)).is(201)
	})
}

func TestARefusalSpendsNothing(t *testing.T) {
	manyLines := `{"items":[` + strings.Repeat(`{"sku":"TEA","quantity":1},`, 2000) + `{"sku":"TEA","quantity":1}]}`
	priced := func(price int64, quantity int, members string) string {
		return fmt.Sprintf(`{"items":[{"sku":"X","quantity":%d,"unit_price":%d}]%s}`, quantity, price, members)
	}
	const most = 1<<53 - 1
	cases := []struct {
		body          string
		status        int
		code, pointer string
	}{
		{``, 400, "invalid_request", ""},
		{`{"items":`, 400, "invalid_request", ""},
		{`[]`, 400, "invalid_request", ""},
		{basket("MUG", 1) + "x", 400, "invalid_request", ""},
		{"{\"items\":[{\"sku\":\"\xff\",\"quantity\":1}]}", 400, "invalid_request", ""},
		{`null`, 400, "invalid_request", "/items"},
		{`{"items":[]}`, 400, "invalid_request", "/items"},
		{`{"items":{}}`, 400, "invalid_request", "/items"},
		{manyLines, 400, "invalid_request", "/items"},
		{`{"items":[7]}`, 400, "invalid_request", "/items/0"},
		{basket("MUG", 0), 400, "invalid_request", "/items/0/quantity"},
		{basket("MUG", 1_000_001), 400, "invalid_request", "/items/0/quantity"},
		{`{"items":[{"sku":"MUG"}]}`, 400, "invalid_request", "/items/0/quantity"},
		{`{"items":[{"sku":"MUG","quantity":1.5}]}`, 400, "invalid_request", "/items/0/quantity"},
		{`{"items":[{"sku":"MUG","quantity":"1"}]}`, 400, "invalid_request", "/items/0/quantity"},
		{`{"items":[{"sku":"MUG","quantity":1e999999999}]}`, 400, "invalid_request", "/items/0/quantity"},
		{`{"items":[{"sku":"MUG","quantity":1,"quantity":2}]}`, 400, "invalid_request", "/items/0/quantity"},
		{`{"items":[{"sku":"MUG","Quantity":1}]}`, 400, "invalid_request", "/items/0/Quantity"},
		{`{"items":[{"sku":7,"quantity":1}]}`, 400, "invalid_request", "/items/0/sku"},
		{`{"items":[{"sku":"a\u0000","quantity":1}]}`, 400, "invalid_request", "/items/0/sku"},
		{basket("MUG ", 1), 400, "invalid_request", "/items/0/sku"},
		{basket(strings.Repeat("é", 65), 1), 400, "invalid_request", "/items/0/sku"},
		{basket("MUG", 1, `"coupon":"x"`), 400, "invalid_request", "/coupon"},
		{basket("MUG", 1, `"allow_duplicate":"yes"`), 400, "invalid_request", "/allow_duplicate"},
		{basket("MUG", 1, `"metadata":[]`), 400, "invalid_request", "/metadata"},
		{basket("MUG", 1, `"metadata":{"a":1,"a":2}`), 400, "invalid_request", "/metadata/a"},
		{basket("MUG", 1, `"metadata":{"a":"`+strings.Repeat("x", 16<<10)+`"}`), 400, "invalid_request", "/metadata"},
		{basket("MUG", 1, `"metadata":`+strings.Repeat(`{"a":`, 17)+"1"+strings.Repeat("}", 17)), 400, "invalid_request", "/metadata"},
		{basket("MUG", 1, `"currency":"pounds"`), 400, "invalid_request", "/currency"},
		{basket("MUG", 1, `"currency":"GBP"`), 400, "invalid_request", "/items/0"},
		{priced(-1, 1, ""), 400, "invalid_request", "/items/0/unit_price"},
		{priced(most, 1_000_000, ""), 400, "invalid_request", "/items/0"},
		{priced(most, 1, `,"adjustments":[{"name":"Tax","amount":1}]`), 400, "invalid_request", "/adjustments"},
		{priced(5, 1, `,"adjustments":[{"name":"Sale","amount":-6}]`), 400, "invalid_request", "/adjustments"},
		{basket("MUG", 1) + strings.Repeat(" ", 1<<20), 413, "too_large", ""},
		{basket("mug", 1), 422, "unknown_product", ""},
		{basket("MUG", 101), 422, "out_of_stock", ""},
		{basket("MUG", 1, `"expected_total":1799`), 422, "price_changed", ""},
	}
	eachShop(t, func(t *testing.T, s *shop) {
		for _, buyer := range []string{"with a token", "with a UUID"} {
			who, key := backendFor(buyer), uuid.NewString()
			if buyer == "with a token" {
				key = s.token(who)
			}
			for _, c := range cases {
				r := s.order(who, key, c.body).refused(c.status, c.code)
				require.Equal(t, c.pointer, r.get("errors", 0, "pointer"), r.body)
				require.NotRegexp(t, `json:|jsontext|models\.|SQL`, r.body)
			}
			require.Equal(t, `["MUG"]`, s.order(who, key, basket("MUG", 101)).get("skus"))
			require.Equal(t, "1800", s.order(who, key, basket("MUG", 1, `"expected_total":0`)).get("total"))
			require.False(t, s.order(who, key, basket("MUG", 1)).is(201).replayed())
		}
		require.Equal(t, "98", s.stock("MUG"))
		require.Equal(t, 2, s.count("api_idempotency"))
	})
}

func TestOrdersAtTheLimits(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		sku, name := strings.Repeat("😀", 64), strings.Repeat("😀", 255)
		s.putProduct(url.PathEscape(sku), `{"name":"`+name+`","price":4503599,"stock":2000000000}`)
		line := `{"sku":"` + sku + `","quantity":1000000}`
		deepest := strings.Repeat(`{"a":`, 16) + "1" + strings.Repeat("}", 16)
		buyer, key := backendFor(strings.Repeat("😀", 128)), uuid.NewString()

		placed := s.order(buyer, key, `{"items":[`+strings.Repeat(line+",", 1999)+line+`],"metadata":`+deepest+`}`).is(201)
		require.Equal(t, "9007198000000000", placed.get("total"))
		require.Equal(t, placed.body, s.call(buyer, "GET /orders/"+key, "").body)
		require.Equal(t, "0", s.stock(url.PathEscape(sku)))
	})
}

func TestABackEndSetsItsOwnPrices(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		body := `{"currency":"GBP","items":[{"sku":"MUG","quantity":2,"unit_price":1000},{"sku":"GIFT WRAP/A","quantity":1,"unit_price":0,"name":"It's \\ \"free\" ?"}],
			"adjustments":[{"name":"VAT","amount":400},{"name":"Sale","amount":-150}],"expected_total":2250}`
		key := uuid.NewString()
		placed := s.order(backendFor("a"), key, body).is(201)
		require.Equal(t, []string{"backend", "GBP", "2250", "Mug", `It's \ "free" ?`},
			[]string{placed.get("placed_by"), placed.get("currency"), placed.get("total"), placed.get("items", 0, "name"), placed.get("items", 1, "name")})
		require.Equal(t, `[{"name":"VAT","amount":400},{"name":"Sale","amount":-150}]`, placed.get("adjustments"))
		require.Equal(t, placed.body, s.call(customer("a"), "GET /orders/"+key, "").body)
		require.Equal(t, "98", s.stock("MUG"))
		require.Equal(t, 2, s.count("products"))

		for _, body := range []string{
			`{"items":[{"sku":"MUG","quantity":1,"unit_price":1}]}`, `{"items":[{"sku":"MUG","quantity":1,"name":"x"}]}`,
			basket("MUG", 1, `"currency":"USD"`), basket("MUG", 1, `"adjustments":[{"name":"x","amount":-1}]`), basket("MUG", 1, `"adjustments":[]`),
		} {
			s.order(customer("a"), uuid.NewString(), body).refused(403, "forbidden")
		}
	})
}

func TestPagingSeesEachEarlierOrderOnce(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyer, quantity := customer("a"), 100
		var placed []string
		for _, r := range atOnce(30, func(i int) reply { return s.order(buyer, uuid.NewString(), basket("TEA", i+1)) }) {
			placed = append(placed, r.is(201).get("order_no"))
		}
		s.call(backOffice, "POST /admin/api/orders/"+placed[0]+"/confirm", "").is(200)
		s.call(backOffice, "POST /admin/api/orders/"+placed[1]+"/cancel", "").is(200)

		for route, who := range map[string]caller{"GET /orders": buyer, "GET /admin/api/orders": backOffice} {
			var seen, added []string
			for cursor := ""; cursor != "null"; {
				page := s.call(who, route+"?limit=7&cursor="+cursor, "").is(200)
				seen, cursor = append(seen, page.column("order_no")...), page.get("next_cursor")
				quantity++
				added = append(added, s.order(buyer, uuid.NewString(), basket("TEA", quantity)).is(201).get("order_no"))
			}
			require.ElementsMatch(t, placed, seen)
			placed = append(placed, added...)
			require.Equal(t, placed[len(placed)-1:], s.call(who, route+"?limit=1", "").column("order_no"))
		}

		list := func(query string) reply { return s.call(backOffice, "GET /admin/api/orders?"+query, "") }
		require.Equal(t, placed[:1], list("status=confirmed").column("order_no"))
		require.Equal(t, placed[1:2], list("status=cancelled&customer_id=a").column("order_no"))
		require.Empty(t, list("customer_id=A").is(200).column("order_no"))
		require.Len(t, list("created_before="+list("limit=1").get("data", 0, "created_at")).column("order_no"), len(placed)-1)
		for _, query := range []string{"limit=0", "limit=501", "limit=x", "cursor=!", "cursor=AAAA", "status=lost", "created_before=today", "customer_id=%ff"} {
			list(query).refused(400, "invalid_request")
		}
	})
}
