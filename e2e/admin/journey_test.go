package admin_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

const (
	lines     = `"items":[{"sku":"MUG","quantity":2},{"sku":"TEA","quantity":1}],"adjustments":[{"name":"Shipping","amount":495}],"metadata":{"ship_to":"Pier 4"}`
	mugsOrder = "{" + lines + "}"
	meantTwin = "{" + lines + `,"allow_duplicate":true}`
)

func TestStaffFollowATokenFromIssueToOrder(t *testing.T) {
	s := openShop(t, "--demo")
	token, secondTab := s.token("17850"), s.token("17850")

	tab := browser.Start(t).Open(t, s.URL+"/admin/tokens")
	tab.Type("#password", "not the password\r")
	tab.WaitText("[role=alert]", "not the password")
	look(tab, "sign-in")
	tab.Type("#password", testrig.AdminPassword+"\r")
	tab.Click(`a[href$="` + token + `"]`)
	tab.WaitText(".story", "Token issued")
	tab.WaitText("#order", "None so far")

	s.order(201, "17850", token, mugsOrder)
	s.order(201, "17850", token, mugsOrder)
	s.order(201, "17850", token, mugsOrder)
	s.order(422, "17850", token, `{"items":[{"sku":"MUG","quantity":3}]}`)
	s.order(422, "17850", secondTab, mugsOrder)
	// A graceful stop writes down the attempts in hand, and the session outlives it.
	require.Zero(t, s.Stop())
	s.Start()
	tab.Reload()
	assert.Regexp(t, `(?s)Token issued.*Order placed.*Retry replayed.*Retry replayed.*Changed request stopped.*Duplicate stopped`, tab.Text(".story"))
	tab.WaitText("#answer", `"order_no": "`+token+`"`)
	look(tab, "token")
	tab.Click("#order a")
	assert.Regexp(t, `Ordered once.*We stopped 4 duplicates`, tab.Text("#verdict"))
	tab.WaitText("tfoot", "$48.45")
	tab.Click("#confirm")
	tab.WaitText("h1", "Confirmed")
	look(tab, "order")

	s.order(201, "17850", secondTab, meantTwin)
	tab.Type("#search", "17850\r")
	tab.WaitText("#verdict", "Ordered twice")
	look(tab, "customer")
	tab.Type("#search", strings.ToLower(secondTab[:6])+"\r")
	tab.WaitText("h2", "Order numbers that begin")
	tab.Click(".orders a")
	tab.WaitText(".pairs", "deliberate repeat")
	look(tab, "order-twice")
	tab.Click("#cancel")
	look(tab, "order-cancel")
	tab.Click("#cancel-for-good")
	tab.WaitText("h1", "Cancelled")

	spare := s.token("17850")
	tab.Go(s.URL + "/admin/tokens/" + spare)
	tab.Click("#void")
	tab.Click("#void-for-good")
	tab.WaitText(".story", "by staff")
	s.order(422, "17850", spare, mugsOrder)

	tab.Click(".brand")
	for id, figure := range map[string]string{"orders": "2", "issued": "3", "used": "2", "voided": "1", "replayed": "2", "changed": "1", "in-window": "1"} {
		assert.Equal(t, figure, tab.Text("#"+id), id)
	}
	tab.WaitFor(`document.querySelector(".chart rect.replayed").getBoundingClientRect().height > 0`)
	look(tab, "overview")

	tab.Click("#sign-out")
	tab.WaitText("h1", "Sign in")
	tab.Go(s.URL + "/admin/orders/" + token)
	tab.WaitText("h1", "Sign in")
}

func TestStaffKeepTheCatalogue(t *testing.T) {
	s := openShop(t, "--demo")
	tab := s.signIn("/admin/product?sku=MUG")
	s.order(201, "17850", s.token("17850"), mugsOrder)
	tab.Type("[name=price]", "19.50\r")
	tab.WaitText("#stock", "498 in stock")
	tab.Type("[name=delta]", "10")
	tab.DoubleClick("#adjust")
	tab.WaitText("[role=status]", "The stock is adjusted")
	product := s.call(200, "", "", "GET /admin/api/products/MUG", "")
	assert.Equal(t, []any{508.0, 1950.0}, []any{product["stock"], product["price"]})
	look(tab, "product")

	tab.Click("nav [href$=products]")
	tab.WaitText(".products", "Sold out")
	look(tab, "products")
	tab.Click("#add")
	tab.WaitText("h1", "Add a product")
	look(tab, "new-product")

	upload(t, tab, s, "sku,name,price\nJUG,Jug,free\n")
	tab.WaitText("[role=alert]", "line 2")
	look(tab, "import")
	upload(t, tab, s, "sku,name,price\nJUG,Jug,12.50\n")
	tab.WaitText("[role=status]", "Imported 1 product.")
	assert.Equal(t, 1250.0, s.call(200, "", "", "GET /admin/api/products/JUG", "")["price"])
}

func upload(t *testing.T, tab *browser.Tab, s shop, text string) {
	file := filepath.Join(t.TempDir(), "products.csv")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	tab.Go(s.URL + "/admin/import")
	tab.Do(chromedp.SetUploadFiles(chromedp.ID("file"), []string{file}))
	tab.Click("#upload")
}

func TestStaffSendAnEventAgain(t *testing.T) {
	var status, accepted atomic.Int64
	status.Store(http.StatusBadGateway)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer := status.Load()
		if w.WriteHeader(int(answer)); answer == http.StatusOK {
			accepted.Add(1)
		}
	}))
	defer receiver.Close()
	s := openShop(t, "--demo", "--webhook-url", receiver.URL, "--webhook-secret", "whsec_"+strings.Repeat("A", 32))
	s.order(201, "17850", s.token("17850"), mugsOrder)
	tab := s.signIn("/admin/events?show=undelivered")
	reloadUntil(t, tab, "Failing")
	tab.WaitText(".events", "502")
	look(tab, "events")

	status.Store(http.StatusOK)
	tab.Click(".resend")
	tab.WaitText("[role=status]", "sent again")
	reloadUntil(t, tab, "No events to show")
	tab.Click(".choices a")
	tab.WaitText(".events", "Delivered")
	before := accepted.Load()
	tab.Click(".resend")
	require.Eventually(t, func() bool { return accepted.Load() > before }, time.Minute, 20*time.Millisecond)
}

func reloadUntil(t *testing.T, tab *browser.Tab, text string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(tab.Text("main"), text); tab.Reload() {
		require.True(t, time.Now().Before(deadline), "the page never said %q", text)
		time.Sleep(100 * time.Millisecond)
	}
}
