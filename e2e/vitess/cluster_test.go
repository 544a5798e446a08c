//go:build linux

// Package vitess_test runs the product on a real Vitess keyspace of two shards. It is a module of its
// own, with Vitess's commands as its Go tools, so that the product does not depend on Vitess.
package vitess_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/e2e/faults"
	"github.com/orderonce/orderonce/internal/testrig"
)

const (
	cell        = "zone1"
	keyspace    = "orderonce"
	idsKeyspace = "orderonce_ids"
	deployDir   = "../../deploy/vitess/"
)

// tabletsPerShard lets a shard lose its primary and still have a replica to acknowledge commits.
const tabletsPerShard = 3

var shardNames = []string{"-80", "80-"}

// cluster is etcd, vtctld, VTOrc, the tablets of each shard, and one tablet for the sequences.
type cluster struct {
	t        *testing.T
	dir      string
	topology []string // flags that every Vitess server takes
	vtctld   string   // its gRPC address
	shards   []shard
	lastID   int // of a tablet
}

// shard lists its primary first.
type shard []*tablet

type tablet struct {
	alias, shard string
	mysqld       *testrig.Server
	vttablet     *testrig.Process
}

func (t *tablet) ownDatabase() string { return "mysql://root@" + t.mysqld.Addr + "/mysql" }

type gate struct {
	*testrig.Process
	addr string
}

func (g gate) database() string { return "mysql://shop@" + g.addr + "/" + keyspace }

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t, dir: testrig.ShortTempDir(t)}
	c.installCommands()
	c.startEtcd()

	port, grpcPort := testrig.FreePort(), testrig.FreePort()
	c.vtctld = testrig.Loopback(grpcPort)
	c.start("vtctld", testrig.Listening(c.vtctld), listenFlags(port, grpcPort), "--cell", cell, "--service-map", "grpc-vtctld")
	c.control("AddCellInfo", "--root", "/vitess/"+cell, "--server-address", c.topology[3], cell)
	// Vitess refuses two-phase commit without semi-synchronous replication.
	c.control("CreateKeyspace", "--durability-policy", "semi_sync", keyspace)
	c.control("CreateKeyspace", "--durability-policy", "none", idsKeyspace)

	c.promote(c.startTablet(idsKeyspace + "/0"))
	for _, name := range shardNames {
		tablets := make(shard, tabletsPerShard)
		for i := range tablets {
			tablets[i] = c.startTablet(keyspace + "/" + name)
		}
		c.promote(tablets[0])
		c.shards = append(c.shards, tablets)
	}
	// Only one fault lets VTOrc fail over, so that a killed vttablet gets to come back.
	c.control("SetVtorcEmergencyReparent", "--disable", keyspace)
	port = testrig.FreePort()
	c.start("vtorc", testrig.Listening(testrig.Loopback(port)), []string{"--bind-address", "127.0.0.1", "--port", strconv.Itoa(port)},
		"--cell", cell, "--instance-poll-time", "1s", "--topo-information-refresh-duration", "3s")

	c.control("ApplySchema", "--sql-file", deployDir+"ids.sql", idsKeyspace)
	c.control("ApplyVSchema", "--vschema-file", deployDir+"ids-vschema.json", idsKeyspace)
	c.control("ApplyVSchema", "--vschema-file", deployDir+"vschema.json", keyspace)
	return c
}

func (c *cluster) installCommands() {
	require.NoError(c.t, os.Chmod(c.dir, 0o755)) // they run as another user
	output, err := exec.Command("go", "build", "-ldflags=-s", "-o", c.dir, "tool").CombinedOutput()
	require.NoError(c.t, err, "%s", output)
}

func (c *cluster) startEtcd() {
	addr, peerURL := testrig.Loopback(testrig.FreePort()), "http://"+testrig.Loopback(testrig.FreePort())
	testrig.StartProcess(c.t, &testrig.Process{
		Path: testrig.Program(c.t, "etcd"),
		Args: []string{
			"--data-dir", filepath.Join(c.dir, "etcd"), "--listen-client-urls", "http://" + addr, "--advertise-client-urls", "http://" + addr,
			"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default=" + peerURL,
		},
		Ready: testrig.Answering("http://" + addr + "/health"),
	})
	c.topology = []string{"--topo-implementation", "etcd2", "--topo-global-server-address", addr, "--topo-global-root", "/vitess/global"}
}

