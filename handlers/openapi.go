package handlers

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/web/docs"
)

func (s *Server) openAPI(c *gin.Context) {
	c.Header("Access-Control-Allow-Origin", "*") // it is public, and API tools in browsers fetch it
	write(c, http.StatusOK, "application/json", docs.OpenAPI())
}

func (s *Server) docsPage(c *gin.Context) {
	c.Header("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'")
	write(c, http.StatusOK, "text/html; charset=utf-8", docs.Page())
}
