package handlers

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
	"github.com/orderonce/orderonce/web"
)

const customerAttemptsShown = 20

var errNoSuchOrder = models.Refuse(models.NotFound, "There is no such order.")

func orderFilter(c *gin.Context) (service.OrderFilter, error) {
	customerID, period, err := listFilter(c)
	return service.OrderFilter{Status: models.Status(c.Query("status")), CustomerID: customerID, Period: period}, err
}

func (a *admin) ordersPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	if text := strings.TrimSpace(c.Query("q")); text != "" {
		return a.searchPage(ctx, text)
	}
	filter, filterErr := orderFilter(c)
	paging, pagingErr := queryPaging(c)
	if err := cmp.Or(filterErr, pagingErr); err != nil {
		return nil, err
	}
	orders, err := a.service.OrderBriefs(ctx, filter, paging)
	return web.OrdersPage{Filter: typedFilter(c, orders.NextCursor), Orders: orders.Data}, err
}

func (a *admin) searchPage(ctx context.Context, text string) (web.AdminPage, error) {
	if err := models.CheckCustomerID(text); err != nil { // every key would pass too
		return nil, models.Invalid("q", "%v", err)
	}
	found, err := a.service.Search(ctx, text)
	if err != nil {
		return nil, err
	}
	customer, err := a.customer(ctx, text)
	return web.SearchPage{Text: text, Customer: customer, Found: found}, err
}

func (a *admin) customerPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	id := c.Query("id")
	if err := models.CheckCustomerID(id); err != nil {
		return nil, models.Invalid("customer_id", "%v", err)
	}
	customer, err := a.customer(ctx, id)
	return web.SearchPage{Text: id, Customer: customer}, err
}

// customer returns nil for an ID that has left no trace.
func (a *admin) customer(ctx context.Context, id string) (*web.Customer, error) {
	orders, err := a.service.OrderBriefs(ctx, service.OrderFilter{CustomerID: id}, models.Paging{Limit: models.DefaultPageSize})
	if err != nil {
		return nil, err
	}
	customer := &web.Customer{ID: id, Orders: orders.Data, HasOlder: orders.NextCursor != nil}
	if customer.Doubles, err = a.service.Doubles(ctx, orders.Data); err != nil {
		return nil, err
	}
	if customer.Attempts, err = a.service.CustomerAttempts(ctx, id, customerAttemptsShown); err != nil {
		return nil, err
	}
	if len(customer.Orders)+len(customer.Attempts) > 0 {
		return customer, nil
	}
	tokens, err := a.service.Tokens(ctx, service.TokenFilter{CustomerID: id}, models.Paging{Limit: 1})
	if len(tokens.Data) == 0 {
		return nil, err
	}
	return customer, err
}

func (a *admin) orderPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	story, err := a.service.Story(ctx, pathKey(c))
	if models.CodeOf(err) == models.NotFound || err == nil && (story.Token == nil || story.Token.Order == nil) {
		err = errNoSuchOrder
	}
	if err != nil {
		return nil, err
	}
	page := web.OrderPage{Order: story.Token.Order, Story: story}
	if page.Lookalikes, err = a.service.Lookalikes(ctx, page.Order); err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(page.Adjustments), &page.Adjusted)
	return page, err
}

func (a *admin) confirm(c *gin.Context) error {
	order, err := a.service.Confirm(c.Request.Context(), pathKey(c))
	return moved(c, order, err)
}

func (a *admin) cancel(c *gin.Context) error {
	order, err := a.service.Cancel(c.Request.Context(), nil, pathKey(c))
	return moved(c, order, err)
}

func moved(c *gin.Context, order *models.Order, err error) error {
	if err != nil {
		return err
	}
	return done(c, "/admin/orders/"+order.OrderNo, string(order.Status))
}

func (a *admin) repeatsPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	paging, err := queryPaging(c)
	if err != nil {
		return nil, err
	}
	pairs, err := a.service.Repeats(ctx, paging)
	return web.RepeatsPage{Pairs: pairs.Data, Next: nextPage(c, pairs.NextCursor)}, err
}
