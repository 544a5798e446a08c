package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/orderonce/orderonce/bench/load"
	"github.com/orderonce/orderonce/internal/testrig"
)

const (
	maxPageMs = 100
	pageViews = 20 // so few that the p99 is the slowest, the first view included
)

// adminPages is every admin page and search, with some text that it must show. {order} is an order from
// the middle of the history, and {customer} and {time} are its own. {start3} and {START6} are how its number starts.
var adminPages = []struct{ path, want string }{
	{"/admin?period=6h", ""},
	{"/admin?period=24h", ""},
	{"/admin?period=7d", ""},
	{"/admin/tokens", "customer-"},
	{"/admin/tokens?state=issued", "customer-"},
	{"/admin/tokens?state=used", "customer-"},
	{"/admin/tokens?state=expired", "customer-"},
	{"/admin/tokens?state=voided", "customer-"},
	{"/admin/tokens?source=client", "customer-"},
	{"/admin/tokens?before={time}", "customer-"},
	{"/admin/tokens?state=voided&from={time}", "customer-"},
	{"/admin/tokens?customer_id={customer}", "{order}"},
	{"/admin/tokens?customer_id={customer}&state=voided", ""},
	{"/admin/tokens/{order}", "{customer}"},
	{"/admin/orders", "customer-"},
	{"/admin/orders?status=cancelled", "customer-"},
	{"/admin/orders?before={time}", "customer-"},
	{"/admin/orders?status=placed&from={time}", "customer-"},
	{"/admin/orders?customer_id={customer}", "{order}"},
	{"/admin/orders?customer_id={customer}&status=cancelled", ""},
	{"/admin/orders?q={customer}", "{order}"},
	{"/admin/orders?q={start3}", "customer-"},
	{"/admin/orders?q={START6}", "{order}"},
	{"/admin/orders?q={order}", "{customer}"},
	{"/admin/orders?q=nobody", ""},
	{"/admin/orders/{order}", "{customer}"},
	{"/admin/customer?id={customer}", "{order}"},
	{"/admin/repeats", "customer-"},
	{"/admin/products", "Product number"},
	{"/admin/products?q={sku}", "Product number {sku}"},
	{"/admin/product?sku={sku}", "Product number {sku}"},
	{"/admin/new-product", ""},
	{"/admin/import", ""},
	{"/admin/events", "order.placed"},
	{"/admin/events?show=undelivered", "order.placed"},
}

// staff is one signed-in visitor.
type staff struct {
	*arena
	cookie string
}

func adminRow(s *session, sh *sheet) error {
	return s.withStaff(func(visitor staff) error {
		fill, err := visitor.placeholders()
		if err != nil {
			return err
		}
		for _, page := range adminPages {
			want := []byte(fill.Replace(page.want))
			result, err := visitor.measure(load.Limit{Count: pageViews}, func(c *load.Conn) error {
				body, err := visitor.view(c, fill.Replace(page.path))
				if err == nil && !bytes.Contains(body, want) {
					err = fmt.Errorf("%s does not show %s", page.path, want)
				}
				return err
			})
			if err != nil {
				return err
			}
			sh.add("`"+page.path+"`", result, "slowest of %d within %d ms: %s", pageViews, maxPageMs, verdict(result.p99Ms <= maxPageMs))
		}
		return nil
	})
}

func exportRow(s *session, sh *sheet) error {
	return s.withStaff(func(visitor staff) error {
		for _, export := range []struct{ path, table string }{{"/admin/orders.csv", "orders"}, {"/admin/tokens.csv", "order_tokens"}} {
			stored, err := visitor.db.Count("SELECT COUNT(*) FROM " + export.table)
			if err != nil {
				return err
			}
			result, err := visitor.measure(load.Limit{Count: 1}, func(c *load.Conn) error {
				csv, err := visitor.view(c, export.path)
				if rows := bytes.Count(csv, []byte("\n")) - 1; err == nil && rows != stored {
					err = fmt.Errorf("%s has %d rows, not %d", export.path, rows, stored)
				}
				return err
			})
			if err != nil {
				return err
			}
			sh.add("`"+export.path+"`", result, "%s rows, %s a second", whole(stored), figure(float64(stored)*result.rate))
		}
		return nil
	})
}

// withStaff stores --admin-orders orders with their tokens, and signs in.
func (s *session) withStaff(use func(staff) error) error {
	e := entry{connections: 1}
	return s.inArena(e, func(a *arena) error {
		if _, err := a.writeHistory(s.AdminOrders, true); err != nil {
			return err
		}
		// The overview shows the sweeper's counts, so let it count the history first.
		err := a.resume(entry{flags: sweepAtOnce}, func(*arena) error { return a.await("SELECT COUNT(*) FROM activity_counts") })
		if err != nil {
			return err
		}
		return a.resume(e, func(*arena) error {
			visitor, err := a.signIn()
			if err != nil {
				return err
			}
			return use(visitor)
		})
	})
}

func (a *arena) signIn() (staff, error) {
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.PostForm(a.url("/admin/sign-in"), url.Values{"password": {testrig.AdminPassword}})
	if err != nil {
		return staff{}, err
	}
	defer func() { _ = response.Body.Close() }()
	cookies := response.Cookies()
	if len(cookies) == 0 {
		return staff{}, fmt.Errorf("signing in gave %s and no cookie", response.Status)
	}
	return staff{a, cookies[0].Name + "=" + cookies[0].Value}, nil
}

func (visitor staff) view(c *load.Conn, path string) ([]byte, error) {
	c.Start(http.MethodGet, path)
	c.Header("Cookie", visitor.cookie)
	answer, err := c.Expect(http.StatusOK, nil)
	if err != nil {
		return nil, err
	}
	return answer.Body, nil
}

func (visitor staff) placeholders() (*strings.Replacer, error) {
	var order, customer string
	var placedAt time.Time
	err := visitor.db.QueryRow("SELECT order_no, customer_id, created_at FROM orders ORDER BY id LIMIT 1 OFFSET ?", visitor.AdminOrders/2).
		Scan(&order, &customer, &placedAt)
	if err != nil {
		return nil, err
	}
	return strings.NewReplacer("{order}", order, "{customer}", customer, "{time}", placedAt.Format("2006-01-02T15:04"),
		"{start3}", order[:3], "{START6}", strings.ToUpper(order[:6]), "{sku}", visitor.catalogue[products-1]), nil
}
