package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/bench/load"
	"github.com/orderonce/orderonce/internal/testrig"
)

const (
	// historyLength is short enough for every row to count on the overview, and for none to be swept.
	historyLength = 6 * 24 * time.Hour
	tokenLife     = 24 * time.Hour
	historyLines  = 3
	rowsPerInsert = 50_000
	insertsAtOnce = 2
)

// history writes a past into the database, far faster than the API could. It places one real order
// and copies its rows, so it need only know the columns that differ from order to order.
//
// Its methods that return a string give SQL, in which n is the number of the row.
type history struct {
	*arena
	orders int
	issued bool // the keys are tokens, and not clients' UUIDs
	start  time.Time
	model  string // the real order's number
}

// copies is the rows to add to a table.
type copies struct {
	table, keyColumn string
	count            int
	set              map[string]string
}

// writeHistory leaves the server stopped. Each order gets one event, whatever its status.
func (a *arena) writeHistory(orders int, issued bool) (*history, error) {
	h := &history{arena: a, orders: orders, issued: issued, start: time.Now().UTC().Add(-historyLength - time.Minute)}
	if err := h.placeModel(); err != nil {
		return nil, err
	}
	a.server.Kill()
	a.logf("storing %s orders", whole(orders))
	numbers := strings.Builder{}
	for n := range rowsPerInsert {
		fmt.Fprintf(&numbers, ",(%d)", n)
	}
	for _, statement := range []string{"CREATE TABLE numbers (i BIGINT PRIMARY KEY)", "INSERT INTO numbers VALUES " + numbers.String()[1:]} {
		if _, err := a.db.Exec(statement); err != nil {
			return nil, err
		}
	}
	a.placed.Add(int64(orders))
	if err := h.add(h.tables()...); err != nil {
		return nil, err
	}
	_, err := a.db.Exec("UPDATE event_feed SET last_position = last_position + ?", orders)
	return h, err
}

// placeModel places an order, replays it and reads its event, so that it has a row in every table.
func (h *history) placeModel() error {
	n := h.next()
	h.model = keyOf(n)
	_, err := h.crowd[:1].Run(h.ctx, load.Limit{Count: 1}, func(c *load.Conn) error {
		startOrder(c, customerOf(n), h.model)
		if err := h.place(c, fmt.Appendf(nil, `{"items":[{"sku":%q,"quantity":1}]}`, h.catalogue[0])); err != nil {
			return err
		}
		if _, err := c.Resend(); err != nil {
			return err
		}
		return call{method: http.MethodGet, path: fixed("/admin/api/events"), want: h.model}.script(1)(c)
	})
	if err != nil {
		return err
	}
	return h.await("SELECT COUNT(*) FROM key_attempts")
}

func (h *history) tables() []copies {
	source, expiry := "'client'", "NULL"
	if h.issued {
		source, expiry = "'issued'", h.timeOf("n", tokenLife)
	}
	orderOfLine := h.divide("n", historyLines)
	tables := []copies{
		{"orders", "order_no", h.orders, map[string]string{
			"order_no": h.key("n", 0), "customer_id": h.customer("n"), "created_at": h.timeOf("n", 0),
			"total": fmt.Sprint(historyLines * firstPrice), "basket_hash": "n",
			"status":       "CASE WHEN n % 20 = 0 THEN 'cancelled' WHEN n % 20 < 3 THEN 'placed' ELSE 'confirmed' END",
			"version":      "CASE WHEN n % 20 IN (1, 2) THEN 1 ELSE 2 END",
			"duplicate_of": "CASE WHEN n % 1000 = 99 THEN " + h.key("(n - 1)", 0) + " END",
		}},
		{"order_tokens", "token", h.orders, map[string]string{
			"token": h.key("n", 0), "customer_id": h.customer("n"), "created_at": h.timeOf("n", 0), "source": source, "expires_at": expiry,
		}},
		{"order_items", "order_no", h.orders * historyLines, map[string]string{
			"order_no": h.key(orderOfLine, 0), "line_no": fmt.Sprint("1 + n % ", historyLines),
		}},
		{"events", "order_no", h.orders, map[string]string{
			"order_no": h.key("n", 0), "position": "n + 2", "created_at": h.timeOf("n", 0),
			"delivery": "CASE WHEN n % 1000 = 0 THEN 'pending' ELSE 'delivered' END",
		}},
	}
	if !h.issued {
		return tables
	}
	// For every tenth order, a replay and a token that was never used.
	const tenth = "(n * 10)"
	placedAt, firstLive := h.timeOf(tenth, 0), h.orders-h.orders/int(historyLength/tokenLife)
	return append(tables,
		copies{"key_attempts", "token", h.orders / 10, map[string]string{
			"token": h.key(tenth, 0), "customer_id": h.customer(tenth), "created_at": placedAt, "last_at": placedAt,
		}},
		copies{"order_tokens", "token", h.orders / 10, map[string]string{
			"token": h.key(tenth, 1), "customer_id": h.customer(tenth), "source": source,
			"created_at": placedAt, "expires_at": h.timeOf(tenth, tokenLife),
			"state": fmt.Sprintf("CASE WHEN n %% 10 = 0 THEN 'voided' WHEN %s < %d THEN 'expired' ELSE 'issued' END", tenth, firstLive),
		}},
	)
}

