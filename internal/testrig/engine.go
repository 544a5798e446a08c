package testrig

import (
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "modernc.org/sqlite" // for OpenSQL
)

// Engine names a kind of database.
type Engine string

// The engines that the product runs on.
const (
	SQLite  Engine = "sqlite"
	MariaDB Engine = "mariadb"
	MySQL   Engine = "mysql"
)

var engines = []Engine{SQLite, MariaDB, MySQL}

// EachEngine runs a subtest on each engine. ORDERONCE_TEST_ENGINES, a list with commas, narrows them.
func EachEngine(t *testing.T, run func(t *testing.T, e Engine)) {
	t.Helper()
	each(t, engines, run)
}

// EachServerEngine is EachEngine without SQLite.
func EachServerEngine(t *testing.T, run func(t *testing.T, e Engine)) {
	t.Helper()
	each(t, []Engine{MariaDB, MySQL}, run)
}

func each(t *testing.T, wanted []Engine, run func(t *testing.T, e Engine)) {
	t.Helper()
	allowed := engines
	if list := os.Getenv("ORDERONCE_TEST_ENGINES"); list != "" {
		allowed = nil
		for name := range strings.SplitSeq(list, ",") {
			engine := Engine(strings.TrimSpace(name))
			if !slices.Contains(engines, engine) {
				t.Fatalf("ORDERONCE_TEST_ENGINES names %q; the engines are %v", name, engines)
			}
			allowed = append(allowed, engine)
		}
	}
	for _, engine := range wanted {
		if slices.Contains(allowed, engine) {
			t.Run(string(engine), func(t *testing.T) { run(t, engine) })
		}
	}
}

// NewDatabase returns a fresh empty database as a --database value. MariaDB and MySQL databases
// live on one server for the whole test process, which does not flush its commits: a test that
// kills a server, or changes a global setting, takes its own from StartServer.
func (e Engine) NewDatabase(t testing.TB) string {
	t.Helper()
	if e == SQLite {
		return filepath.Join(t.TempDir(), "orderonce.db")
	}
	e.requireInstalled(t)
	server, err := sharedServers[e]()
	must(t, err)
	return server.NewDatabase(t)
}

var sharedServers = map[Engine]func() (*Server, error){
	MariaDB: sync.OnceValues(MariaDB.launchShared),
	MySQL:   sync.OnceValues(MySQL.launchShared),
}

func (e Engine) launchShared() (*Server, error) {
	dir, err := sharedDir()
	if err != nil {
		return nil, err
	}
	server, err := e.LaunchServer(dir, "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0",
		"--innodb-file-per-table=0", "--innodb-flush-method=nosync")
	if err == nil {
		atExit(server.Kill)
	}
	return server, err
}

// OpenSQL connects to a --database value with one host, so that a test can look at rows or hold locks.
// Options in the URL are ignored. The pool closes when the test ends.
func OpenSQL(t testing.TB, database string) *sql.DB {
	t.Helper()
	driver, source := "sqlite", database+"?_pragma=busy_timeout(30000)"
	if strings.HasPrefix(database, "mysql://") {
		location := parseURL(t, database)
		config := driverConfig(location.Host, strings.TrimPrefix(location.Path, "/"))
		config.User = location.User.Username()
		config.Passwd, _ = location.User.Password()
		driver, source = "mysql", config.FormatDSN()
	}
	db, err := sql.Open(driver, source)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// HostOf returns the host:port of a mysql:// or redis:// URL.
func HostOf(t testing.TB, location string) string {
	t.Helper()
	return parseURL(t, location).Host
}

func parseURL(t testing.TB, location string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(location)
	must(t, err)
	return parsed
}

func driverConfig(addr, name string) *mysql.Config {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "tcp", addr, name
	config.ParseTime, config.InterpolateParams = true, true
	config.Logger = &mysql.NopLogger{}
	return config
}
