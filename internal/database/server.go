package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

type serverKind int

const (
	standalone serverKind = iota
	galera
	vitess
)

// server is what a host turned out to be.
type server struct {
	kind serverKind
	// cluster is the same for all hosts on which one key can win only once.
	cluster string
}

var errReadOnly = errors.New("it is read-only")

func identify(ctx context.Context, conn *sql.Conn) (server, error) {
	var version string
	if err := conn.QueryRowContext(ctx, "SELECT VERSION()").Scan(&version); err != nil {
		return server{}, err
	}
	if strings.Contains(version, "Vitess") {
		return server{kind: vitess, cluster: "Vitess"}, nil
	}
	variables, err := show(ctx, conn,
		"SHOW GLOBAL VARIABLES WHERE Variable_name IN ('wsrep_on', 'wsrep_provider', 'server_uuid', 'hostname', 'port', 'server_id')")
	if err != nil {
		return server{}, err
	}
	if cmp.Or(variables["wsrep_provider"], "none") == "none" || variables["wsrep_on"] == "OFF" {
		// Two proxies may well lead to one server.
		return server{cluster: fmt.Sprint(variables)}, nil
	}
	status, err := show(ctx, conn, "SHOW GLOBAL STATUS LIKE 'wsrep_cluster_state_uuid'")
	return server{kind: galera, cluster: status["wsrep_cluster_state_uuid"]}, err
}

// check returns the reason, if any, why the server should get no orders now.
func (s server) check(ctx context.Context, conn *sql.Conn) error {
	switch s.kind {
	case vitess:
		var mode string
		if err := conn.QueryRowContext(ctx, "SELECT @@transaction_mode").Scan(&mode); err != nil || mode == "TWOPC" {
			return err
		}
		return fmt.Errorf("its transaction mode is %s, in which an order could commit on one shard and not on another; "+
			"start vtgate with --transaction-mode TWOPC", mode)
	case galera:
		status, err := show(ctx, conn, "SHOW GLOBAL STATUS LIKE 'wsrep_ready'")
		if err != nil || status["wsrep_ready"] != "ON" {
			return cmp.Or(err, errors.New("it is outside its cluster's quorum, or still joining"))
		}
	case standalone:
	}
	var readOnly string // MariaDB 12 has words here, and every other server 0 or 1
	if err := conn.QueryRowContext(ctx, "SELECT @@global.read_only").Scan(&readOnly); err != nil || readOnly == "0" || readOnly == "OFF" {
		return err
	}
	return errReadOnly
}

// sessionSettings returns the statements that run on each new connection.
func (s server) sessionSettings() []string {
	// A lock is waited for briefly, a frozen client loses its locks, and no value is cut to fit.
	settings := "SET SESSION autocommit = 1, innodb_lock_wait_timeout = 1, wait_timeout = 10, " +
		"sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
	switch s.kind {
	case galera:
		// A read on one node must see what another has just committed.
		settings += ", wsrep_sync_wait = 1"
	case vitess:
		// A load balancer may lead to another vtgate than the one that was checked. Vitess
		// ignores wait_timeout, and has this timeout, in milliseconds, in its place.
		settings += ", transaction_mode = 'TWOPC', transaction_timeout = 10000"
	case standalone:
	}
	return []string{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", settings}
}

// show runs a SHOW statement whose rows are names and values.
func show(ctx context.Context, conn *sql.Conn, statement string) (map[string]string, error) {
	rows, err := conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := map[string]string{}
	for rows.Next() {
		var name, value string
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, rows.Err()
}
