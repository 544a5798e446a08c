package handlers_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/service"
)

func TestAdminEditsAProductAndLeavesItsStock(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		c := s.clerk()
		assert.Equal(t, []string{"18.00"}, c.open("/admin/product?sku=MUG").find(`name="price" value="([^"]*)"`))
		s.buy("ann", basket("MUG", 3))
		c.post("/admin/product?sku=MUG", "name", "Big mug", "price", "19.5", "currency", "eur", "stock", "100").says("is saved", "Big mug", "97 in stock")
		product := s.call(backOffice, "GET /admin/api/products/MUG", "")
		assert.Equal(t, "1950 EUR", product.get("price")+" "+product.get("currency"))

		for _, bad := range []struct{ price, currency, problem string }{
			{"19,99", "USD", "The price must be a plain number"},
			{"-1", "USD", "The price must be a plain number"},
			{"1.999", "USD", "more decimals than USD's 2"},
			{"1.5", "JPY", "more decimals than JPY's 0"},
			{"9999999999999999", "USD", "at most 90071992547409.91"},
			{"1", "ZZZ", "The currency must be"},
		} {
			page := c.post("/admin/product?sku=MUG", "name", "Typed", "price", bad.price, "currency", bad.currency).is(400).says(bad.problem)
			assert.Equal(t, []string{"Typed"}, page.find(`name="name" value="([^"]*)"`))
		}
		assert.Equal(t, product.body, s.call(backOffice, "GET /admin/api/products/MUG", "").body)
	})
}

func TestAdminAddsAProductAndReplacesNone(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		c := s.clerk()
		add := func(sku string) screen {
			return c.post("/admin/new-product", "sku", sku, "name", "Jug", "price", "5", "currency", "USD", "stock", "7")
		}
		add("../a b&c").says("is saved", "../a b&c", "7 in stock")
		s.buy("ann", basket("../a b&c", 1))
		add("../a b&c").says("6 in stock")
		add("MUG").is(400).says("The SKU is taken, by Mug.")
		add("").is(400).says("The SKU must be")
		assert.Equal(t, "100", s.stock("MUG"))
		c.open("/admin/products?q=jug").says("../a b&c", "$5.00").omits("Mug")
	})
}

func TestAdminStockFormCountsOnce(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		c := s.clerk()
		freshKey := func() string { return c.open("/admin/product?sku=MUG").find(`name="key" value="([^"]*)"`)[0] }
		adjust := func(key, delta string) screen {
			return c.post("/admin/product/stock?sku=MUG", "key", key, "delta", delta)
		}
		key := freshKey()
		assert.Equal(t, map[string]int{"200": 4}, tally(atOnce(4, func(int) reply { return adjust(key, "5").reply })))
		adjust(key, "5").says("counted once", "105 in stock")
		adjust(key, "6").is(422).says("different adjustment", "105 in stock")
		adjust(freshKey(), "-106").is(422).says("not enough stock")
		adjust(freshKey(), "1.5").is(400).says("The adjustment must be a whole number")
		adjust("", "1").is(400)
		adjust(freshKey(), "-5").says("100 in stock")

		key = freshKey()
		require.NoError(t, s.db.Write.Exec("ALTER TABLE api_idempotency RENAME TO away").Error)
		failed := adjust(key, "5")
		require.NoError(t, s.db.Write.Exec("ALTER TABLE away RENAME TO api_idempotency").Error)
		assert.Equal(t, []string{key}, failed.is(503).says("may or may not").find(`name="key" value="([^"]*)"`))

		c.post("/admin/product/track?sku=TEA", "stock", "10").says("now tracked", "10 in stock")
		s.buy("ann", basket("TEA", 1))
		c.post("/admin/product/track?sku=TEA", "stock", "10").says("left as it is", "9 in stock")
		c.post("/admin/product/untrack?sku=TEA").says("Stock is untracked")
		c.post("/admin/product/track?sku=TEA", "stock", "-1").is(400)
		c.post("/admin/product/track?sku=NONE", "stock", "1").is(404)
	})
}

func TestAdminImports(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		c := s.clerk()
		upload := func(encoding, text string) screen {
			var body bytes.Buffer
			form := multipart.NewWriter(&body)
			require.NoError(t, form.WriteField("encoding", encoding))
			file, err := form.CreateFormFile("file", "products.csv")
			require.NoError(t, err)
			_, err = io.WriteString(file, text)
			require.NoError(t, err)
			require.NoError(t, form.Close())
			return c.request(http.MethodPost, "/admin/import", form.FormDataContentType(), &body)
		}
		upload("", "sku,name,price\nJUG,Jug,5\nCUP,Cup,free\n").is(400).says("Nothing was imported", "line 3")
		assert.Equal(t, 2, s.count("products"))
		upload("windows-1252", "SKU;Name;Price;stok\r\nJUG;Caf\xe9 jug;5,25;1\r\nMUG;Mug;9;1\r\n").is(200).says("Imported 2 products", "not used: stok")
		c.open("/admin/products").says("Café jug $5.25", "Mug $9.00 100")
		c.post("/admin/import").is(400).says("The file is missing")

		huge := httptest.NewRequest(http.MethodPost, s.url+"/admin/import", nil)
		huge.ContentLength = 2 * service.MaxImportBytes
		huge.AddCookie(c.browser.Jar.Cookies(huge.URL)[0])
		answer := httptest.NewRecorder()
		s.server.ServeHTTP(answer, huge)
		assert.Equal(t, 413, answer.Code)
		assert.Contains(t, answer.Body.String(), "limit of 64 MiB")
	})
}
