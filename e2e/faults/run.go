//go:build linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

var (
	seedFlag     = flag.Uint64("seed", 1, "the seed of the buyers' stories and the order of the faults")
	durationFlag = flag.Duration("duration", 0, "make each fault run last at least this long")
	ordersFlag   = flag.Int64("orders", 0, "make each fault run place at least this many orders")
	buyersFlag   = flag.Int("buyers", 32, "the number of buyers in each fault run")
	faultsFlag   = flag.Int("faults", 0, "make each fault run inject at least this many faults")
)

const (
	// Window is the duplicate window of a run: short, so that marks lapse and Redis is trusted within it.
	Window = 6 * time.Second
	// ClockSkew is the most that two instances' clocks differ.
	ClockSkew = 2 * time.Second

	tokenTTL  = 3 * time.Second
	retention = 5 * time.Second
)

// A Fault breaks something and mends it.
type Fault struct {
	Name string
	// Copies is how many times the fault is in the deck. A run goes through the whole deck,
	// shuffled, at least once, so 0 leaves a fault out.
	Copies int
	Inject func(random *rand.Rand)
}

// Run is a shop, its buyers and the faults that it is to suffer.
type Run struct {
	Instances []*testrig.Instance
	Faults    []Fault
	Buyers    int
	// Calm is the longest pause between two faults.
	Calm time.Duration
	// Drain, if set, waits until the database has finished what the stopped instances left it.
	Drain func()

	ledger   *ledger
	database string
	doors    []string // base URLs, of which buyers pick one for each request
}

// NewRun starts an instance on each of the locations, which are ways to reach one database, and
// deals the faults that suit every shop. The rig itself reads the tables at database.
func NewRun(t *testing.T, database string, locations []string, flags ...string) *Run {
	t.Helper()
	// Answers, marks and tokens lapse and are swept all the time.
	flags = append([]string{
		"--duplicate-window", Window.String(), "--retention", retention.String(), "--token-ttl", tokenTTL.String(), "--sweep-interval", "1s",
	}, flags...)
	r := &Run{Buyers: *buyersFlag, Calm: 400 * time.Millisecond, ledger: newLedger(), database: database}
	var wires []*testrig.Proxy
	for _, location := range locations {
		// An instance with several hosts is left to find its own way.
		if strings.HasPrefix(location, "mysql://") && !strings.Contains(location, ",") {
			wire := testrig.NewProxy(t, testrig.HostOf(t, location))
			wires, location = append(wires, wire), wire.Route(location)
		}
		instance := testrig.Serve(t, location, flags...)
		instance.AuditDatabase = "" // the run's own audit serves for all
		r.Instances = append(r.Instances, instance)
	}
	r.Add(instanceFaults(t, r.Instances)...)
	r.Add(r.openDoors(t))
	if wires != nil {
		r.Add(wireFaults(t, wires)...)
	}
	return r
}

// Add puts faults in the deck.
func (r *Run) Add(faults ...Fault) { r.Faults = append(r.Faults, faults...) }

// Replace restarts an instance as another build of the product.
func (r *Run) Replace(instance int, binary string, env ...string) {
	process := r.Instances[instance]
	process.Kill()
	process.Path, process.Env = binary, append(process.Env, env...)
	process.Start()
}

// Report is what a run did and found.
type Report struct {
	Seed         uint64
	Duration     time.Duration
	Keys, Orders int
	// Faults holds the time from each injection until orders had resumed.
	Faults     map[string][]time.Duration
	Answers    map[string]int
	Violations map[Violation][]string // a few examples of each
}

func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d: %d orders under %d keys in %s\n", r.Seed, r.Orders, r.Keys, r.Duration.Round(time.Second))
	total := 0
	for _, name := range slices.Sorted(maps.Keys(r.Faults)) {
		times := slices.Sorted(slices.Values(r.Faults[name]))
		total += len(times)
		fmt.Fprintf(&text, "%9d  %-56s median %.1fs, longest %.1fs\n", len(times), name, times[len(times)/2].Seconds(), slices.Max(times).Seconds())
	}
	fmt.Fprintf(&text, "%9d  faults in all, timed until orders had resumed\nanswers about keys:\n", total)
	for _, kind := range slices.Sorted(maps.Keys(r.Answers)) {
		fmt.Fprintf(&text, "%9d  %s\n", r.Answers[kind], kind)
	}
	return text.String()
}

