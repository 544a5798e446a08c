//go:build linux

package vitess_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestVitess(t *testing.T) {
	c := startCluster(t)
	gate := c.startGate("TWOPC")
	c.awaitCommand(t, "", "migrate", "--database", gate.database())

	// The fault run comes first, because it accounts for every order in the keyspace.
	t.Run("faults", func(t *testing.T) { c.testFaults(t, gate) })
	t.Run("races", func(t *testing.T) {
		faults.Races(t, []string{testrig.Serve(t, gate.database()).URL, testrig.Serve(t, gate.database()).URL})
	})
	t.Run("orders are spread and their ids are unique", func(t *testing.T) { testSpread(t, gate) })
	t.Run("every route works", func(t *testing.T) { testRoutes(t, gate) })
	t.Run("unsafe set-ups are refused", func(t *testing.T) { c.testRefusals(t, gate) })
}

func (c *cluster) testFaults(t *testing.T, gate gate) {
	run := faults.NewRun(t, gate.database(), []string{gate.database(), gate.database()})
	run.Drain = func() {
		db := testrig.OpenSQL(t, gate.database())
		require.Eventually(t, func() bool {
			rows, err := db.Query("SHOW UNRESOLVED TRANSACTIONS FOR " + keyspace)
			if err != nil {
				return false
			}
			defer rows.Close()
			return !rows.Next() && rows.Err() == nil
		}, faults.Patience, 100*time.Millisecond)
	}
	run.Add(
		faults.Kill("vtgate", 1, gate.Process),
		faults.Fault{Name: "kill -9 a primary's vttablet", Copies: 1, Inject: func(random *rand.Rand) {
			vttablet := faults.OneOf(random, c.shards)[0].vttablet
			vttablet.Kill()
			require.Eventually(t, func() bool {
				return faults.Get("", "/readyz").Send(t.Context(), run.Instances[0].URL).Status == http.StatusServiceUnavailable
			}, faults.Patience, 50*time.Millisecond)
			vttablet.Start()
		}},
		faults.Fault{Name: "kill -9 a primary's mysqld", Copies: 1, Inject: func(random *rand.Rand) {
			mysqld := faults.OneOf(random, c.shards)[0].mysqld
			mysqld.Kill()
			mysqld.Start()
		}},
		faults.Fault{Name: "make a shard's replica its primary", Copies: 1, Inject: func(random *rand.Rand) {
			pair := &c.shards[random.IntN(len(c.shards))]
			pair[0], pair[1] = pair[1], pair[0]
			c.promote(pair[0])
		}},
	)
	run.MustHold(t)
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
	for _, pair := range c.shards {
		c.promote(pair[1]) // a tablet learns of the policy when it is promoted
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
