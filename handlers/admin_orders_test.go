package handlers_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/bulk"
)

const allowDuplicate = `"allow_duplicate":true`

// buy places an order and returns its number.
func (s *shop) buy(customerID, body string) string {
	return s.order(backendFor(customerID), uuid.NewString(), body).is(201).get("order_no")
}

func (c clerk) search(text string) screen { return c.open("/admin/orders?q=" + url.QueryEscape(text)) }

func TestAdminSearchTakesTheStartOfAKeyInAnyCase(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const wanted, unused, alike = "aBcDeFgH1234567890xYz", "ABCDEFgh0000000000000", "aBcDzzzzzzzzzzzzzzzzz"
		const clockMade = "0194a0b2-7c3e-7000-8000-00000000"
		now := time.Now().UTC().Truncate(time.Second)
		rows := bulk.Into("order_tokens", 0, "token", "customer_id", "source", "state", "created_at", "expires_at", "claim_id")
		for _, token := range []string{wanted, unused, alike} {
			rows.Add(token, "ann", "issued", "issued", now, now.Add(time.Hour), 0)
		}
		for i := range 2500 {
			rows.Add(fmt.Sprintf("%s%04d", clockMade, i), "bob", "client", "voided", now, nil, 0)
		}
		_, err := rows.Exec(s.db.Write.WithContext(t.Context()))
		require.NoError(t, err)
		s.order(customer("ann"), wanted, basket("MUG", 1)).is(201)
		s.order(customer("ann"), alike, basket("MUG", 2)).is(201)
		refused := uuid.NewString()
		s.order(customer("ann"), refused, basket("NONE", 1)).is(422)
		s.flushAttempts()

		c := s.clerk()
		for _, text := range []string{"abcde", "ABCDEFG", " #AbCdEfGh "} {
			c.search(text).says("Order numbers", wanted, "have no order", unused).omits(alike, "More keys")
		}
		c.search("ABC").says(alike, wanted, unused)
		c.search(strings.ToUpper(wanted)).says("Order numbers", wanted).omits(unused)
		c.search(strings.ToUpper(refused[:8])).says("only ever refused", "Unknown product", refused)
		c.search("0194A0").says("More keys begin like this")
		c.search(strings.ToUpper(clockMade)+"249").says("have no order", clockMade+"2499").omits("More keys", "only ever")
		c.search(strings.ReplaceAll(clockMade, "-", "")+"2499").says("have no order", clockMade+"2499")
		for _, text := range []string{"ab", "a%", "a_c", "abc'", "äbc", "ANN"} {
			c.search(text).is(200).says("Nothing found")
		}
		c.search(strings.Repeat("a", 129)).is(400).says("The search must be 1 to 128 characters")
	})
}

func TestAdminAnswersDidIOrderTwice(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		s.buy("ann", basket("MUG", 1))
		s.pass(25 * time.Hour)
		c := s.clerk()
		first := s.buy("ann", basket("MUG", 1))
		s.buy("ann", basket("TEA", 1))
		s.buy("bob", basket("MUG", 1))
		c.search("ann").says("No double order", "3 orders")
		c.open("/admin/orders/" + first).says("Ordered once")

		meant := s.buy("ann", basket("MUG", 1, allowDuplicate))
		for _, page := range []screen{c.search("ann"), c.open("/admin/orders/" + first), c.open("/admin/orders/" + meant)} {
			page.says("Ordered twice", first, "deliberate repeat", meant)
		}
		c.post("/admin/orders/" + meant + "/cancel").says("is cancelled").omits("Ordered twice")
		c.search("ann").says("No double order")
		c.open("/admin/orders/"+first).says("Ordered once", "like it is cancelled", meant)

		s.pass(10 * time.Minute)
		unwarned := s.buy("ann", basket("MUG", 1))
		for _, page := range []screen{c.open("/admin/customer?id=ann"), c.open("/admin/orders/" + first), c.open("/admin/orders/" + unwarned)} {
			page.says("Ordered twice", first, "10 minutes later", "not marked", unwarned)
		}
		s.token(customer("cy"))
		c.search("cy").says("No order.")

		c.post("/admin/orders/" + first + "/confirm").says("is confirmed")
		c.post("/admin/orders/" + meant + "/confirm").is(422).says("cannot be confirmed")
		assert.Equal(t, []string{first}, c.walk("/admin/orders?status=confirmed", `href="/admin/orders/([^"]+)"`))
		c.open("/admin/events?order="+first).says("no --webhook-url", "order.placed", "order.confirmed").omits("order.cancelled", "Send again")
		c.post("/admin/events/999/resend").is(404)
		assert.Equal(t, "96", s.stock("MUG"))
	})
}

func TestAdminListsRepeatsBesideTheirOriginals(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		var want []string
		for _, id := range []string{"ann", "bob", "cy"} {
			original := s.buy(id, basket("TEA", 1))
			want = slices.Insert(want, 0, original, s.buy(id, basket("TEA", 1, allowDuplicate)))
		}
		assert.Equal(t, want, s.clerk().walk("/admin/repeats?limit=2", `href="/admin/orders/([^"]+)"`))
	})
}

func TestAdminListsRepeatsWhenThereAreVeryMany(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		const many = 20_001
		original := s.buy("ann", basket("TEA", 1))
		rows := bulk.Into("orders", many, "id", "order_no", "customer_id", "status", "version", "placed_by", "currency", "total",
			"adjustment_total", "adjustments", "metadata", "duplicate_of", "request_hash", "basket_hash", "created_at")
		for i := range many {
			id := 100 + i
			if i == many-1 {
				id = 70_000 // far from the rest
			}
			rows.Add(id, fmt.Sprintf("R%020d", i), "copy", "placed", 1, "backend", "USD", 0, 0, "[]", "{}", original, make([]byte, 32), 0, time.Now().UTC())
		}
		_, err := rows.Exec(s.db.Write.WithContext(t.Context()))
		require.NoError(t, err)
		defer func() { require.NoError(t, s.db.Write.Exec("DELETE FROM orders WHERE id >= 100").Error) }() // they would fail the audit

		c, found := s.clerk(), []string{}
		for next := "/admin/repeats?limit=2"; len(found) < 4; {
			page := c.open(next).is(200)
			found, next = append(found, page.find(`href="/admin/orders/R0*(\d+)"`)...), page.find(`href="([^"]*)" rel="next"`)[0]
		}
		assert.Equal(t, []string{"20000", "19999", "19998", "19997"}, found[:4])
	})
}