// MustHold does the run, logs its report, and fails the test for each broken promise.
func (r *Run) MustHold(t *testing.T) {
	t.Helper()
	report := r.Do(t)
	t.Log(report)
	for violation, examples := range report.Violations {
		t.Errorf("%s:\n%s", violation, strings.Join(examples, "\n"))
	}
	require.Positive(t, report.Orders)
}

// Do lets the buyers loose, injects the faults, stops the instances and checks the outcome.
// The flags -seed, -duration, -orders and -faults vary and lengthen it.
func (r *Run) Do(t *testing.T) Report {
	t.Helper()
	ledger := r.ledger
	r.stockShelves(t)
	ledger.start = time.Now()

	var (
		buyers, follower sync.WaitGroup
		closing, closed  atomic.Bool
	)
	newBuyer := func(i int) *buyer {
		return &buyer{ctx: t.Context(), ledger: ledger, doors: r.doors, random: rand.New(rand.NewPCG(*seedFlag, uint64(i)+1))}
	}
	follower.Go(func() { newBuyer(r.Buyers).followFeed(&closed) })
	for i := range r.Buyers {
		b := newBuyer(i)
		buyers.Go(func() {
			for !closing.Load() && b.ctx.Err() == nil {
				b.actOneStory()
			}
		})
	}
	injected := r.injectFaults(t)
	closing.Store(true)
	buyers.Wait()
	duration := ledger.now()
	closed.Store(true)
	follower.Wait()

	for _, instance := range r.Instances {
		require.Zero(t, instance.Stop(), "the exit code after SIGTERM")
	}
	if r.Drain != nil {
		r.Drain()
	}
	orders := ledger.checkAgainst(t, r.database)
	if output, err := testrig.Run(t, "audit", "--database", r.database); err != nil {
		ledger.report(AuditComplaints, "%v: %s", err, output)
	}
	return Report{
		Seed: *seedFlag, Duration: duration, Keys: len(ledger.purchases), Orders: orders,
		Faults: injected, Answers: ledger.answers, Violations: ledger.violations,
	}
}

func (r *Run) stockShelves(t *testing.T) {
	ledger := r.ledger
	for n := range plentifulProducts {
		ledger.supplied[plentifulSKU(n)] = plentifulStock
	}
	for n := range scarceProducts {
		ledger.supplied[scarceSKU(n)] = scarceStock
	}
	for sku, stock := range ledger.supplied {
		PutProduct(t, r.Instances[0].URL, sku, stock)
	}
}

func (r *Run) injectFaults(t *testing.T) (injected map[string][]time.Duration) {
	ledger := r.ledger
	var deck []Fault
	for _, fault := range r.Faults {
		deck = append(deck, slices.Repeat([]Fault{fault}, fault.Copies)...)
	}
	random := rand.New(rand.NewPCG(*seedFlag, 0))
	injected = map[string][]time.Duration{}
	r.AwaitOrders(t, "the start")
	for n := 0; n < max(len(deck), *faultsFlag) || ledger.now() < *durationFlag || ledger.orders.Load() < *ordersFlag; n++ {
		if n%len(deck) == 0 {
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if n%100 == 99 {
			t.Logf("%s: %d orders, %d faults", ledger.now().Round(time.Second), ledger.orders.Load(), n)
		}
		time.Sleep(UpTo(random, r.Calm))
		// Given both numbers, the faults are spread evenly over the orders.
		for *faultsFlag > 0 && ledger.orders.Load() < *ordersFlag*int64(min(n+1, *faultsFlag))/int64(*faultsFlag) {
			r.AwaitOrders(t, "a pause")
		}
		fault, start := deck[n%len(deck)], time.Now()
		fault.Inject(random)
		r.AwaitOrders(t, fault.Name)
		injected[fault.Name] = append(injected[fault.Name], time.Since(start))
	}
	return injected
}

// AwaitOrders waits for new orders, which shows that the shop has healed by itself and lets the next
// fault meet orders in flight.
func (r *Run) AwaitOrders(t *testing.T, after string) {
	ledger := r.ledger
	const enough = 20
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	for goal := ledger.orders.Load() + enough; ledger.orders.Load() < goal; time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			ledger.locked(func() {
				t.Fatalf("orders did not resume after %s\nanswers: %v\nviolations: %v", after, ledger.answers, ledger.violations)
			})
		}
	}
}

// UpTo returns a random duration from 0 to limit.
func UpTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit) + 1))
}

// OneOf returns a random element.
func OneOf[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }
