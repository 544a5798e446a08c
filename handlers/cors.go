package handlers

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-contrib/cors"
	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/keyheader"
)

func isOrigin(text string) bool {
	return text == strings.ToLower(text) && !strings.Contains(text, "*") &&
		(strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://"))
}

// cors opens the shoppers' routes to the listed origins. Other origins get no CORS headers,
// and no refusal here either: behind a proxy, one of them is our own.
func (s *Server) cors() gin.HandlerFunc {
	if len(s.config.CORSOrigins) == 0 {
		return func(*gin.Context) {}
	}
	allow := cors.New(cors.Config{
		AllowOrigins:     s.config.CORSOrigins,
		AllowMethods:     []string{http.MethodGet, http.MethodPost},
		AllowHeaders:     []string{"Authorization", "Content-Type", keyheader.Name},
		ExposeHeaders:    []string{"Location", "Retry-After", replayedHeader, requestIDHeader},
		AllowCredentials: true,
		MaxAge:           2 * time.Hour,
	})
	return func(c *gin.Context) {
		if slices.Contains(s.config.CORSOrigins, c.GetHeader("Origin")) && !strings.HasPrefix(c.Request.URL.Path, "/admin") {
			allow(c)
		}
	}
}
