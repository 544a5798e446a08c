//go:build linux

package faults

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Kill returns a fault that sends kill -9 to one of the processes and starts it again.
func Kill(name string, copies int, processes ...*testrig.Process) Fault {
	return Fault{"kill -9 " + name, copies, func(random *rand.Rand) {
		process := OneOf(random, processes)
		process.Kill()
		time.Sleep(UpTo(random, 100*time.Millisecond))
		process.Start()
	}}
}

// Freeze returns a fault that stops one of the processes for between half of limit and all of it.
func Freeze(name string, copies int, limit time.Duration, processes ...*testrig.Process) Fault {
	return Fault{"freeze " + name + " for up to " + limit.String(), copies, func(random *rand.Rand) {
		process := OneOf(random, processes)
		process.Signal(syscall.SIGSTOP)
		time.Sleep(limit/2 + UpTo(random, limit/2))
		process.Signal(syscall.SIGCONT)
	}}
}

// instanceFaults kills, stops and freezes instances.
func instanceFaults(t *testing.T, instances []*testrig.Instance) []Fault {
	var processes []*testrig.Process
	for _, instance := range instances {
		processes = append(processes, instance.Process)
	}
	return []Fault{
		Kill("an instance", 3, processes...),
		Freeze("an instance", 2, 500*time.Millisecond, processes...),
		{"SIGTERM an instance", 1, func(random *rand.Rand) {
			process := OneOf(random, processes)
			require.Zero(t, process.Stop(), "the exit code after SIGTERM")
			process.Start()
		}},
	}
}

// wireFaults breaks the connections between instances and their database.
func wireFaults(t *testing.T, proxies []*testrig.Proxy) []Fault {
	atCommit := func(action testrig.Action) func(*rand.Rand) {
		return func(random *rand.Rand) { Await(t, OneOf(random, proxies).Once(testrig.Commit, action)) }
	}
	return []Fault{
		{"cut a connection before COMMIT", 2, atCommit(testrig.DropRequest)},
		{"cut a connection during COMMIT", 2, atCommit(testrig.CutInFlight)},
		{"drop the reply to COMMIT", 3, atCommit(testrig.DropReply)},
		{"delay a COMMIT", 1, func(random *rand.Rand) {
			proxy := OneOf(random, proxies)
			Await(t, proxy.Once(testrig.Commit, testrig.HoldRequest))
			time.Sleep(UpTo(random, 1500*time.Millisecond))
			proxy.Release()
		}},
		{"drop the reply to any statement", 2, func(random *rand.Rand) {
			Await(t, Nth(OneOf(random, proxies), 1+random.IntN(30), testrig.DropReply, func([]byte) bool { return true }))
		}},
		{"cut all of an instance's connections", 1, func(random *rand.Rand) { OneOf(random, proxies).Cut() }},
	}
}

// openDoors makes the ways in for buyers, and returns a fault that loses answers. Most doors lead straight
// to an instance; one goes through a proxy that can lose answers, and one through an nginx that resends.
func (r *Run) openDoors(t *testing.T) Fault {
	var addrs []string
	for _, instance := range r.Instances {
		r.doors, addrs = append(r.doors, instance.URL, instance.URL, instance.URL), append(addrs, instance.Addr)
	}
	lossy := testrig.NewProxy(t, addrs[0])
	addrs[0] = lossy.Addr // so that nginx loses answers too
	r.doors = append(r.doors, "http://"+lossy.Addr, StartNginx(t, Resending, addrs...))

	return Fault{"lose ten HTTP answers", 2, func(*rand.Rand) {
		for range 10 {
			Await(t, lossy.Once("POST /order", testrig.DropReply))
		}
	}}
}

// Nth applies action to the nth request that counts, and closes the channel when it arrives.
func Nth(proxy *testrig.Proxy, n int, action testrig.Action, counts func(request []byte) bool) <-chan struct{} {
	seen := make(chan struct{})
	proxy.Intercept(func(request []byte) testrig.Action {
		if counts(request) {
			if n--; n == 0 {
				close(seen)
				return action
			}
		}
		return testrig.Forward
	})
	return seen
}

// Await fails the test unless the signal comes within Patience.
func Await[T any](t testing.TB, signal <-chan T) T {
	t.Helper()
	select {
	case value := <-signal:
		return value
	case <-time.After(Patience):
		t.Fatal("timed out")
		panic("unreachable")
	}
}
