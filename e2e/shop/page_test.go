package shop_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

// inspect checks the page as it stands on a phone and on a desktop, and takes both screenshots.
func inspect(tab *browser.Tab, state string) {
	for _, screen := range []browser.Screen{browser.Phone, browser.Desktop} {
		tab.Resize(screen)
		tab.CheckFits()
		tab.CheckAccessibility()
		tab.Screenshot("shop-" + state + "-" + screen.Name)
	}
}

func TestOrderPage(t *testing.T) {
	play(t, []string{"--demo"}, []scenario{
		{name: "browse, order and cancel", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG", "TEA")
			tab.WaitText(`#products [data-sku="KETTLE"]`, "Sold out")
			inspect(tab, "catalogue")
			tab.PreferColors("dark")
			inspect(tab, "dark")
			tab.PreferColors("light")

			tab.Type("#search", "zebra")
			tab.WaitText("#products-end", "Nothing matches “zebra”")
			tab.Type("#search", "honey")
			add(tab, "HONEY")
			assert.Equal(t, 1, browser.Eval[int](tab, `document.querySelectorAll("#products li").length`))

			tab.Click("#nav-basket")
			tab.Type(`#lines [data-sku="MUG"] input`, "3"+kb.Enter)
			tab.Click(`[aria-label="Remove Wildflower honey"]`)
			tab.Click("#note-box summary")
			tab.Type("#note", "Leave it with the neighbour")
			tab.WaitText("#total", "$61.50")
			inspect(tab, "basket")

			tab.Click("#place")
			placed := s.showsOnlyOrder(tab)
			assert.EqualValues(t, 3*mugPrice+teaPrice, placed.Total)
			assert.Equal(t, "Leave it with the neighbour", placed.Metadata["note"])
			inspect(tab, "confirmation")

			tab.Click("#cancel")
			inspect(tab, "cancel")
			tab.Click("dialog .danger")
			tab.WaitText("h1", "Your order is cancelled")
			assert.Equal(t, "cancelled", s.onlyOrder().Status)

			tab.Click("#nav-orders")
			tab.WaitText("#orders", placed.Number)
			inspect(tab, "orders")
		}},
		{name: "by keyboard alone", run: func(_ *testing.T, s *shop) {
			tab := s.visit()
			tab.Text("#products")
			for _, target := range []string{`[aria-label="Add Stoneware mug"]`, `[aria-label="One more Stoneware mug"]`, "#place"} {
				tabTo(s.t, tab, target)
				tab.Press(kb.Enter)
			}
			assert.EqualValues(s.t, 2*mugPrice, s.showsOnlyOrder(tab).Total)
			tab.WaitText(":focus", "Thank you")
		}},
		{name: "on a phone", run: func(_ *testing.T, s *shop) {
			tab := s.visit()
			tab.Resize(browser.Phone)
			add(tab, "MUG")
			tab.Click("#basket-bar")
			tab.SetOffline(true)
			tab.Click("#place")
			tab.WaitText("#notice", "You are offline")
			inspect(tab, "offline")
			tab.SetOffline(false)
			s.showsOnlyOrder(tab)
		}},
		{name: "the same basket again", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			tab.Click("#place")
			first := s.showsOnlyOrder(tab)
			orderMugAgain := func() {
				tab.Click("#nav-shop")
				add(tab, "MUG")
				tab.Click("#place")
				tab.WaitText(":focus", "You ordered this")
			}
			orderMugAgain()
			inspect(tab, "duplicate")
			choose(tab, "View that order")
			s.showsOnlyOrder(tab)

			orderMugAgain()
			choose(tab, "Order it again")
			tab.WaitText("dl", "A repeat of")
			orders := s.orders()
			require.Len(t, orders, 2)
			assert.Equal(t, first.Number, orders[0].DuplicateOf)
		}},
		{name: "too few, then sold out", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG", "GRINDER", "GRINDER", "GRINDER")
			tab.Click("#place")
			tab.WaitText("#notice", "We have too few of Hand coffee grinder")
			s.putProduct("GRINDER", `{"name":"Hand coffee grinder","price":6900,"stock":0}`)
			tab.Click("#place")
			tab.WaitText("#notice", "We can’t supply Hand coffee grinder")
			inspect(tab, "sold-out")
			choose(tab, "Remove from basket")
			tab.Click("#place")
			assert.EqualValues(t, mugPrice, s.showsOnlyOrder(tab).Total)
		}},
		{name: "a changed price", run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			s.putProduct("MUG", `{"name":"Stoneware mug","price":1950}`)
			tab.Click("#place")
			tab.WaitText("#notice", "The total is now $19.50")
			assert.Empty(t, s.orders())
			tab.Click("#place")
			assert.EqualValues(t, 1950, s.showsOnlyOrder(tab).Total)
		}},
		{name: "too late to cancel", run: func(_ *testing.T, s *shop) {
			tab := s.visit("MUG")
			tab.Click("#place")
			number := s.showsOnlyOrder(tab).Number
			tab.Click("#cancel")
			s.backOffice(http.MethodPost, "orders/"+number+"/confirm", "", new(any))
			tab.Click("dialog .danger")
			tab.WaitText("#cancel-problem", "already confirmed")
			s.chromium.Open(s.t, s.URL+"/#/orders/"+number).WaitText("#view-order", "no such order of yours")
		}},
		{name: "the demo panel", run: func(_ *testing.T, s *shop) {
			tab := s.visit("MUG")
			tab.Text("#held-number") // its arrival moves the panel
			tab.Click("#demo-lose")
			tab.Click("#demo-copies")
			tab.Click("#place")
			s.showsOnlyOrder(tab)
			tab.WaitText("#demo-tally", "11 attempts, 1 order")
			tab.WaitText("#demo-attempts .created", "201 created, answer lost")
			assert.Len(s.t, s.sent(), 11)
			inspect(tab, "demo")
		}},
	})
}

