//go:build linux

package faults

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestPromisesHoldUnderFaults(t *testing.T) {
	clockAhead := BuildWithClockAhead(t)
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		if engine == testrig.SQLite {
			runOnSQLite(t, clockAhead).MustHold(t)
		} else {
			runOnServer(t, engine, clockAhead).MustHold(t)
		}
	})
}

func TestPromisesHoldUnderFaultsWithRedis(t *testing.T) {
	redis := testrig.StartRedis(t)
	proxy := testrig.NewProxy(t, redis.Addr)
	database := testrig.MariaDB.NewDatabase(t)
	run := NewRun(t, database, []string{database, database}, "--redis", proxy.Route(redis.URL))
	run.Add(
		Kill("Redis", 1, redis.Process),
		Freeze("Redis", 1, time.Second, redis.Process),
		Fault{"drop a reply from Redis", 1, func(*rand.Rand) { Await(t, proxy.Once("orderonce:", testrig.DropReply)) }},
		// Redis is trusted only after a whole window without trouble.
		Fault{"leave Redis alone for a window, then kill an instance", 1, func(random *rand.Rand) {
			time.Sleep(Window + time.Second)
			run.Faults[0].Inject(random)
		}},
	)
	run.MustHold(t)
}

func runOnServer(t *testing.T, engine testrig.Engine, clockAhead string) *Run {
	// With the system's cache under it, a long run's server is not slow after each of its many restarts.
	server := engine.StartServer(t, "--innodb-buffer-pool-size=2G", "--innodb-flush-method=fsync")
	database := server.NewDatabase(t)
	run := NewRun(t, database, []string{database, database, database})
	run.Replace(2, clockAhead)
	run.Add(
		Kill("the database", 1, server.Process),
		Freeze("the database", 1, time.Second, server.Process),
		Fault{"kill -9 the database and every instance", 1, func(*rand.Rand) {
			server.Signal(os.Kill)
			for _, instance := range run.Instances {
				instance.Kill()
			}
			server.Kill()
			server.Start()
			for _, instance := range run.Instances {
				instance.Start()
			}
		}},
	)
	return run
}

func runOnSQLite(t *testing.T, clockAhead string) *Run {
	database := testrig.SQLite.NewDatabase(t)
	run := NewRun(t, database, []string{database, database})
	run.Replace(1, clockAhead)
	run.Add(Fault{"fail an instance's writes to disk", 2, func(random *rand.Rand) {
		pid := OneOf(random, run.Instances).PID()
		var usual unix.Rlimit
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
		// The limit falls somewhere inside the write-ahead log, so a write is torn when it gets there.
		log, err := os.Stat(database + "-wal")
		require.NoError(t, err)
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: random.Uint64N(uint64(log.Size()) + 1), Max: usual.Max}, nil))
		time.Sleep(500 * time.Millisecond)
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil))
	}})
	return run
}
