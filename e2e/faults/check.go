//go:build linux

package faults

import (
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// storedOrder is an order as the tables have it. The rig reads them itself, and so does not
// rely on the product to tell the truth about them.
type storedOrder struct {
	customer, status string
	total            int
	createdAt        time.Time
	lines            []Line
	events           []string // the statuses that they announce
}

// checkAgainst holds the ledger against a database that nothing writes to, and counts its orders.
func (l *ledger) checkAgainst(t *testing.T, database string) (orders int) {
	db := testrig.OpenSQL(t, database)
	stored := l.readOrders(t, db)
	orders = len(stored)

	sold := map[string]int{}
	for _, order := range stored {
		for _, line := range order.lines {
			if order.status != "cancelled" {
				sold[line.SKU] += line.Quantity
			}
		}
	}
	for sku, supplied := range l.supplied {
		if stock := Count(t, db, "SELECT stock FROM products WHERE sku = ?", sku); stock != supplied-sold[sku] || stock < 0 {
			l.report(WrongStock, "%s: %d supplied, %d sold, %d in stock", sku, supplied, sold[sku], stock)
		}
	}

	for _, p := range l.purchases {
		l.checkPurchase(p, stored[p.key])
		l.checkFeed(p, stored[p.key])
		delete(stored, p.key)
	}
	for key := range stored {
		l.report(StrayOrder, "%s", key)
	}
	return orders
}

func (l *ledger) checkPurchase(p *purchase, order *storedOrder) {
	last := operation{verb: inspect, outcome: absent, call: l.now(), done: l.now()}
	if order != nil {
		last.outcome, last.createdAt, last.cancelled = found, order.createdAt.UnixMicro(), order.status == "cancelled"
		last.basket = slices.IndexFunc([][]Line{p.basket(0), p.basket(1)}, func(sent []Line) bool { return slices.Equal(sent, order.lines) })
		if last.basket < 0 || order.customer != p.customer || !order.isWhole() {
			l.report(PartialOrder, "%s: sent %v, stored %+v", p.key, p.lines, *order)
		}
	}
	history := append(slices.Clip(p.history), last)
	if linearizable(history) {
		return
	}
	violation := Contradiction
	switch {
	case order == nil && p.ordered:
		violation = LostOrder
	case order != nil && slices.ContainsFunc(history, func(op operation) bool { return op.outcome == closed }):
		violation = OrderAfterVoid
	}
	l.report(violation, "%s:%s", p.key, describe(history))
}

func (o *storedOrder) isWhole() bool {
	total := 0
	for _, line := range o.lines {
		total += Price * line.Quantity
	}
	slices.Sort(o.events)
	return total == o.total && slices.Equal(o.events, slices.Compact([]string{o.status, "placed"}))
}

func (l *ledger) readOrders(t *testing.T, db *sql.DB) map[string]*storedOrder {
	stored := map[string]*storedOrder{}
	var key string
	eachRow(t, db, "SELECT order_no, customer_id, status, total, created_at FROM orders", func(rows *sql.Rows) error {
		order := &storedOrder{}
		err := rows.Scan(&key, &order.customer, &order.status, &order.total, &order.createdAt)
		if stored[key] != nil {
			l.report(DuplicateOrder, "%s", key)
		}
		stored[key] = order
		return err
	})
	owner := func() *storedOrder {
		if stored[key] == nil {
			l.report(PartialOrder, "%s has a line or an event, and no order", key)
			return &storedOrder{}
		}
		return stored[key]
	}
	eachRow(t, db, "SELECT order_no, sku, quantity FROM order_items ORDER BY order_no, line_no", func(rows *sql.Rows) error {
		var line Line
		err := rows.Scan(&key, &line.SKU, &line.Quantity)
		order := owner()
		order.lines = append(order.lines, line)
		return err
	})
	for _, table := range []string{"event_outbox", "events"} {
		eachRow(t, db, "SELECT order_no, status FROM "+table, func(rows *sql.Rows) error {
			var status string
			err := rows.Scan(&key, &status)
			order := owner()
			order.events = append(order.events, status)
			return err
		})
	}
	return stored
}

func eachRow(t *testing.T, db *sql.DB, query string, scan func(rows *sql.Rows) error) {
	conn, err := db.Conn(t.Context())
	require.NoError(t, err)
	defer conn.Close()
	// This lifts Vitess's limit on the rows of a result. Other databases refuse it, and have no limit.
	_, _ = conn.ExecContext(t.Context(), "SET workload = 'olap'")
	rows, err := conn.QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			t.Fatalf("%s: %v", query, err)
		}
	}
	require.NoError(t, rows.Err())
}

// Count returns the one number that a query selects.
func Count(t testing.TB, db *sql.DB, query string, args ...any) (count int) {
	t.Helper()
	require.NoError(t, db.QueryRow(query, args...).Scan(&count), query)
	return count
}
