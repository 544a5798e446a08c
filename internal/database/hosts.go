package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	probeInterval = 250 * time.Millisecond
	// A host that has come back must pass this many probes in a row before it takes over from a healthy one.
	steadyProbes = 20
)

// hosts is a connector that sends every connection to one of the URL's hosts: the first that takes
// writes. Instances with the same URL therefore agree on a writer, which spares a cluster conflicts.
//
// Nothing here is needed for safety. A transaction that is cut off is retried like any other
// whose connection broke, and the database's unique indexes decide what it had done.
type hosts struct {
	current atomic.Pointer[tenure] // nil while no host will do

	mu     sync.Mutex
	all    []*host
	opened bool

	stop     context.CancelFunc
	watchers sync.WaitGroup
}

type host struct {
	config *mysql.Config
	// As the latest probe found them:
	server server
	fault  error
	passes int
}

// watchHosts returns once every host has been probed, and fails if none will do.
func watchHosts(ctx context.Context, configs []*mysql.Config) (*hosts, error) {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	h := &hosts{stop: stop}
	for _, config := range configs {
		h.all = append(h.all, &host{config: config})
	}
	defer context.AfterFunc(ctx, stop)()
	var probed sync.WaitGroup
	for _, one := range h.all {
		probe, err := newProbe(one.config)
		if err != nil {
			return nil, errors.Join(err, h.Close())
		}
		probed.Add(1)
		h.watchers.Go(func() { h.watch(watching, one, probe, sync.OnceFunc(probed.Done)) })
	}
	probed.Wait()
	return h, h.open()
}

func (h *hosts) open() error {
	h.mu.Lock()
	chosen, err := choose(h.all, nil)
	if h.opened = err == nil; h.opened {
		h.current.Store(newTenure(chosen))
	}
	h.mu.Unlock()
	if err != nil {
		return errors.Join(err, h.Close())
	}
	return nil
}

func (h *hosts) watch(ctx context.Context, one *host, probe *probe, probed func()) {
	defer probe.close()
	for {
		fault := probe.run(ctx)
		// With no other host to go to, a replica still serves reads, such as an audit's.
		if errors.Is(fault, errReadOnly) && len(h.all) == 1 {
			fault = nil
		}
		h.note(ctx, one, probe.server, fault)
		probed()
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeInterval):
		}
	}
}

// note records a probe's finding, and changes hosts if that is called for.
func (h *hosts) note(ctx context.Context, one *host, found server, fault error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	one.server, one.fault, one.passes = found, fault, min(one.passes+1, steadyProbes)
	if fault != nil {
		one.passes = 0
	}
	if !h.opened || ctx.Err() != nil {
		return
	}

	var inUse *host
	old := h.current.Load()
	if old != nil {
		inUse = old.host
	}
	chosen, err := choose(h.all, inUse)
	switch {
	case chosen == inUse && (old == nil || old.server == chosen.server):
		return
	case err != nil:
		h.current.Store(nil)
		slog.Warn("the database is down", "error", err)
	default:
		h.current.Store(newTenure(chosen))
		slog.Info("the database is up", "host", chosen.config.Addr)
	}
	if old != nil {
		old.end()
	}
}

// choose returns the host to use, given the one in use, which may be nil.
func choose(all []*host, inUse *host) (*host, error) {
	healthy := slices.DeleteFunc(slices.Clone(all), func(h *host) bool { return h.fault != nil })
	if len(healthy) == 0 {
		faults := make([]error, len(all))
		for i, h := range all {
			faults[i] = fmt.Errorf("connect to MySQL at %s: %w%s", h.config.Addr, h.fault, advice(h.fault))
		}
		return nil, errors.Join(faults...)
	}
	if slices.Contains(healthy, inUse) {
		// Only within a cluster: an old primary that comes back writable has missed orders.
		return healthy[slices.IndexFunc(healthy, func(h *host) bool {
			return h == inUse || h.passes == steadyProbes && h.server == inUse.server
		})], nil
	}
	for _, h := range healthy {
		if h.server != healthy[0].server {
			return nil, fmt.Errorf("%s and %s both take writes and are not one Galera cluster, so a key could make an order on each; "+
				"make all but one read-only", healthy[0].config.Addr, h.config.Addr)
		}
	}
	return healthy[0], nil
}

// Connect implements driver.Connector.
func (h *hosts) Connect(ctx context.Context) (driver.Conn, error) {
	current := h.current.Load()
	if current == nil {
		return nil, errDown
	}
	return current.connect(ctx)
}

// Driver implements driver.Connector.
func (h *hosts) Driver() driver.Driver { return &mysql.MySQLDriver{} }

// Close stops the probes.
func (h *hosts) Close() error {
	h.stop()
	h.watchers.Wait()
	return nil
}
