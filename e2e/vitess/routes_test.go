//go:build linux

package vitess_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

// Vitess plans only part of SQL, and a statement that it cannot plan makes a 503.
func testRoutes(t *testing.T, gate gate) {
	customer, key := uuid.NewString(), uuid.NewString()
	var delivered atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Webhook-Id"), key) {
			delivered.Store(true)
		}
	}))
	t.Cleanup(receiver.Close)
	instance := testrig.Serve(t, gate.database(), "--duplicate-match", "product", "--sweep-interval", "1s", "--retention", "1s",
		"--webhook-url", receiver.URL, "--webhook-secret", "whsec_"+strings.Repeat("A", 32))
	base := instance.URL
	cup, pot := faults.Line{SKU: "cup", Quantity: 1}, faults.Line{SKU: "pot", Quantity: 1}
	faults.PutProduct(t, base, cup.SKU, 10)
	faults.PutProduct(t, base, pot.SKU, 10)
	faults.Place(customer, key, cup, pot).Expect(t, base, http.StatusCreated)
	assert.Equal(t, "possible_duplicate", faults.Place(customer, uuid.NewString(), pot).Send(t.Context(), base).Code)

	for _, path := range []string{"/confirm", "/cancel"} {
		faults.Request{Method: http.MethodPost, Path: "/admin/api/orders/" + key + path}.Expect(t, base, http.StatusOK)
	}
	faults.Request{Method: http.MethodPost, Path: "/admin/api/customers/" + customer + "/erase"}.Expect(t, base, http.StatusOK)
	for _, path := range []string{"/orders", "/orders/" + key, "/order-tokens/" + key, "/products", "/products/cup"} {
		faults.Get(customer, path).Expect(t, base, http.StatusOK)
	}
	for _, path := range []string{
		"orders", "orders?status=cancelled", "orders?customer_id=" + customer, "orders/" + key, "products/cup", "events",
		"tokens", "tokens?state=issued", "tokens?state=expired", "tokens?customer_id=" + customer,
	} {
		faults.Get("", "/admin/api/"+path).Expect(t, base, http.StatusOK)
	}
	faults.Get("", "/metrics").Expect(t, base, http.StatusOK)

	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	staff := &http.Client{Jar: jar}
	signedIn, err := staff.PostForm(base+"/admin/sign-in", url.Values{"password": {testrig.AdminPassword}})
	require.NoError(t, err)
	require.NoError(t, signedIn.Body.Close())
	for _, page := range []string{
		"", "/tokens", "/tokens.csv", "/tokens/" + key, "/orders", "/orders.csv", "/orders/" + key,
		"/customer?id=" + customer, "/repeats", "/products", "/products?q=cu", "/product?sku=cup", "/events",
	} {
		response, err := staff.Get(base + "/admin" + page)
		require.NoError(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		assert.NoError(t, errors.Join(err, response.Body.Close()), page)
		assert.Equal(t, "200 /admin"+page, fmt.Sprint(response.StatusCode, " ", response.Request.URL.RequestURI()))
	}

	importProducts(t, gate, "sku,name,price,stock\ncup,Cup,2.50,5\njug,Jug,4,\n")

	// The order's event reaching the receiver, and its answer going, show the background work.
	db := testrig.OpenSQL(t, gate.database())
	assert.Eventually(t, func() bool {
		return delivered.Load() && faults.Count(t, db, "SELECT COUNT(*) FROM api_idempotency WHERE idempotency_key = ?", key) == 0
	}, faults.Patience, 100*time.Millisecond)
	assert.NotRegexp(t, `MySQL error (1064|1105|1235)`, instance.Log())
}

// A tablet refuses a result of more than 10,000 rows, so one of the two shards is given more than that.
func testLargeOrders(t *testing.T, gate gate) {
	const orders, lines = 11, 2000
	base, customer := testrig.Serve(t, gate.database()).URL, uuid.NewString()
	for range orders {
		request := faults.Place(customer, uuid.NewString())
		request.Body = `{"allow_duplicate":true,"items":[` + strings.Repeat(ownPricedLine+",", lines-1) + ownPricedLine + `]}`
		require.Equal(t, http.StatusCreated, request.Settle(t.Context(), base).Status)
	}
	page := faults.Get(customer, "/orders").Expect(t, base, http.StatusOK)
	assert.Equal(t, orders*lines, strings.Count(string(page.Body), `"bead"`))
}

func testLargeCatalogue(t *testing.T, gate gate) {
	const parts, perPart = 11, 2000
	for part := range parts {
		rows := []string{"sku,name,price,currency"}
		for i := range perPart {
			rows = append(rows, fmt.Sprintf("yen-%05d,Tea,1,JPY", part*perPart+i))
		}
		importProducts(t, gate, strings.Join(rows, "\n"))
	}
	importProducts(t, gate, "sku,name,price\nyen-00000,Tea,15\nyen-21999,Tea,15\n")
	assert.Equal(t, 2, faults.Count(t, testrig.OpenSQL(t, gate.database()), "SELECT COUNT(*) FROM products WHERE currency = 'JPY' AND price = 15"))
}

func importProducts(t *testing.T, gate gate, csv string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "products.csv")
	require.NoError(t, os.WriteFile(file, []byte(csv), 0o600))
	output, err := testrig.Run(t, "products", "import", file, "--database", gate.database())
	require.NoError(t, err, output)
}
