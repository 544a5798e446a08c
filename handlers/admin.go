package handlers

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/ratelimit"
	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/web"
)

// The pages run no script at all, and load nothing but their style sheet and icon.
const adminPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// admin serves the staff's pages.
type admin struct {
	*Server
	password auth.Secrets
	signIns  *ratelimit.Limiter
	// ownOrigin, unlike the shop's own check, trusts no --cors-origin.
	ownOrigin *http.CrossOriginProtection
}

// SKUs and customer IDs travel in the query, since a browser would tidy some of them out of a path.
func (s *Server) staffRoutes() {
	a := &admin{s, auth.NewSecrets(s.config.AdminPassword), ratelimit.New(signInsPerMinute), http.NewCrossOriginProtection()}

	public := s.Group("/admin", a.guard)
	public.GET("/admin.css", func(c *gin.Context) { http.ServeFileFS(c.Writer, c.Request, web.AdminAssets, "admin/admin.css") })
	public.GET("/sign-in", a.page(a.signInPage))
	public.POST("/sign-in", a.form(a.signIn, a.signInPage))

	staff := public.Group("", a.action(a.requireSession))
	staff.POST("/sign-out", a.action(a.signOut))
	staff.GET("", a.page(a.overviewPage))

	staff.GET("/tokens", a.page(a.tokensPage))
	staff.GET("/tokens.csv", a.action(a.exportTokens))
	staff.GET("/tokens/:key", a.page(a.tokenPage))
	staff.POST("/tokens/:key/void", a.action(a.void))

	staff.GET("/orders", a.page(a.ordersPage))
	staff.GET("/orders.csv", a.action(a.exportOrders))
	staff.GET("/orders/:key", a.page(a.orderPage))
	staff.POST("/orders/:key/confirm", a.action(a.confirm))
	staff.POST("/orders/:key/cancel", a.action(a.cancel))
	staff.GET("/customer", a.page(a.customerPage))
	staff.GET("/repeats", a.page(a.repeatsPage))

	staff.GET("/products", a.page(a.productsPage))
	staff.GET("/new-product", a.page(a.newProductPage))
	staff.POST("/new-product", a.form(a.addProduct, a.newProductPage))
	staff.GET("/product", a.page(a.productPage))
	staff.POST("/product", a.form(a.editProduct, a.productPage))
	staff.POST("/product/stock", a.form(a.changeStock, a.productPage))
	staff.POST("/product/track", a.form(a.trackStock, a.productPage))
	staff.POST("/product/untrack", a.form(a.untrackStock, a.productPage))
	staff.GET("/import", a.page(a.importPage))
	staff.POST("/import", a.form(a.importProducts, a.importPage))

	staff.GET("/events", a.page(a.eventsPage))
	staff.POST("/events/:position/resend", a.action(a.resendEvent))
}

func (a *admin) guard(c *gin.Context) {
	forbidCaching(c)
	c.Header("Content-Security-Policy", adminPolicy)
	c.Header("Referrer-Policy", "same-origin")
	if a.ownOrigin.Check(c.Request) != nil {
		a.fail(c, models.Refuse(models.Forbidden, "Changes can be made only from the admin pages themselves."), nil)
	}
}
