// Package admin_test uses the admin pages of the built binary, in Chromium.
package admin_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// shop is an instance, as its back end calls it.
type shop struct {
	*testrig.Instance
	t *testing.T
}

func openShop(t *testing.T, flags ...string) shop {
	return shop{testrig.Serve(t, testrig.SQLite.NewDatabase(t), flags...), t}
}

// call sends a request such as "GET /orders", and returns the answer's top-level members.
func (s shop) call(status int, customer, key, route, body string) (members map[string]any) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + testrig.APIKey}, "X-Customer-Id": {customer}, "Idempotency-Key": {key}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, status, response.StatusCode, string(answer))
	require.NoError(s.t, json.Unmarshal(answer, &members))
	return members
}

func (s shop) token(customer string) string {
	return s.call(200, customer, "", "GET /order-tokens", "")["token"].(string)
}

func (s shop) order(status int, customer, key, body string) {
	s.t.Helper()
	s.call(status, customer, key, "POST /orders", body)
}

// signIn asks for a page, and is shown it after giving the password.
func (s shop) signIn(path string) *browser.Tab {
	tab := browser.Start(s.t).Open(s.t, s.URL+path)
	tab.Type("#password", testrig.AdminPassword+"\r")
	tab.Text("#sign-out")
	return tab
}

// look checks the page as it stands: on a phone in the dark, and on a desktop.
func look(tab *browser.Tab, name string) {
	tab.WaitFor(`document.readyState === "complete"`)
	for _, view := range []struct {
		screen browser.Screen
		colors string
	}{{browser.Phone, "dark"}, {browser.Desktop, "light"}} {
		tab.Resize(view.screen)
		tab.PreferColors(view.colors)
		tab.CheckFits()
		tab.CheckAccessibility()
		tab.Screenshot("admin-" + name + "-" + view.screen.Name)
	}
}
