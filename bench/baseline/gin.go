package main

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

// placer is a design's way to place an order once. It gets the body too, to fingerprint it.
type placer func(p purchase, body []byte) (answer []byte, replayed bool, err error)

// newRouter is the HTTP side of the two designs that run on gin, as OrderOnce does.
func (s *server) newRouter(place placer) *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/readyz", func(*gin.Context) {})
	router.Use(handle(func(c *gin.Context) error { return s.authenticate(c.GetHeader("Authorization")) }))
	router.PUT("/pool/:size", handle(func(c *gin.Context) error { return s.resizePool(c.Param("size")) }))
	router.POST("/orders", handle(func(c *gin.Context) error {
		body, err := c.GetRawData()
		if err != nil {
			return err
		}
		p, err := parsePurchase(c.GetHeader("Idempotency-Key"), c.GetHeader("X-Customer-Id"), body)
		if err != nil {
			return err
		}
		answer, replayed, err := place(p, body)
		if err != nil {
			return err
		}
		if replayed {
			c.Header("Idempotent-Replayed", "true")
		}
		c.Header("Location", "/orders/"+p.key)
		c.Data(http.StatusCreated, "application/json", answer)
		return nil
	}))
	return router
}

func handle(handler func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handler(c); err != nil {
			c.AbortWithStatusJSON(problem(err))
		}
	}
}
