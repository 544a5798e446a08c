package handlers

import (
	"cmp"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

// tokenView is a key as its owner sees it.
type tokenView struct {
	Token     string            `json:"token,omitzero"`
	State     models.TokenState `json:"state"`
	ExpiresAt *time.Time        `json:"expires_at,omitzero"`
	Order     *models.Order     `json:"order,omitzero"`
}

func answerToken(c *gin.Context, token *models.Token, err error) error {
	if err != nil {
		return err
	}
	return answer(c, tokenView{token.Token, token.State, token.ExpiresAt, token.Order}, nil)
}

func (s *Server) issueToken(c *gin.Context, caller models.Caller) error {
	token, err := s.service.IssueToken(c.Request.Context(), caller.CustomerID)
	return answerToken(c, token, err)
}

func (s *Server) getToken(c *gin.Context, caller models.Caller) error {
	token, err := s.service.Token(c.Request.Context(), &caller, pathKey(c))
	return answerToken(c, token, err)
}

func (s *Server) voidToken(c *gin.Context, caller models.Caller) error {
	key, err := models.ParseKey(c.Param("key"))
	if err != nil {
		return err
	}
	token, err := s.service.Void(c.Request.Context(), caller, key)
	if err != nil {
		return err
	}
	return answer(c, tokenView{State: token.State, Order: token.Order}, nil)
}

func (s *Server) listTokens(c *gin.Context, _ models.Caller) error {
	paging, pagingErr := queryPaging(c)
	period, periodErr := queryPeriod(c)
	customerID, customerErr := queryCustomerID(c)
	if err := cmp.Or(pagingErr, periodErr, customerErr); err != nil {
		return err
	}
	page, err := s.service.Tokens(c.Request.Context(), service.TokenFilter{
		Source:     cmp.Or(models.KeySource(c.Query("source")), models.SourceIssued),
		State:      models.TokenState(c.Query("state")),
		CustomerID: customerID,
		Period:     period,
	}, paging)
	return answer(c, page, err)
}
