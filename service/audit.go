package service

import (
	"context"
	"fmt"
	"slices"
)

// Breach is an invariant that does not hold.
type Breach struct {
	Invariant string
	// Examples are a few of the order numbers, keys or SKUs that break it.
	Examples []string
}

// An invariant's query selects what breaks it. Each is a single statement, and so sees a
// consistent picture while orders arrive.
type invariant struct{ says, query string }

var invariants = []invariant{
	{"a key has at most one order",
		`SELECT order_no FROM orders GROUP BY order_no HAVING COUNT(*) > 1`},
	{"an order's key is used, by the order's customer",
		`SELECT o.order_no FROM orders o LEFT JOIN order_tokens t ON t.token = o.order_no
		 WHERE t.token IS NULL OR t.state <> 'used' OR t.customer_id <> o.customer_id`},
	{"a used key has an order",
		`SELECT t.token FROM order_tokens t LEFT JOIN orders o ON o.order_no = t.token WHERE t.state = 'used' AND o.order_no IS NULL`},
	{"an order has lines, which with its adjustments make its total",
		`SELECT o.order_no FROM orders o WHERE o.total < 0 OR o.total - o.adjustment_total <>
		 COALESCE((SELECT SUM(i.quantity * i.unit_price) FROM order_items i WHERE i.order_no = o.order_no), -1)`},
	{"a line has an order",
		`SELECT i.order_no FROM order_items i LEFT JOIN orders o ON o.order_no = i.order_no WHERE o.order_no IS NULL`},
	{"an order's version counts its changes",
		`SELECT order_no FROM orders WHERE NOT (status = 'placed' AND version = 1 OR status = 'confirmed' AND version = 2
		 OR status = 'cancelled' AND version IN (2, 3))`},
	{"a stored answer is complete",
		`SELECT idempotency_key FROM api_idempotency WHERE status <> 'completed'`},
	{"a stored answer to POST /orders has an order with the same request hash",
		`SELECT a.idempotency_key FROM api_idempotency a LEFT JOIN orders o ON o.order_no = a.idempotency_key
		 WHERE a.scope LIKE 'POST /orders %' AND (o.order_no IS NULL OR o.request_hash <> a.request_hash)`},
	{"stock is not negative",
		`SELECT sku FROM products WHERE stock < 0`},
}

// Audit checks the stored data against every invariant, and counts the invariants. It writes nothing.
func (s *Service) Audit(ctx context.Context) (checked int, breaches []Breach, err error) {
	invariants := append(slices.Clip(invariants), s.eventsInvariant())
	for _, invariant := range invariants {
		var examples []string
		if err := s.read(ctx).Raw(invariant.query + " LIMIT 10").Scan(&examples).Error; err != nil {
			return 0, nil, fmt.Errorf("check that %s: %w", invariant.says, err)
		}
		if len(examples) > 0 {
			breaches = append(breaches, Breach{Invariant: invariant.says, Examples: examples})
		}
	}
	return len(invariants), breaches, nil
}
