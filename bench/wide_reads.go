package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/bench/load"
)

const (
	// readers is how many clients read lists at once. Staff and back offices are few.
	readers = 8
	maxPage = 500
)

// call is a back end's request about order number n. The answer must be 200 and hold some text.
type call struct {
	label, method string
	path          func(n int) string
	want          string
}

// script goes round the first count orders.
func (call call) script(count int) load.Script {
	var calls atomic.Int64
	want := []byte(call.want)
	return func(c *load.Conn) error {
		n := int(calls.Add(1)-1) % count
		startFor(c, customerOf(n), call.method, call.path(n))
		answer, err := c.Expect(http.StatusOK, nil)
		if err == nil && !bytes.Contains(answer.Body, want) {
			err = fmt.Errorf("want %s in %.300s", want, answer.Body)
		}
		return err
	}
}

func fixed(path string) func(int) string { return func(int) string { return path } }

func byKey(prefix, suffix string) func(int) string {
	return func(n int) string { return prefix + keyOf(n) + suffix }
}

func (a *arena) measureCalls(sh *sheet, limit load.Limit, calls ...call) error {
	for _, call := range calls {
		result, err := a.measure(limit, call.script(a.Items))
		if err != nil {
			return fmt.Errorf("%s: %w", call.label, err)
		}
		sh.add(call.label, result, "connections: %d", len(a.crowd))
	}
	return nil
}

// withOrders is an arena in which --items small orders have been placed.
func (s *session) withOrders(use func(*arena) error) error {
	return s.inArena(entry{}, func(a *arena) error {
		if err := a.placeOrders(s.Items); err != nil {
			return err
		}
		return use(a)
	})
}

func lifecycleRow(s *session, sh *sheet) error {
	unseen := func(n int) string { return "/order-tokens/" + keyOf(s.Items+n) + "/void" }
	return s.withOrders(func(a *arena) error {
		return a.measureCalls(sh, load.Limit{Count: s.Items}, // each order once, so that each call has its work to do
			call{"Look up an order", http.MethodGet, byKey("/orders/", ""), `"placed"`},
			call{"Look up a key", http.MethodGet, byKey("/order-tokens/", ""), `"used"`},
			call{"Void a used key", http.MethodPost, byKey("/order-tokens/", "/void"), `"used"`},
			call{"Void an unseen key", http.MethodPost, unseen, `"voided"`},
			call{"Confirm", http.MethodPost, byKey("/admin/api/orders/", "/confirm"), `"confirmed"`},
			call{"Cancel", http.MethodPost, byKey("/admin/api/orders/", "/cancel"), `"cancelled"`},
		)
	})
}

func listsRow(s *session, sh *sheet) error {
	ofCustomer := func(n int) string { return "/admin/api/orders?customer_id=" + customerOf(n) }
	return s.withOrders(func(a *arena) error {
		if err := a.connect(readers); err != nil {
			return err
		}
		return a.measureCalls(sh, load.Limit{Time: s.runTime()},
			call{"A customer's own orders", http.MethodGet, fixed("/orders"), `"order_no"`},
			call{"The back office, by customer", http.MethodGet, ofCustomer, `"order_no"`},
			call{"The back office, pages of 50", http.MethodGet, fixed("/admin/api/orders?status=placed&limit=50"), `"order_no"`},
			call{"The back office, pages of 500", http.MethodGet, fixed("/admin/api/orders?limit=500"), `"order_no"`},
			call{"Products, pages of 50", http.MethodGet, fixed("/products?limit=50"), `"sku"`},
		)
	})
}

// walk has one client follow a list's cursor until it has seen the wanted number of entries.
// Its figures are for a page.
func (a *arena) walk(sh *sheet, label, customer, path string, want int) error {
	var page struct {
		Data       []struct{} `json:"data"`
		NextCursor string     `json:"next_cursor"`
	}
	var seen int
	var elapsed time.Duration
	result, err := a.observe(func() (load.Result, error) {
		walked, err := a.crowd[:1].Run(a.ctx, load.Limit{Time: catchUpLimit}, func(c *load.Conn) error {
			query := fmt.Sprint("?limit=", maxPage)
			if page.NextCursor != "" {
				query += "&cursor=" + url.QueryEscape(page.NextCursor)
			}
			startFor(c, customer, http.MethodGet, path+query)
			answer, err := c.Expect(http.StatusOK, nil)
			if err != nil {
				return err
			}
			page.NextCursor = ""
			if err := json.Unmarshal(answer.Body, &page); err != nil {
				return err
			}
			if seen += len(page.Data); seen >= want || page.NextCursor == "" {
				return load.ErrDone
			}
			return nil
		})
		elapsed = walked.Elapsed
		return walked, err
	})
	if err != nil {
		return err
	}
	if seen != want {
		return fmt.Errorf("%s gave %d entries, not %d", path, seen, want)
	}
	sh.add(label, result, "one client, pages of %d: %s entries, %s a second", maxPage, whole(seen), figure(float64(seen)/elapsed.Seconds()))
	return nil
}

func feedRow(s *session, sh *sheet) error {
	return s.withOrders(func(a *arena) error {
		return a.walk(sh, "Read the feed from its start", customerOf(0), "/admin/api/events", s.Items)
	})
}

func bigCustomerRow(s *session, sh *sheet) error {
	const customer = "wholesaler"
	return s.inArena(entry{}, func(a *arena) error {
		order := func(c *load.Conn) error {
			n := a.next()
			startOrder(c, customer, keyOf(n))
			return a.place(c, a.smallBasket(c, n, 1))
		}
		tenth := max(1, s.CustomerOrders/10)
		for _, orders := range []int{tenth, s.CustomerOrders - 2*tenth, tenth} {
			if orders < 1 {
				continue
			}
			first := int(a.placed.Load()) + 1
			result, err := a.measure(load.Limit{Count: orders}, order)
			if err != nil {
				return err
			}
			sh.add(fmt.Sprintf("Place orders %s to %s", whole(first), whole(first+orders-1)), result, "all within the duplicate window")
		}
		if err := a.walk(sh, "List them all", customer, "/orders", int(a.placed.Load())); err != nil {
			return err
		}
		if err := a.connect(1); err != nil {
			return err
		}
		return a.measureCalls(sh, load.Limit{Count: 1}, call{"Erase the customer", http.MethodPost, fixed("/admin/api/customers/" + customer + "/erase"), ""})
	})
}
