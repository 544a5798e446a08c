package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orderonce/orderonce/internal/testrig/browser"
)

func TestVisitorsAreIsolatedAndTheirTabsAreNot(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><html lang="en"><title>Note</title>
			<label>Note <input></label>
			<p><button onclick="localStorage.note = document.querySelector('input').value">Keep</button>`)
	}))
	t.Cleanup(site.Close)
	chromium := browser.Start(t)

	tab := chromium.Open(t, site.URL)
	tab.Type("input", "milk")
	tab.Click("button")
	tab.NewTab(site.URL).WaitFor(`localStorage.note === "milk"`)
	assert.Zero(t, browser.Eval[int](chromium.Open(t, site.URL), "localStorage.length"))

	const reachable = `fetch("/", {cache: "no-store"}).then(() => navigator.onLine, () => false)`
	tab.SetOffline(true)
	assert.False(t, browser.Eval[bool](tab, reachable))
	tab.SetOffline(false)
	assert.True(t, browser.Eval[bool](tab, reachable))

	tab.CheckAccessibility()
}