func TestOrderPageOfARealShop(t *testing.T) {
	play(t, nil, []scenario{
		{name: "without guests", run: func(t *testing.T, s *shop) {
			s.putProduct("MUG", `{"name":"Mug","price":1800}`)
			tab := s.visit()
			tab.WaitText("main", "This page has no login of its own")
			inspect(tab, "signed-out")

			tab = s.chromium.Open(t, s.URL+"/#jwt="+testrig.JWT("kundin-ä"))
			tab.WaitText("#customer", "kundin-ä")
			assert.Equal(t, "#/", browser.Eval[string](tab, "location.hash"))
			assert.False(t, browser.Eval[bool](tab, `!!document.querySelector("#demo")`))
			add(tab, "MUG")
			tab.Click("#place")
			assert.Equal(t, "kundin-ä", s.showsOnlyOrder(tab).Customer)
			inspect(tab, "signed-in")
			tab.Click("#sign-out")
			tab.WaitText("h1", "Sign in to order")
		}},
		{name: "currencies, and names that look like markup", flags: []string{"--guests"}, run: func(t *testing.T, s *shop) {
			const name = `<img src=x> & "co"`
			s.putProduct("A/B%20C", fmt.Sprintf(`{"name":%q,"price":1200,"currency":"JPY"}`, name))
			s.putProduct("DINAR", `{"name":"Dates","price":1250,"currency":"KWD"}`)
			s.putProduct("MOST", `{"name":"Moon","price":9007199254740991}`)
			tab := s.visit("A/B C", "DINAR")
			assert.Equal(t, "¥1,200", tab.Text("#total"))
			tab.WaitText(`[data-sku="DINAR"] strong`, "1.250")
			tab.WaitText(`[data-sku="DINAR"] .hint`, "Your basket is in JPY")
			tab.WaitText(`[data-sku="MOST"] strong`, "$90,071,992,547,409.91")

			s.putProduct("A/B%20C", fmt.Sprintf(`{"name":%q,"price":1300,"currency":"JPY"}`, name))
			tab.Click("#place")
			tab.WaitText("#total", "¥1,300")
			tab.WaitText("#notice", "A price has changed")
			tab.Click("#place")
			s.showsOnlyOrder(tab)
			assert.Equal(t, name, tab.Text("#view-order .name"))
		}},
		{name: "a long catalogue", flags: []string{"--guests"}, run: func(_ *testing.T, s *shop) {
			for i := range 30 {
				s.putProduct(fmt.Sprintf("P%02d", i), `{"name":"Peg","price":5}`)
			}
			tab := s.visit()
			tab.Text("#products")
			tab.SetOffline(true)
			tab.Click("#products-end button")
			tab.WaitText("#products-end", "We couldn’t reach the shop")
			tab.SetOffline(false)
			tab.Click("#products-end button")
			tab.WaitFor(`document.querySelectorAll("#products li").length === 30`)
		}},
		{name: "orders by the back end only", flags: []string{"--demo", "--backend-only-orders"}, run: func(t *testing.T, s *shop) {
			tab := s.visit("MUG")
			tab.Click("#place")
			tab.WaitText("#notice", "Use the shop’s own website")
			assert.Empty(t, s.orders())
		}},
	})
}

func tabTo(t *testing.T, tab *browser.Tab, selector string) {
	t.Helper()
	const maxStops = 40
	for range maxStops {
		tab.Press(kb.Tab)
		if browser.Eval[bool](tab, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			return
		}
	}
	t.Fatalf("the Tab key does not reach %s", selector)
}
