//go:build linux

package galera_test

import (
	"math/rand/v2"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

func TestGalera(t *testing.T) {
	c := startCluster(t)
	t.Run("races across nodes", c.testRaces)
	t.Run("instances write to different nodes", c.testManyWriters)
	t.Run("instances fail over", c.testFailOver)
}

func (c cluster) testRaces(t *testing.T) {
	each, _ := c.newDatabase(t)
	// A lock is local to its node, so nothing keeps these three from migrating at once.
	var instances []*testrig.Instance
	for _, database := range each {
		instances = append(instances, testrig.NewInstance(t, database))
	}
	var bases []string
	faults.Together(len(instances), func(i int) faults.Answer {
		assert.NoError(t, instances[i].Launch())
		return faults.Answer{}
	})
	require.False(t, t.Failed())
	for _, instance := range instances {
		bases = append(bases, instance.URL)
	}
	faults.Races(t, bases)

	t.Run("an order is seen on another node at once", func(t *testing.T) {
		faults.PutProduct(t, bases[0], "seen", 1000)
		for i := range 200 {
			key := uuid.NewString()
			faults.Place(key, key, faults.Line{SKU: "seen", Quantity: 1}).Expect(t, bases[i%3], http.StatusCreated)
			faults.Get(key, "/orders/"+key).Expect(t, bases[(i+1)%3], http.StatusOK)
		}
	})
}

func (c cluster) testManyWriters(t *testing.T) {
	each, _ := c.newDatabase(t)
	run := faults.NewRun(t, each[0], each)
	run.Drain = c.awaitWhole
	run.Add(faults.Fault{Name: "kill -9 a node", Copies: 1, Inject: func(random *rand.Rand) {
		node := faults.OneOf(random, c.nodes)
		node.Kill()
		node.Start()
		c.awaitWhole()
	}})
	run.MustHold(t)
}

func (c cluster) testFailOver(t *testing.T) {
	each, all := c.newDatabase(t)
	run := faults.NewRun(t, each[0], []string{all, all})
	run.Drain = c.awaitWhole
	writer := c.nodes[0]
	// Orders must go on while the writer is away, and go back to it afterwards.
	without := func(leave, comeBack func()) func(*rand.Rand) {
		return func(*rand.Rand) {
			leave()
			faults.PutProduct(t, run.Instances[0].URL, "written-elsewhere", 1)
			run.AwaitOrders(t, "the loss of the writer")
			comeBack()
			c.awaitWhole()
			c.awaitWrites(t, writer)
		}
	}
	run.Add(
		faults.Fault{Name: "kill -9 the writer", Copies: 1, Inject: without(writer.Kill, writer.Start)},
		faults.Fault{Name: "freeze the writer until it is evicted", Copies: 1, Inject: without(
			func() { writer.Signal(syscall.SIGSTOP) }, func() { writer.Signal(syscall.SIGCONT) })},
	)
	run.MustHold(t)
}

// awaitWrites waits until the node has committed transactions of its own.
func (c cluster) awaitWrites(t *testing.T, node *testrig.Server) {
	const commits = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'WSREP_LOCAL_COMMITS'"
	db := testrig.OpenSQL(t, "mysql://root@"+node.Addr+"/")
	goal := faults.Count(t, db, commits) + 10
	require.Eventually(t, func() bool { return faults.Count(t, db, commits) >= goal }, faults.Patience, 50*time.Millisecond)
}
