// Package gormrig tests the idempotency library as applications meet it: on every engine, over
// both the service's tuned connection and the one that GORM gives by default.
package gormrig

import (
	"context"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/libtnb/sqlite"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/orderonce/orderonce/idempotency" //nolint:depguard // only tests import this package
	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/testrig"
)

// Patience is a wait that no test is meant to run out of.
const Patience = time.Minute

// Database holds the library's table, and a table of notes that stands for an application's work.
type Database struct {
	Engine   testrig.Engine
	Location string
	Plain    bool     // Open leaves every setting at its default
	Observer *gorm.DB // for looking at what was committed
}

// Each runs a subtest for each engine and each kind of connection.
func Each(t *testing.T, run func(t *testing.T, d Database)) {
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) { both(t, engine, run) })
}

// EachServer is Each without SQLite, for tests that need a network or row locks.
func EachServer(t *testing.T, run func(t *testing.T, d Database)) {
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		if engine == testrig.SQLite {
			t.Skip("SQLite has neither a network nor row locks")
		}
		both(t, engine, run)
	})
}

func both(t *testing.T, engine testrig.Engine, run func(t *testing.T, d Database)) {
	t.Run("plain", func(t *testing.T) { run(t, New(t, engine, true)) })
	t.Run("tuned", func(t *testing.T) { run(t, New(t, engine, false)) })
}

// New returns a fresh database with both tables.
func New(t testing.TB, engine testrig.Engine, plain bool) Database {
	d := Database{Engine: engine, Location: engine.NewDatabase(t), Plain: plain}
	d.Observer = d.Open(t)
	require.NoError(t, idempotency.Migrate(t.Context(), d.Observer))
	require.NoError(t, d.Observer.Exec("CREATE TABLE notes (body VARCHAR(255) NOT NULL)").Error)
	return d
}

// Open returns a pool of its own, as another process would have.
func (d Database) Open(t testing.TB) *gorm.DB {
	if !d.Plain {
		db, err := database.Open(t.Context(), d.Location)
		require.NoError(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db.Write
	}
	dialector := sqlite.Open(d.Location)
	if d.Engine != testrig.SQLite {
		dialector = mysql.Open(DSN(t, d.Location))
	}
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	pool, err := db.DB()
	require.NoError(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	return db
}

// OpenThroughProxy is Open with a breakable network in between.
func (d Database) OpenThroughProxy(t testing.TB) (*gorm.DB, *testrig.Proxy) {
	proxy := testrig.NewProxy(t, testrig.HostOf(t, d.Location))
	d.Location = proxy.Route(d.Location)
	return d.Open(t), proxy
}

// DSN spells a mysql:// location as the MySQL driver does.
func DSN(t testing.TB, location string) string {
	address, err := url.Parse(location)
	require.NoError(t, err)
	return address.User.String() + "@tcp(" + address.Host + ")" + address.RequestURI()
}

// Note does a piece of work.
func Note(tx *gorm.DB, body string) error {
	return tx.Exec("INSERT INTO notes (body) VALUES (?)", body).Error
}

// Notes returns the work that was committed, sorted.
func (d Database) Notes(t testing.TB) []string {
	notes := []string{}
	require.NoError(t, d.Observer.Table("notes").Order("body").Pluck("body", &notes).Error)
	return notes
}

// Answers counts the rows of the library's table.
func (d Database) Answers(t testing.TB) int {
	var count int64
	require.NoError(t, d.Observer.Table("api_idempotency").Count(&count).Error)
	return int(count)
}

// Hold keeps a piece of work open until the test lets it go.
type Hold struct {
	entered, released chan struct{}
	enter             func()
	// Release lets the work go on. It is also called when the test ends.
	Release func()
}

// NewHold returns a hold that nothing has entered yet.
func NewHold(t testing.TB) *Hold {
	h := &Hold{entered: make(chan struct{}), released: make(chan struct{})}
	h.enter = sync.OnceFunc(func() { close(h.entered) })
	h.Release = sync.OnceFunc(func() { close(h.released) })
	context.AfterFunc(t.Context(), h.Release)
	return h
}

// Enter is called by the work, and returns after Release.
func (h *Hold) Enter() {
	h.enter()
	<-h.released
}

// Await returns once the work has entered.
func (h *Hold) Await(t testing.TB) {
	select {
	case <-h.entered:
	case <-time.After(Patience):
		t.Fatal("the work never started")
	}
}
