package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/bench/load"
	"github.com/orderonce/orderonce/bench/rig"
	"github.com/orderonce/orderonce/internal/testrig"
)

// The contestants.
const (
	orderonce = "orderonce"
	textbook  = "textbook"
	redisLock = "redis"
	fiber     = "fiber"
)

// catchUpLimit bounds each wait for what a server does in its own time.
const catchUpLimit = 5 * time.Minute

var contestants = []string{orderonce, textbook, redisLock, fiber}

func isBaseline(name string) bool { return name != orderonce && slices.Contains(contestants, name) }

// entry is a server and the way that it is run.
type entry struct {
	label       string
	contestant  string
	flags       []string
	redis       bool // gets a Redis server of its own, through --redis
	pool        int  // a baseline's database connections
	connections int  // if not --connections
	workload    workload
}

// arena is one server on a fresh database, with a crowd of clients connected.
type arena struct {
	*session
	address  netip.AddrPort
	db       *rig.Database
	server   *testrig.Process
	redisPID rig.PID
	crowd    load.Crowd

	requests atomic.Int64 // numbers the requests, so that each has its own key and basket
	placed   atomic.Int64 // orders that the database must hold
}

// inArena starts the entry's server, calls use, and checks that the database holds
// exactly the orders that were answered with 201.
func (s *session) inArena(e entry, use func(*arena) error) (err error) {
	a := &arena{session: s, address: netip.MustParseAddrPort(testrig.Loopback(testrig.FreePort()))}
	if a.db, err = s.engine.NewDatabase(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.db.Drop()) }()

	if e.redis {
		redis, url, err := rig.StartRedis(s.dir)
		if err != nil {
			return err
		}
		defer redis.Kill()
		a.redisPID, e.flags = rig.PID(redis.PID()), slices.Concat(e.flags, []string{"--redis", url})
	}
	defer func() {
		a.crowd.Close()
		a.server.Kill()
		if log := a.server.LogTail(); err != nil && s.ctx.Err() == nil && !strings.Contains(err.Error(), log) {
			err = fmt.Errorf("%w\nthe server's log ends:\n%s", err, log)
		}
		_ = os.Remove(a.server.LogFile)
	}()
	if err := a.launch(e); err != nil {
		return err
	}
	if err := a.stockShelves(); err != nil {
		return err
	}
	if err := use(a); err != nil {
		return err
	}
	stored, err := a.db.Count("SELECT COUNT(*) FROM orders")
	if placed := int(a.placed.Load()); err == nil && stored != placed {
		return fmt.Errorf("%d orders were answered with 201, but %d are stored", placed, stored)
	}
	return err
}

func (a *arena) newServer(e entry) *testrig.Process {
	server := &testrig.Process{
		Args:    append([]string{"--listen", a.address.String(), "--api-key", testrig.APIKey}, e.flags...),
		Env:     defaultsOnly(),
		LogFile: filepath.Join(a.dir, fmt.Sprint("server-", a.address.Port(), ".log")),
		Ready:   testrig.Answering(a.url("/readyz")),
	}
	if isBaseline(e.contestant) {
		server.Path = a.baselineBinary
		server.Args = append(server.Args, e.contestant, "--dsn", a.db.DSN, fmt.Sprint("--stock-first=", a.StockFirst))
	} else {
		server.Path = a.Binary
		server.Args = slices.Concat([]string{"serve", "--database", a.db.URL, "--admin-password", testrig.AdminPassword},
			server.Args, a.ServeFlag)
	}
	return server
}

// launch starts the server, or starts it again, and connects the crowd.
func (a *arena) launch(e entry) error {
	a.server = a.newServer(e)
	if err := a.server.Launch(); err != nil {
		return err
	}
	if e.connections == 0 {
		e.connections = a.Connections
	}
	if err := a.connect(e.connections); err != nil || e.pool == 0 {
		return err
	}
	return a.setPool(e.pool)
}

// resume runs the arena's stopped server for as long as use takes.
func (a *arena) resume(e entry, use func(*arena) error) error {
	defer func() { a.server.Kill() }()
	if err := a.launch(e); err != nil {
		return err
	}
	return use(a)
}

// connect replaces the crowd.
func (a *arena) connect(connections int) (err error) {
	a.crowd.Close()
	a.crowd, err = load.Connect(a.address, connections)
	return err
}

func (a *arena) url(path string) string { return "http://" + a.address.String() + path }

func (a *arena) setPool(size int) error {
	_, err := a.crowd[:1].Run(a.ctx, load.Limit{Count: 1}, func(c *load.Conn) error {
		c.Start(http.MethodPut, fmt.Sprint("/pool/", size))
		c.Header("Authorization", apiKey)
		_, err := c.Expect(http.StatusOK, []byte{})
		return err
	})
	return err
}

// stockShelves writes the catalogue in one statement. Every contestant's table has these columns.
func (a *arena) stockShelves() error {
	var values []any
	for i, sku := range a.catalogue {
		values = append(values, sku, "Product number "+sku, firstPrice+i, plenty)
	}
	rows := strings.Repeat(", (?, ?, ?, 'USD', ?)", len(a.catalogue))[1:]
	_, err := a.db.Exec("INSERT INTO products (sku, name, price, currency, stock) VALUES"+rows, values...)
	return err
}

// await waits for the server's background work, until a count is above zero.
func (a *arena) await(query string, args ...any) error {
	ctx, cancel := context.WithTimeout(a.ctx, catchUpLimit)
	defer cancel()
	for {
		if count, err := a.db.Count(query, args...); err != nil || count > 0 {
			return err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting on %s: %w", query, ctx.Err())
		}
	}
}
