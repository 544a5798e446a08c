package handlers_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/service"
)

func withAdminPassword(password string) option {
	return func(_ *service.Config, c *handlers.Config) { c.AdminPassword = password }
}

func (c clerk) isSignedIn() bool { return c.open("/admin").is(200).address == "/admin" }

func TestAdminRoutesNeedASessionAndOurOwnOrigin(t *testing.T) {
	t.Parallel()
	const shopOrigin = "https://shop.example"
	s := newShop(t, testrig.SQLite, func(_ *service.Config, c *handlers.Config) { c.CORSOrigins = []string{shopOrigin} })
	key := s.token(customer("ann"))
	s.order(customer("ann"), key, basket("MUG", 1)).is(201)
	outsider, misled := s.visitor(), s.clerk()
	outsider.headers, misled.headers = backOffice, caller{"Origin", shopOrigin, "Sec-Fetch-Site", "same-site"}

	checked := 0
	for _, route := range s.server.Routes() {
		if !strings.HasPrefix(route.Path, "/admin") || strings.HasPrefix(route.Path, "/admin/api") {
			continue
		}
		path := strings.NewReplacer(":key", key, ":position", "1").Replace(route.Path) + "?sku=MUG"
		if route.Method == http.MethodPost {
			misled.post(path, "password", testrig.AdminPassword).is(403).says("only from the admin pages")
		}
		if !slices.Contains([]string{"/admin/sign-in", "/admin/admin.css"}, route.Path) {
			page := outsider.request(route.Method, path, "", nil).is(200).says("Sign in").omits(key)
			assert.Equal(t, "no-store", page.header.Get("Cache-Control"))
			assert.Contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'")
			checked++
		}
	}
	assert.Greater(t, checked, 20)
	assert.Equal(t, "99", s.stock("MUG"))
	assert.Equal(t, 1, s.count("orders WHERE status = 'placed'"))
	misled.call(nil, "GET /admin/api/orders", "").is(401)
}

func TestAdminSessionWorksOnEveryInstanceUntilItEnds(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		c, other := s.clerk(), s.another()
		assert.True(t, c.at(other).isSignedIn())
		assert.False(t, c.at(s.another(withAdminPassword("another-password-0123456789"))).isSignedIn())

		address, _ := url.Parse(s.url + "/admin")
		cookie := c.browser.Jar.Cookies(address)[0]
		copied := s.visitor()
		copied.headers = caller{"Cookie", cookie.String()}
		assert.True(t, copied.isSignedIn())
		assert.Zero(t, s.count("admin_sessions WHERE digest = ?", cookie.Value), "the table holds no cookie")
		colleague := s.clerk()
		c.at(other).post("/admin/sign-out").is(200).says("Sign in")
		assert.False(t, copied.isSignedIn())

		assert.True(t, colleague.isSignedIn())
		s.pass(service.SessionLifetime)
		assert.False(t, colleague.isSignedIn())
		colleague.post("/admin/product/untrack?sku=MUG").says("nothing was changed")
		s.sweep()
		assert.Zero(t, s.count("admin_sessions"))
	})
}

func TestAdminCookie(t *testing.T) {
	t.Parallel()
	c := newShop(t, testrig.SQLite).visitor()
	c.browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.headers = caller{"X-Forwarded-Proto", "https"}
	cookie := c.post("/admin/sign-in", "password", testrig.AdminPassword).is(303).header.Get("Set-Cookie")
	assert.Regexp(t, `^orderonce_admin=\w{26}; Path=/admin; Max-Age=43200; HttpOnly; Secure; SameSite=Lax$`, cookie)

	for next, want := range map[string]string{
		"/admin/orders?q=a%2Fb":         "/admin/orders?q=a%2Fb",
		"https://elsewhere.example/":    "/admin",
		"//elsewhere.example/admin":     "/admin",
		"/admin/../\\elsewhere.example": "/admin",
	} {
		assert.Equal(t, want, c.post("/admin/sign-in", "password", testrig.AdminPassword, "next", next).is(303).header.Get("Location"))
	}
}

func TestAdminSignInIsThrottled(t *testing.T) {
	t.Parallel()
	s := newShop(t, testrig.SQLite)
	c := s.visitor()
	tries := 0
	for ; c.post("/admin/sign-in", "password", "wrong").status == 403; tries++ {
		require.Less(t, tries, 20)
	}
	assert.GreaterOrEqual(t, tries, 10)
	page := c.post("/admin/sign-in", "password", testrig.AdminPassword).is(429).says("too many tries")
	assert.NotEmpty(t, page.header.Get("Retry-After"))
	assert.Zero(t, s.count("admin_sessions"))
}

func TestAdminIsShutWithoutAPassword(t *testing.T) {
	t.Parallel()
	s := newShop(t, testrig.SQLite)
	c := s.clerk().at(s.another(withAdminPassword("")))
	c.open("/admin").says("are shut", "--admin-password")
	c.post("/admin/sign-in", "password", "").is(403)
	assert.False(t, c.isSignedIn())
}
