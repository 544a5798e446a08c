//go:build linux

package vitess_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

const ownPricedLine = `{"sku":"bead","name":"Bead","quantity":1,"unit_price":1}`

func TestMain(m *testing.M) { testrig.Main(m) }

func TestVitess(t *testing.T) {
	c := startCluster(t)
	gate := c.startGate("TWOPC")
	c.awaitCommand(t, "", "migrate", "--database", gate.database())

	// The fault run comes first, because it accounts for every order in the keyspace.
	t.Run("faults", func(t *testing.T) { c.testFaults(t, gate) })
	t.Run("races", func(t *testing.T) {
		bases := []string{testrig.Serve(t, gate.database()).URL, testrig.Serve(t, gate.database()).URL}
		faults.Races(t, bases)
		t.Run("the window holds while a commit is seen half-way", func(t *testing.T) { c.testHalfSeenCommit(t, gate, bases) })
	})
	t.Run("orders are spread and their ids are unique", func(t *testing.T) { testSpread(t, gate) })
	t.Run("an audit leaves the rows on their shards", func(t *testing.T) {
		// This vtgate refuses at a few hundred orders what any would refuse at 10,000 a shard.
		frugal := c.startGate("TWOPC", "--max-memory-rows", "50")
		defer frugal.Kill()
		require.Greater(t, faults.Count(t, testrig.OpenSQL(t, gate.database()), "SELECT COUNT(*) FROM orders"), 200)
		c.awaitCommand(t, "", "audit", "--database", frugal.database())
	})
	t.Run("every route works", func(t *testing.T) { testRoutes(t, gate) })
	t.Run("a page holds more lines than a tablet returns at once", func(t *testing.T) { testLargeOrders(t, gate) })
	t.Run("an import reads more currencies than a tablet returns at once", func(t *testing.T) { testLargeCatalogue(t, gate) })
	t.Run("unsafe set-ups are refused", func(t *testing.T) { c.testRefusals(t, gate) })
}

// A batch commits on one shard before the other, so an order's mark can be seen before the order.
func (c *cluster) testHalfSeenCommit(t *testing.T, gate gate, bases []string) {
	// That time is too short to meet by chance. The second shard deletes this row just before it commits.
	for _, tablets := range c.shards {
		require.NoError(t, tablets[0].mysqld.Exec("CREATE TRIGGER _vt.slow BEFORE DELETE ON _vt.redo_state FOR EACH ROW SET @slept = SLEEP(0.3)"))
		t.Cleanup(func() { assert.NoError(t, tablets[0].mysqld.Exec("DROP TRIGGER _vt.slow")) })
	}
	db := testrig.OpenSQL(t, gate.database())
	// Priced by the back end, it takes no stock, so nothing but the window makes one order wait for another.
	order := func(customer, base string) faults.Answer {
		request := faults.Place(customer, uuid.NewString())
		request.Body = `{"items":[` + ownPricedLine + `]}`
		return request.Settle(t.Context(), base)
	}

	// In about half of the rounds, the rival's mark is on the shard that has committed.
	const rounds, batch, lanes = 10, 12, 2
	for range rounds {
		round, firsts := uuid.NewString(), make(chan []faults.Answer, 1)
		customer := func(i int) string { return fmt.Sprint(round, "-", i) }
		go func() {
			firsts <- faults.Together(batch, func(i int) faults.Answer { return order(customer(i), bases[0]) })
		}()

		var seen string // more orders than the lanes took singly, so part of the batch behind them
		require.Eventually(t, func() bool {
			err := db.QueryRow("SELECT GROUP_CONCAT(customer_id) FROM orders WHERE customer_id LIKE ?", round+"%").Scan(&seen)
			return err == nil && strings.Count(seen, round) > lanes
		}, faults.Patience, 5*time.Millisecond)
		unseen := 0
		for unseen < batch-1 && slices.Contains(strings.Split(seen, ","), customer(unseen)) {
			unseen++
		}
		rival := order(customer(unseen), bases[1])
		assert.Equal(t, map[string]int{"201": batch, "422 possible_duplicate": 1}, faults.Tally(append(<-firsts, rival)))
	}
}

func testSpread(t *testing.T, gate gate) {
	for _, shard := range shardNames {
		count := faults.Count(t, testrig.OpenSQL(t, gate.database()+":"+shard), "SELECT COUNT(*) FROM orders")
		assert.Positive(t, count, shard)
	}
	// vtgate holds the ids of both shards in memory for this, so it is limited to as many as it allows.
	const sample = "SELECT COUNT(*) - COUNT(DISTINCT id) FROM orders WHERE id <= 5000"
	assert.Zero(t, faults.Count(t, testrig.OpenSQL(t, gate.database()), sample))
}

func (c *cluster) testRefusals(t *testing.T, safe gate) {
	c.awaitCommand(t, "--transaction-mode TWOPC", "migrate", "--database", c.startGate("MULTI").database())

	text, err := os.ReadFile(deployDir + "vschema.json")
	require.NoError(t, err)
	for want, wrong := range map[string]string{
		"shards order_tokens by customer_id": strings.Replace(string(text), `"column": "token"`, `"column": "customer_id"`, 1),
		"lacks the table window_marks":       strings.Replace(string(text), `"window_marks"`, `"other"`, 1),
	} {
		c.control("ApplyVSchema", "--vschema", wrong, keyspace)
		c.awaitCommand(t, want, "migrate", "--database", safe.database())
	}
	c.control("ApplyVSchema", "--vschema", string(text), keyspace)

	c.control("SetKeyspaceDurabilityPolicy", "--durability-policy", "none", keyspace)
	for _, tablets := range c.shards {
		c.promote(tablets[1]) // a tablet learns of the policy when it is promoted
	}
	c.awaitCommand(t, "semi-sync is not", "migrate", "--database", safe.database())
}

// awaitCommand runs the product until it fails with the given words or, given none, succeeds.
// A change to the cluster takes a moment to reach vtgate.
func (c *cluster) awaitCommand(t *testing.T, wantError string, args ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		output, err := testrig.Run(t, args...)
		assert.Equal(collect, wantError != "", err != nil, output)
		assert.Contains(collect, output, wantError)
	}, faults.Patience, 200*time.Millisecond)
}
