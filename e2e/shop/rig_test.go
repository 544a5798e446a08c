// Package shop_test tries the order page and /client.js in Chromium, against the built binary.
package shop_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// noWindow leaves the client as the only defence, so that the duplicate window cannot hide its faults.
const noWindow = "--duplicate-window=0"

// shop is an instance of its own, which browsers reach through a network that the test can break.
type shop struct {
	*network
	t        *testing.T
	chromium *browser.Browser
	instance *testrig.Instance
}

type scenario struct {
	name  string
	flags []string
	run   func(t *testing.T, s *shop)
}

// play runs each scenario on a new shop, started with the common flags and its own.
func play(t *testing.T, common []string, scenarios []scenario) {
	t.Parallel()
	chromium := browser.Start(t)
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) {
			flags := append(append([]string{}, common...), sc.flags...)
			instance := testrig.Serve(t, testrig.SQLite.NewDatabase(t), flags...)
			sc.run(t, &shop{network: newNetwork(t, instance.URL), t: t, chromium: chromium, instance: instance})
		})
	}
}

// backOffice makes a call with the API key, and decodes its answer into result.
func (s *shop) backOffice(method, path, body string, result any) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.instance.URL+"/admin/api/"+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+testrig.APIKey)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	require.Less(s.t, response.StatusCode, 300, "%s %s", method, path)
	require.NoError(s.t, json.NewDecoder(response.Body).Decode(result))
}

func (s *shop) putProduct(sku, body string) {
	s.t.Helper()
	s.backOffice(http.MethodPut, "products/"+sku, body, new(any))
}

type order struct {
	Number      string `json:"order_no"`
	Customer    string `json:"customer_id"`
	Status      string
	Total       int64
	DuplicateOf string `json:"duplicate_of"`
	Metadata    map[string]string
}

// orders returns every order in the shop, newest first.
func (s *shop) orders() []order {
	s.t.Helper()
	var page struct{ Data []order }
	s.backOffice(http.MethodGet, "orders", "", &page)
	return page.Data
}

func (s *shop) onlyOrder() order {
	s.t.Helper()
	orders := s.orders()
	require.Len(s.t, orders, 1)
	return orders[0]
}

// visit opens the order page as a new visitor and puts one of each SKU in the basket.
func (s *shop) visit(skus ...string) *browser.Tab {
	s.t.Helper()
	tab := s.chromium.Open(s.t, s.URL)
	add(tab, skus...)
	return tab
}

func add(tab *browser.Tab, skus ...string) {
	for _, sku := range skus {
		tab.Click(fmt.Sprintf(`#products [data-sku="%s"] button`, sku))
	}
}

// showsOnlyOrder checks that the shop has exactly one order and that each tab shows it.
func (s *shop) showsOnlyOrder(tabs ...*browser.Tab) order {
	s.t.Helper()
	for _, tab := range tabs {
		require.Equal(s.t, tab.Text("#order-number"), s.onlyOrder().Number)
	}
	return s.onlyOrder()
}

// placeInDoubt presses the order button while the network has a fault, and returns the key in hand.
func (s *shop) placeInDoubt(tab *browser.Tab, fault fault) string {
	s.t.Helper()
	s.breakWrites(fault)
	tab.Click("#place")
	tab.WaitText("#notice", "not confirmed yet")
	return tab.Text("#held-number")
}

// choose presses one of the notice's buttons.
func choose(tab *browser.Tab, label string) {
	tab.WaitText("#notice button", label)
	position := browser.Eval[int](tab, fmt.Sprintf(
		`[...document.querySelectorAll("#notice button")].findIndex(b => b.textContent === %q) + 1`, label))
	tab.Click(fmt.Sprintf("#notice button:nth-child(%d)", position))
}
