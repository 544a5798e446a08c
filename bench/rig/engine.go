// Package rig starts the database and Redis with the settings that the benchmark needs,
// and reads from /proc what each process uses.
package rig

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Engine hands out empty databases.
type Engine struct {
	PID     PID // zero for SQLite, which runs inside the server
	Version string

	dir    string
	server *testrig.Server
}

// StartEngine starts a database server in dir, with every commit flushed.
func StartEngine(kind testrig.Engine, dir string, bufferPoolMiB int) (*Engine, error) {
	e := &Engine{dir: dir}
	versionQuery := "SELECT 'SQLite ' || sqlite_version()"
	if kind != testrig.SQLite {
		versionQuery = "SELECT CONCAT(IF(VERSION() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), SUBSTRING_INDEX(VERSION(), '-', 1))"
		redoLog := map[testrig.Engine]string{
			testrig.MariaDB: "--innodb-log-file-size=2G",
			testrig.MySQL:   "--innodb-redo-log-capacity=2G",
		}
		var err error
		e.server, err = kind.LaunchServer(dir, redoLog[kind],
			fmt.Sprintf("--innodb-buffer-pool-size=%dM", bufferPoolMiB),
			"--innodb-flush-log-at-trx-commit=1",
			// Touches the buffer pool's memory beforehand, as a server that has been up for a while has.
			"--memlock",
			"--transaction-isolation=READ-COMMITTED", // OrderOnce asks for it; this gives it to the baselines too
		)
		if err != nil {
			return nil, err
		}
		e.PID = PID(e.server.PID())
	}
	db, err := e.NewDatabase()
	if err == nil {
		err = errors.Join(db.QueryRow(versionQuery).Scan(&e.Version), db.Drop())
	}
	if err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

// Stop ends the server.
func (e *Engine) Stop() {
	if e.server != nil {
		e.server.Kill()
	}
}

// NewDatabase creates an empty database.
func (e *Engine) NewDatabase() (*Database, error) {
	if e.server == nil {
		dir, err := os.MkdirTemp(e.dir, "sqlite")
		if err != nil {
			return nil, err
		}
		file := filepath.Join(dir, "orderonce.db")
		return open("sqlite", file, file+"?_pragma=busy_timeout(60000)", func() error { return os.RemoveAll(dir) })
	}
	url, err := e.server.CreateDatabase()
	if err != nil {
		return nil, err
	}
	name := path.Base(url)
	dsn := fmt.Sprintf("root@tcp(%s)/%s?interpolateParams=true&parseTime=true", e.server.Addr, name)
	return open("mysql", url, dsn, func() error { return e.server.Exec("DROP DATABASE " + name) })
}