// addExpiredAnswers gives the sweeper work: the stored answers of the oldest orders.
func (h *history) addExpiredAnswers(count int) error {
	return h.add(copies{"api_idempotency", "idempotency_key", count, map[string]string{
		"idempotency_key": h.key("n", 0), "scope": "CONCAT('POST /orders ', " + h.customer("n") + ")",
		"created_at": h.timeOf("n", 0), "expires_at": h.timeOf("n", time.Minute),
	}})
}

// key spreads the keys evenly over all that there can be, in rising order, which is the quickest to insert.
// New keys then fall between them, everywhere.
func (h *history) key(n string, series int) string {
	head := h.hex(h.divide(fmt.Sprintf("(%s * %d)", n, 1<<32), h.orders), 8)
	if h.issued {
		return fmt.Sprintf("CONCAT(%s, 'Tk%d', %s)", head, series, h.hex(n, 10))
	}
	return fmt.Sprintf("CONCAT(%s, '-000%d-4000-8000-', %s)", head, series, h.hex(n, 12))
}

// customer is customerOf, in SQL.
func (h *history) customer(n string) string {
	return fmt.Sprintf("CONCAT('customer-', %s * %d %% %d)", n, customerStride, customers)
}

// timeOf is some time after order n was placed.
func (h *history) timeOf(n string, later time.Duration) string {
	start := h.start.Add(later).Format(time.DateTime)
	seconds := h.divide(fmt.Sprintf("(%s * %.0f)", n, historyLength.Seconds()), h.orders)
	if h.Engine == testrig.SQLite {
		return fmt.Sprintf("datetime('%s', %s || ' seconds') || '+00:00'", start, seconds)
	}
	return fmt.Sprintf("TIMESTAMP '%s' + INTERVAL %s SECOND", start, seconds)
}

func (h *history) hex(n string, digits int) string {
	if h.Engine == testrig.SQLite {
		return fmt.Sprintf("format('%%0%dx', %s)", digits, n)
	}
	return fmt.Sprintf("LOWER(LPAD(HEX(%s), %d, '0'))", n, digits)
}

func (h *history) divide(n string, by int) string {
	if h.Engine == testrig.SQLite {
		return fmt.Sprintf("(%s / %d)", n, by)
	}
	return fmt.Sprintf("(%s DIV %d)", n, by)
}

// add fills tables side by side, then lets the database settle.
func (h *history) add(tables ...copies) error {
	var group errgroup.Group
	group.SetLimit(insertsAtOnce)
	if h.Engine == testrig.SQLite {
		group.SetLimit(1)
	}
	for _, table := range tables {
		group.Go(func() error {
			start := time.Now()
			if err := errors.Join(h.insert(table), h.db.Settle(table.table)); err != nil {
				return fmt.Errorf("fill %s: %w", table.table, err)
			}
			h.logf("%s: %s rows in %.0f s", table.table, whole(table.count), time.Since(start).Seconds())
			return nil
		})
	}
	return group.Wait()
}

func (h *history) insert(c copies) error {
	model, err := h.db.Row("SELECT * FROM "+c.table+" WHERE "+c.keyColumn+" = ?", h.model)
	if err != nil {
		return err
	}
	delete(model, "id")
	var columns, expressions []string
	var values []any
	for column, value := range model {
		expression, differs := c.set[column]
		if !differs {
			expression, values = "?", append(values, value)
		}
		columns, expressions = append(columns, column), append(expressions, expression)
	}
	for first := 0; first < c.count; first += rowsPerInsert {
		_, err := h.db.ExecContext(h.ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (SELECT i + %d AS n FROM numbers WHERE i < %d) batch",
			c.table, strings.Join(columns, ", "), strings.Join(expressions, ", "), first, c.count-first), values...)
		if err != nil {
			return err
		}
	}
	return nil
}
