package handlers

import (
	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
)

func (s *Server) readFeed(c *gin.Context, _ models.Caller) error {
	paging, err := queryPaging(c)
	if err != nil {
		return err
	}
	page, err := s.service.Feed(c.Request.Context(), paging)
	return answer(c, page, err)
}
