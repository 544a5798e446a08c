//go:build linux

// Package galera_test runs the product on a real MariaDB Galera cluster of three nodes.
package galera_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

type cluster struct {
	t     *testing.T
	nodes []*testrig.Server
}

func startCluster(t *testing.T) cluster {
	provider := cmp.Or(os.Getenv("ORDERONCE_TEST_GALERA"), "/usr/lib/galera/libgalera_smm.so")
	if _, err := os.Stat(provider); err != nil {
		testrig.Missing(t, "Galera's library, at "+provider+" or named in ORDERONCE_TEST_GALERA")
	}
	testrig.Program(t, "rsync")

	var group []string
	for range 3 {
		group = append(group, testrig.Loopback(testrig.FreePort()))
	}
	c := cluster{t: t}
	for _, address := range group {
		node := testrig.MariaDB.InstallServer(t, "--wsrep-on", "--wsrep-provider="+provider, "--binlog-format=ROW",
			"--innodb-autoinc-lock-mode=2", "--innodb-buffer-pool-size=512M", "--wsrep-cluster-address=gcomm://"+strings.Join(group, ","),
			"--wsrep-node-address="+address, "--wsrep-sst-method=rsync", "--wsrep-sst-receive-address="+testrig.Loopback(testrig.FreePort()),
			fmt.Sprintf("--wsrep-provider-options=gmcast.listen_addr=tcp://%s;ist.recv_addr=%s", address, testrig.Loopback(testrig.FreePort())))
		node.AvoidRoot(t, node.Dir) // as root, the rsync that copies a node's data drops its right to write it
		answers := node.Ready
		node.Ready = func() error { return cmp.Or(answers(), node.Exec("SELECT COUNT(*) FROM mysql.db")) } // refused until it has joined
		c.nodes = append(c.nodes, node)
	}

	first := c.nodes[0]
	usual := first.Args
	first.Args = append(slices.Clone(usual), "--wsrep-new-cluster")
	for _, node := range c.nodes {
		node.Start()
	}
	first.Args = usual
	c.awaitWhole()
	return c
}

// awaitWhole waits until every node is in the quorum and has caught up, so that the next fault costs only one.
func (c cluster) awaitWhole() {
	for _, node := range c.nodes {
		db := testrig.OpenSQL(c.t, "mysql://root@"+node.Addr+"/")
		require.Eventually(c.t, func() bool {
			var good int
			err := db.QueryRow(`SELECT COUNT(*) FROM information_schema.global_status WHERE (variable_name, variable_value) IN
				(('WSREP_CLUSTER_SIZE', '3'), ('WSREP_LOCAL_STATE_COMMENT', 'Synced'), ('WSREP_CLUSTER_STATUS', 'Primary'))`).Scan(&good)
			return err == nil && good == 3
		}, faults.Patience, 50*time.Millisecond)
		require.NoError(c.t, db.Close())
	}
}

// newDatabase returns a fresh database's URL on each node, and one that lists all three.
func (c cluster) newDatabase(t *testing.T) (each []string, all string) {
	first := c.nodes[0].NewDatabase(t)
	var addrs []string
	for _, node := range c.nodes {
		each, addrs = append(each, strings.Replace(first, c.nodes[0].Addr, node.Addr, 1)), append(addrs, node.Addr)
		require.Eventually(t, func() bool { return testrig.OpenSQL(t, each[len(each)-1]).Ping() == nil }, faults.Patience, 50*time.Millisecond)
	}
	return each, strings.Replace(first, c.nodes[0].Addr, strings.Join(addrs, ","), 1)
}
