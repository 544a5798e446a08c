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

func (a *admin) eventsPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	paging, err := queryPaging(c)
	if err != nil {
		return nil, err
	}
	filter := service.EventFilter{Undelivered: c.Query("show") == "undelivered"}
	events, err := a.service.Events(ctx, filter, paging)
	return web.EventsPage{EventList: a.eventList(c, events.Data), Undelivered: filter.Undelivered, Next: nextPage(c, events.NextCursor)}, err
}

func (a *admin) eventList(c *gin.Context, events []*models.Event) web.EventList {
	return web.EventList{Events: events, Webhooks: a.service.SendsWebhooks(), Here: c.Request.RequestURI}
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
