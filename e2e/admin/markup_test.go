package admin_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"github.com/orderonce/orderonce/internal/testrig/browser"
)

func markup(what string) string {
	return `"'></title></pre><img src=x onerror=a()><i>` + what + `&amp;`
}

func TestMarkupShowsAsTextOnEveryPage(t *testing.T) {
	s := openShop(t)
	customer, sku, name, note, fee := markup("who"), markup("sku"), markup("name"), markup("note"), markup("fee")
	s.call(201, "", "", "PUT /admin/api/products/"+url.PathEscape(sku), fmt.Sprintf(`{"name":%q,"price":100,"stock":9}`, name))
	order := fmt.Sprintf(`"items":[{"sku":%q,"quantity":1}],"adjustments":[{"name":%q,"amount":5}],"metadata":{%[3]q:%[3]q}`, sku, fee, note)
	token, repeat := s.token(customer), uuid.NewString()
	s.order(201, customer, token, "{"+order+"}")
	s.order(201, customer, repeat, "{"+order+`,"allow_duplicate":true}`)
	inJSON := strings.ReplaceAll(note, `"`, `\"`)

	tab := s.signIn("/admin")
	isText := func(texts ...string) {
		t.Helper()
		shown := browser.Eval[string](tab, `[document.body.innerText, ...[...document.querySelectorAll("input")].map(i => i.value)].join("\n")`)
		for _, text := range texts {
			assert.Contains(t, shown, text)
		}
		assert.Zero(t, browser.Eval[int](tab, `document.querySelectorAll("img, i, script, [onerror], [style]").length`), shown)
	}
	for _, page := range []struct {
		name, path string
		texts      []string
	}{
		{"tokens", "/admin/tokens?customer_id=" + url.QueryEscape(customer), []string{customer, token, repeat}},
		{"token", "/admin/tokens/" + token, []string{customer, name, inJSON}},
		{"orders", "/admin/orders", []string{customer, name}},
		{"order", "/admin/orders/" + repeat, []string{customer, sku, name, fee, inJSON}},
		{"customer", "/admin/orders?q=" + url.QueryEscape(customer), []string{customer, name, token}},
		{"search", "/admin/orders?q=" + token[:5], []string{customer, name}},
		{"nothing-found", "/admin/orders?q=" + url.QueryEscape(note), []string{note}},
		{"repeats", "/admin/repeats", []string{customer, name}},
		{"products", "/admin/products?q=" + url.QueryEscape(name), []string{sku, name}},
		{"product", "/admin/product?sku=" + url.QueryEscape(sku), []string{sku, name}},
		{"events", "/admin/events", []string{token}},
		{"not-found", "/admin/product?sku=" + url.QueryEscape(note), []string{"no such product"}},
	} {
		tab.Go(s.URL + page.path)
		isText(page.texts...)
		look(tab, "markup-"+page.name)
	}

	// Links and forms carry the same text there and back.
	tab.Go(s.URL + "/admin/orders/" + token)
	tab.Click(".lines a")
	tab.Type("[name=delta]", "3\r")
	tab.WaitText("#stock", "10 in stock")
	tab.Go(s.URL + "/admin/orders")
	tab.Click("[data-label=Customer] a")
	tab.WaitText("#verdict", "Ordered twice")

	tab.Go(s.URL + "/admin/new-product")
	tab.Type("[name=sku]", sku)
	tab.Type("[name=name]", note)
	tab.Type("[name=price]", "1\r")
	tab.WaitText("[role=alert]", name)
	isText(sku, note)
	upload(t, tab, s, "sku,name,price,<i>extra\nJUG,Jug,1,\n")
	tab.WaitText("[role=status]", "<i>extra")
	isText()
}
