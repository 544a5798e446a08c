package handlers

import (
	"cmp"
	"context"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
	"github.com/orderonce/orderonce/web"
)

func (a *admin) eventsPage(ctx context.Context, c *gin.Context) (_ web.AdminPage, err error) {
	page := web.EventsPage{
		OrderNo: c.Query("order"), Undelivered: c.Query("show") == "undelivered", Webhooks: a.service.SendsWebhooks(), Here: c.Request.RequestURI,
	}
	if page.OrderNo != "" {
		if page.OrderNo, err = models.ParseKey(page.OrderNo); err != nil {
			return nil, errNoSuchOrder
		}
		page.Events, err = a.service.OrderEvents(ctx, page.OrderNo)
		return page, err
	}
	paging, err := queryPaging(c)
	if err != nil {
		return nil, err
	}
	events, err := a.service.Events(ctx, service.EventFilter{Undelivered: page.Undelivered}, paging)
	page.Events, page.Next = events.Data, nextPage(c, events.NextCursor)
	return page, err
}

func (a *admin) resendEvent(c *gin.Context) error {
	if err := readForm(c); err != nil {
		return err
	}
	position, _ := strconv.ParseInt(c.Param("position"), 10, 64) // what is no number is no event
	if err := a.service.ResendEvent(c.Request.Context(), position); err != nil {
		return err
	}
	return done(c, cmp.Or(c.Request.PostForm.Get("next"), "/admin/events"), "resent")
}
