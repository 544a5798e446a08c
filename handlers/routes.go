package handlers

import (
	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
)

// SKUs and customer IDs may hold slashes, so their routes take the rest of the path.
func (s *Server) routes() {
	s.Use(s.observe(), s.recoverPanics, s.cors())

	s.GET("/order-tokens", s.as(newOrKnownBuyer, s.issueToken))
	s.GET("/order-tokens/:key", s.as(buyer, s.getToken))
	s.POST("/order-tokens/:key/void", s.as(buyer, s.voidToken))

	s.POST("/orders", s.as(orderingBuyer, s.placeOrder))
	s.GET("/orders", s.as(buyer, s.listOwnOrders))
	s.GET("/orders/:key", s.as(buyer, s.getOwnOrder))
	s.POST("/orders/:key/cancel", s.as(orderingBuyer, s.cancelOwnOrder))

	s.GET("/products", s.as(anyCaller, s.listProducts))
	s.GET("/products/*rest", s.as(anyCaller, s.getProduct))

	s.GET("/admin/api/products/*rest", s.as(backOffice, s.getProductWithStock))
	s.PUT("/admin/api/products/*rest", s.as(backOffice, s.putProduct))
	s.POST("/admin/api/products/*rest", s.as(backOffice, s.adjustStock)) // {sku}/stock
	s.GET("/admin/api/tokens", s.as(backOffice, s.listTokens))
	s.GET("/admin/api/orders", s.as(backOffice, s.listOrders))
	s.GET("/admin/api/orders/:key", s.as(backOffice, s.getOrder))
	s.POST("/admin/api/orders/:key/confirm", s.as(backOffice, s.confirmOrder))
	s.POST("/admin/api/orders/:key/cancel", s.as(backOffice, s.cancelOrder))
	s.GET("/admin/api/events", s.as(backOffice, s.readFeed))
	s.POST("/admin/api/customers/*rest", s.as(backOffice, s.eraseCustomer)) // {id}/erase

	s.staffRoutes() // the pages under /admin

	s.GET("/", s.shopPage)
	s.GET("/shop/*file", s.shopAsset)
	s.GET("/client.js", s.clientScript)

	s.GET("/healthz", s.alive)
	s.GET("/readyz", s.ready)
	s.GET("/metrics", s.scrape)
	s.GET("/openapi.json", s.openAPI)
	s.GET("/docs", s.docsPage)

	s.NoRoute(func(c *gin.Context) { s.refuse(c, errNoSuchRoute) })
	s.NoMethod(func(c *gin.Context) {
		s.refuse(c, models.Refuse(models.MethodNotAllowed, "This address takes %s.", c.Writer.Header().Get("Allow")))
	})
}
