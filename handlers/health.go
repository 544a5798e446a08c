package handlers

import (
	"context"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
)

const readyTimeout = 2 * time.Second

func (s *Server) alive(c *gin.Context) {
	forbidCaching(c)
	c.JSON(http.StatusOK, gin.H{"status": "alive"})
}

func (s *Server) ready(c *gin.Context) {
	forbidCaching(c)
	ctx, cancel := context.WithTimeout(c.Request.Context(), readyTimeout)
	defer cancel()
	if s.service.Down() || s.service.Ready(ctx) != nil {
		s.refuse(c, models.Refuse(models.Unavailable, "The database does not answer."))
		return
	}
	c.JSON(http.StatusOK, gin.H{"status": "ready"})
}
