//go:build linux

package vitess_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

func (c *cluster) testFaults(t *testing.T, gate gate) {
	run := faults.NewRun(t, gate.database(), []string{gate.database(), gate.database()})
	run.Drain = func() { awaitResolved(t, gate) }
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
		// It is not restarted: Vitess does not keep commits atomic then. See docs/scaling.md.
		faults.Fault{Name: "kill -9 a primary's mysqld, and replace its tablet", Copies: 1, Inject: func(random *rand.Rand) {
			tablets := faults.OneOf(random, c.shards)
			lost := tablets[0]
			c.control("SetVtorcEmergencyReparent", "--enable", keyspace)
			lost.mysqld.Kill()
			if wholeMachine := random.IntN(2) == 0; wholeMachine {
				lost.vttablet.Kill()
			}
			successor := c.awaitSuccessor(t, tablets)
			run.AwaitOrders(t, "VTOrc's fail-over")
			c.control("SetVtorcEmergencyReparent", "--disable", keyspace)

			lost.vttablet.Kill()
			c.control("DeleteTablets", "--allow-primary", lost.alias)
			tablets[0], tablets[successor] = tablets[successor], c.startTablet(lost.shard)
			awaitCatchUp(t, tablets[successor], tablets[0])
		}},
	)
	run.MustHold(t)
}

// awaitSuccessor returns the index of the replica that VTOrc promotes.
func (c *cluster) awaitSuccessor(t *testing.T, tablets shard) (index int) {
	require.Eventually(t, func() bool {
		primaries := c.control("GetTablets", "--keyspace", keyspace, "--tablet-type", "primary")
		index = 1 + slices.IndexFunc(tablets[1:], func(replica *tablet) bool { return strings.Contains(primaries, replica.alias) })
		return index > 0
	}, faults.Patience, 200*time.Millisecond)
	return index
}

// awaitCatchUp has no limit of its own, because the replica replays the whole run so far.
func awaitCatchUp(t *testing.T, replica, primary *tablet) {
	from, to := testrig.OpenSQL(t, primary.ownDatabase()), testrig.OpenSQL(t, replica.ownDatabase())
	defer from.Close()
	defer to.Close()
	var position string
	require.NoError(t, from.QueryRow("SELECT @@gtid_executed").Scan(&position))
	require.Zero(t, faults.Count(t, to, "SELECT WAIT_FOR_EXECUTED_GTID_SET(?)", position))
}

func awaitResolved(t *testing.T, gate gate) {
	db := testrig.OpenSQL(t, gate.database())
	require.Eventually(t, func() bool {
		rows, err := db.Query("SHOW UNRESOLVED TRANSACTIONS FOR " + keyspace)
		if err != nil {
			return false
		}
		defer rows.Close()
		return !rows.Next() && rows.Err() == nil
	}, faults.Patience, 100*time.Millisecond, "Vitess left transactions unresolved")
}
