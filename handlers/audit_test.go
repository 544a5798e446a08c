package handlers_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
)

func TestTheAuditFindsDamage(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		key := uuid.NewString()
		s.order(customer("a"), key, basket("MUG", 2)).is(201)
		for _, c := range []struct{ damage, repair, broken string }{
			{"order_tokens SET state = 'voided'", "order_tokens SET state = 'used'", "an order's key is used, by the order's customer"},
			{"orders SET order_no = 'x'", "orders SET order_no = '" + key + "'", "a used key has an order"},
			{"order_items SET quantity = 3", "order_items SET quantity = 2", "an order has lines, which with its adjustments make its total"},
			{"order_items SET order_no = 'x'", "order_items SET order_no = '" + key + "'", "a line has an order"},
			{"orders SET version = 2", "orders SET version = 1", "an order's version counts its changes"},
			{"api_idempotency SET status = 'pending'", "api_idempotency SET status = 'completed'", "a stored answer is complete"},
			{"api_idempotency SET idempotency_key = 'x'", "api_idempotency SET idempotency_key = '" + key + "'", "a stored answer to POST /orders has an order with the same request hash"},
			{"products SET stock = -1", "products SET stock = 1", "stock is not negative"},
		} {
			require.NoError(t, s.db.Write.Exec("UPDATE "+c.damage).Error)
			_, breaches, err := s.service.Audit(t.Context())
			require.NoError(t, err)
			var broken []string
			for _, breach := range breaches {
				broken = append(broken, breach.Invariant)
			}
			require.Contains(t, broken, c.broken)
			require.NoError(t, s.db.Write.Exec("UPDATE "+c.repair).Error)
		}
	})
}
