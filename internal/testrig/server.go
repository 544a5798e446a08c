package testrig

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Server is a MariaDB or MySQL server whose root user has no password.
type Server struct {
	*Process
	Addr   string // host:port
	Socket string
	Dir    string // holds the data directory, the socket and the log

	databases atomic.Int64
}

// StartServer starts a server for this test alone. It flushes every commit, so it can be killed
// and started again. The flags follow the rig's own and override them.
func (e Engine) StartServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	server := e.InstallServer(t, flags...)
	server.Start()
	return server
}

// InstallServer is StartServer without the start, for a test that first adjusts the Process.
func (e Engine) InstallServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	e.requireInstalled(t)
	dir := ShortTempDir(t)
	blank, err := blankData[e]()
	must(t, err)
	must(t, os.CopyFS(dataIn(dir), os.DirFS(blank)))
	server, err := e.newServer(dir, flags)
	must(t, err)
	server.t = t
	t.Cleanup(server.Kill)
	return server
}

// LaunchServer is StartServer for a program that is not a test. The server's files go in dir, and the
// caller ends it with Kill or Stop and starts it again with Launch.
func (e Engine) LaunchServer(dir string, flags ...string) (*Server, error) {
	if err := e.initialize(dir); err != nil {
		return nil, err
	}
	server, err := e.newServer(dir, flags)
	if err != nil {
		return nil, err
	}
	return server, server.Launch()
}

// blankData holds a data directory to copy, because initialising one takes seconds.
var blankData = map[Engine]func() (string, error){
	MariaDB: sync.OnceValues(MariaDB.newBlankData),
	MySQL:   sync.OnceValues(MySQL.newBlankData),
}

func (e Engine) newBlankData() (string, error) {
	dir, err := sharedDir()
	if err == nil {
		err = e.initialize(dir)
	}
	if err != nil {
		return "", err
	}
	return dataIn(dir), os.RemoveAll(filepath.Join(dataIn(dir), "auto.cnf")) // each copy needs its own server UUID
}

func dataIn(dir string) string { return filepath.Join(dir, "data") }

func placeFlags(dir string) []string {
	// A private tmpdir, because a starting server deletes the temporary tables that it finds there.
	flags := []string{"--no-defaults", "--datadir=" + dataIn(dir), "--tmpdir=" + dir}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

func (e Engine) initialize(dir string) error {
	program, err := e.serverProgram()
	if err != nil {
		return err
	}
	flags := []string{"--initialize-insecure", "--innodb-doublewrite=0", "--innodb-flush-method=nosync"}
	if e == MariaDB {
		program, flags = "mariadb-install-db", []string{"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"}
	}
	if output, err := exec.Command(program, append(placeFlags(dir), flags...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("installing %s: %w\n%s", e, err, output)
	}
	return nil
}

func (e Engine) newServer(dir string, flags []string) (*Server, error) {
	program, err := e.serverProgram()
	if err != nil {
		return nil, err
	}
	common := placeFlags(dir)
	if e == MySQL {
		common = append(common, "--mysqlx=OFF", "--skip-log-bin")
	}
	port := FreePort()
	server := &Server{Addr: Loopback(port), Socket: filepath.Join(dir, "socket"), Dir: dir}
	server.Process = &Process{
		Path: program,
		Args: slices.Concat(common, []string{
			"--bind-address=127.0.0.1", fmt.Sprint("--port=", port), "--socket=" + server.Socket,
			"--pid-file=" + filepath.Join(dir, "pid"), "--performance-schema=OFF", "--max-connections=1000",
			"--max-connect-errors=1000000", "--innodb-flush-log-at-trx-commit=1",
		}, flags),
		LogFile: filepath.Join(dir, "log"),
		Ready:   func() error { return server.exec(2*time.Second, "SELECT 1") },
	}
	return server, nil
}

// NewDatabase returns a fresh empty database as a --database value.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	database, err := s.CreateDatabase()
	must(t, err)
	return database
}

// CreateDatabase is NewDatabase for a program that is not a test.
func (s *Server) CreateDatabase() (string, error) {
	name := fmt.Sprint("shop", s.databases.Add(1))
	return fmt.Sprintf("mysql://root@%s/%s", s.Addr, name), s.Exec("CREATE DATABASE " + name)
}

// Exec runs statements as root, in order, on one new connection.
func (s *Server) Exec(statements ...string) error {
	return s.exec(patience, statements...)
}

func (s *Server) exec(timeout time.Duration, statements ...string) error {
	connector, err := mysql.NewConnector(driverConfig(s.Addr, ""))
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	return nil
}

func (e Engine) requireInstalled(t testing.TB) {
	t.Helper()
	if _, err := e.serverProgram(); err != nil {
		Missing(t, fmt.Sprintf("a %s server: %v", e, err))
	}
}

func (e Engine) serverProgram() (string, error) {
	switch e {
	case MariaDB:
		return findProgram("mariadbd")
	case MySQL:
		return findMySQL()
	default:
		return "", fmt.Errorf("%s has no server", e)
	}
}

var findMySQL = sync.OnceValues(func() (string, error) {
	path := os.Getenv("ORDERONCE_TEST_MYSQLD")
	if path == "" {
		path, _ = findProgram("mysqld")
	}
	// MariaDB installs itself under the name mysqld too.
	version, err := exec.Command(path, "--version").Output()
	if err != nil || strings.Contains(string(version), "MariaDB") {
		return "", errors.New("put MySQL's own mysqld on PATH, or name it in ORDERONCE_TEST_MYSQLD")
	}
	return path, nil
})