func (c *cluster) startTablet(keyspaceAndShard string) *tablet {
	keyspace, shard, _ := strings.Cut(keyspaceAndShard, "/")
	c.lastID++
	mysqld := testrig.MySQL.StartServer(c.t, "--log-bin=binlog", fmt.Sprint("--server-id=", c.lastID), "--gtid-mode=ON",
		"--enforce-gtid-consistency", "--skip-replica-start", "--relay-log=relay", "--relay-log-recovery", "--super-read-only",
		"--performance-schema=ON", "--mysql-native-password=ON", "--report-host=127.0.0.1",
		"--plugin-load=rpl_semi_sync_source=semisync_source.so;rpl_semi_sync_replica=semisync_replica.so",
		"--loose-rpl-semi-sync-source-timeout=1000000000000000000",
		// With workers, half a transaction from a dead primary blocks STOP REPLICA for longer than Vitess waits.
		"--replica-parallel-workers=0")
	require.NoError(c.t, os.Chmod(mysqld.Dir, 0o755))
	require.NoError(c.t, mysqld.Exec(c.accountStatements()...))

	port, alias := testrig.FreePort(), fmt.Sprintf("%s-%010d", cell, c.lastID)
	vttablet := c.start("vttablet", testrig.Listening(testrig.Loopback(port)), listenFlags(port, testrig.FreePort()),
		"--tablet-path", alias, "--tablet-hostname", "127.0.0.1", "--init-keyspace", keyspace, "--init-shard", shard,
		"--init-tablet-type", "replica", "--service-map", "grpc-queryservice,grpc-tabletmanager",
		"--db-socket", mysqld.Socket, "--health-check-interval", "1s",
		// These bound how long the locks of a dead vtgate's transactions last.
		"--queryserver-config-transaction-timeout", "5s", "--twopc-abandon-age", "2s",
		// Finishing a commit takes a connection from this pool too. At the default of 20, the
		// transactions that wait for its locks can leave none for it.
		"--queryserver-config-transaction-cap", "128")
	return &tablet{alias: alias, shard: keyspaceAndShard, mysqld: mysqld, vttablet: vttablet}
}

// accountStatements returns the script with which Vitess sets up a new mysqld.
func (c *cluster) accountStatements() []string {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "vitess.io/vitess").Output()
	require.NoError(c.t, err)
	script, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "config", "init_db.sql"))
	require.NoError(c.t, err)
	statements := strings.Split(regexp.MustCompile(`(?m)^#.*`).ReplaceAllString(string(script), ""), ";")
	return statements[:len(statements)-1]
}

func (c *cluster) startGate(transactionMode string, flags ...string) gate {
	mysqlPort := testrig.FreePort()
	addr := testrig.Loopback(mysqlPort)
	return gate{addr: addr, Process: c.start("vtgate", testrig.Listening(addr), append(listenFlags(testrig.FreePort(), testrig.FreePort()), flags...),
		"--cell", cell, "--cells-to-watch", cell, "--tablet-types-to-wait", "PRIMARY", "--transaction-mode", transactionMode,
		"--mysql-server-bind-address", "127.0.0.1", "--mysql-server-port", strconv.Itoa(mysqlPort), "--mysql-auth-server-impl", "none")}
}

func listenFlags(port, grpcPort int) []string {
	return []string{
		"--bind-address", "127.0.0.1", "--port", strconv.Itoa(port),
		"--grpc-bind-address", "127.0.0.1", "--grpc-port", strconv.Itoa(grpcPort),
	}
}

func (c *cluster) start(name string, ready func() error, listen []string, flags ...string) *testrig.Process {
	home := testrig.ShortTempDir(c.t)
	process := &testrig.Process{
		Path:  filepath.Join(c.dir, name),
		Args:  slices.Concat(c.topology, listen, flags),
		Env:   []string{"VTDATAROOT=" + home, "HOME=" + home},
		Ready: ready,
	}
	process.AvoidRoot(c.t, home) // Vitess's servers do not run as root
	testrig.StartProcess(c.t, process)
	c.t.Cleanup(func() {
		if c.t.Failed() && testing.Verbose() {
			c.t.Logf("end of the log of %s:\n%s", name, process.LogTail())
		}
	})
	return process
}

func (c *cluster) promote(to *tablet) {
	c.control("PlannedReparentShard", "--new-primary", to.alias, to.shard)
}

// control runs vtctldclient until it succeeds, since the servers that it addresses may be starting.
func (c *cluster) control(args ...string) (output string) {
	c.t.Helper()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		printed, err := exec.Command(filepath.Join(c.dir, "vtctldclient"), append([]string{"--server", c.vtctld}, args...)...).CombinedOutput()
		output = string(printed)
		assert.NoError(t, err, "%v: %s", args, output)
	}, faults.Patience, 200*time.Millisecond)
	return output
}
