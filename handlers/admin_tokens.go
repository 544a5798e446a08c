package handlers

import (
	"cmp"
	"context"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
	"github.com/orderonce/orderonce/web"
)

func tokenFilter(c *gin.Context) (service.TokenFilter, error) {
	customerID, period, err := listFilter(c)
	return service.TokenFilter{
		Source: models.KeySource(c.Query("source")), State: models.TokenState(c.Query("state")), CustomerID: customerID, Period: period,
	}, err
}

func (a *admin) tokensPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	filter, filterErr := tokenFilter(c)
	paging, pagingErr := queryPaging(c)
	if err := cmp.Or(filterErr, pagingErr); err != nil {
		return nil, err
	}
	tokens, err := a.service.Tokens(ctx, filter, paging)
	return web.TokensPage{Filter: typedFilter(c, tokens.NextCursor), Tokens: tokens.Data}, err
}

func (a *admin) tokenPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	story, err := a.service.Story(ctx, pathKey(c))
	return web.TokenPage{Story: story}, err
}

func (a *admin) void(c *gin.Context) error {
	story, err := a.service.Story(c.Request.Context(), pathKey(c))
	if err != nil {
		return err
	}
	token, err := a.service.Void(c.Request.Context(), models.Caller{Kind: models.Staff, CustomerID: story.CustomerID}, story.Key)
	if err != nil {
		return err
	}
	_ = a.service.FlushAttempts(c.Request.Context()) // only so that the next page tells of it already
	if token.State == models.StateUsed {
		return done(c, "/admin/tokens/"+story.Key, "not-voided")
	}
	return done(c, "/admin/tokens/"+story.Key, "voided")
}
