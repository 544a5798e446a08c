package handlers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

// An instance remembers the products that it has sold, and nothing tells it of a change.
func TestAnOrderSeesEveryChangeToItsProduct(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		buyers := 0
		buy := func(body string) reply {
			buyers++
			return s.order(backendFor(fmt.Sprint(buyers)), uuid.NewString(), body)
		}
		// after sells a unit of a new product, changes its row, and places the order.
		after := func(change string, quantity int, members ...string) (sku string, r reply) {
			sku = fmt.Sprint("P", buyers)
			s.putProduct(sku, `{"name":"Lamp","price":500,"stock":1000}`)
			buy(basket(sku, 1)).is(201)
			require.NoError(t, s.db.Write.Exec(change+" WHERE sku = ?", sku).Error)
			return sku, buy(basket(sku, quantity, members...))
		}

		sku, r := after("UPDATE products SET price = 600", 2)
		require.Equal(t, "1200", r.is(201).get("total"))
		require.Equal(t, "997", s.stock(sku))

		_, r = after("UPDATE products SET price = 600", 1, `"expected_total":600`)
		r.is(201)
		_, r = after("UPDATE products SET price = 600", 1, `"expected_total":500`)
		require.Equal(t, "600", r.refused(422, "price_changed").get("total"))
		_, r = after("UPDATE products SET price = 500", 1, `"expected_total":600`)
		require.Equal(t, "500", r.refused(422, "price_changed").get("total"))

		for _, name := range []string{"LAMP", "Lamp ", "Lämp"} { // which MySQL's collation holds equal
			_, r = after("UPDATE products SET name = '"+name+"'", 1)
			require.Equal(t, name, r.is(201).get("items", 0, "name"))
		}
		_, r = after("UPDATE products SET currency = 'EUR'", 1)
		require.Equal(t, "EUR", r.is(201).get("currency"))

		sku, r = after("UPDATE products SET stock = 1", 2)
		r.refused(422, "out_of_stock")
		require.Equal(t, "1", s.stock(sku))
		_, r = after("UPDATE products SET stock = 1", 2, `"expected_total":1`)
		r.refused(422, "out_of_stock")

		sku, r = after("UPDATE products SET stock = NULL", 1)
		require.Equal(t, 0, s.count("order_items WHERE order_no = ? AND took_stock", r.is(201).get("order_no")))
		require.Equal(t, "null", s.stock(sku))

		sku, r = after("DELETE FROM products", 1)
		r.refused(422, "unknown_product")
		require.Equal(t, 0, s.count("products WHERE sku = ?", sku))
	})
}

func TestABackEndsOwnPricesLeaveNoChangeUnseen(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		var ownLines []string
		for i := range 40 {
			sku := fmt.Sprint("OWN", i)
			s.putProduct(sku, `{"name":"Lamp","price":500,"stock":1000}`)
			ownLines = append(ownLines, fmt.Sprintf(`{"sku":%q,"quantity":1,"name":"Ours","unit_price":1}`, sku))
		}
		buyers := 0
		// after places the line among that many others, changes its product's row, and does so again.
		after := func(change, members string, others int) (sku string, r reply) {
			sku = fmt.Sprint("P", buyers)
			s.putProduct(sku, `{"name":"Lamp","price":500,"stock":1000}`)
			lines := append([]string{fmt.Sprintf(`{"sku":%q,"quantity":2%s}`, sku, members)}, ownLines[:others]...)
			buy := func() reply {
				buyers++
				return s.order(backendFor(fmt.Sprint(buyers)), uuid.NewString(), `{"items":[`+strings.Join(lines, ",")+`]}`)
			}
			buy().is(201)
			require.NoError(t, s.db.Write.Exec(change+" WHERE sku = ?", sku).Error)
			return sku, buy()
		}

		const own = `,"name":"Ours","unit_price":1`
		for _, others := range []int{0, 3, len(ownLines)} {
			_, r := after("UPDATE products SET price = 600", `,"name":"Ours"`, others)
			require.Equal(t, "600", r.is(201).get("items", 0, "unit_price"))
			_, r = after("UPDATE products SET name = 'Lantern'", `,"unit_price":1`, others)
			require.Equal(t, "Lantern", r.is(201).get("items", 0, "name"))

			sku, r := after("UPDATE products SET price = 600", own, others)
			r.is(201)
			require.Equal(t, "996", s.stock(sku))

			sku, r = after("UPDATE products SET stock = 1", own, others)
			r.refused(422, "out_of_stock")
			require.Equal(t, "1", s.stock(sku))

			for _, change := range []string{"UPDATE products SET stock = NULL", "DELETE FROM products"} {
				sku, r = after(change, own, others)
				require.Equal(t, others, s.count("order_items WHERE order_no = ? AND took_stock", r.is(201).get("order_no")))
				require.Zero(t, s.count("products WHERE sku = ? AND stock IS NOT NULL", sku))
			}
		}
	})
}
