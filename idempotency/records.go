package idempotency

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
)

const (
	table = "api_idempotency"

	// A pending row is a claim. It is completed or gone before its transaction commits.
	statusPending   = "pending"
	statusCompleted = "completed"

	// The first attempt at a claim needs some time, even if the wait was spent in line.
	minClaimTime = time.Second
)

type identity struct{ scope, key string }

type record struct {
	hash   []byte
	owner  string
	answer Answer
}

// records is the SQL of one batch, over all its attempts.
type records struct {
	owner     string
	createdAt any
	expiresAt any // nil for never
}

func newRecords(store *Store) records {
	now := store.now()
	r := records{owner: rand.Text(), createdAt: now}
	if store.options.Retention != Forever {
		r.expiresAt = now.Add(store.options.Retention)
	}
	return r
}

func (r records) newRows(count int) *bulk.Insert {
	return bulk.Into(table, count, "scope", "idempotency_key", "request_hash", "owner_token", "status",
		"http_status", "content_type", "response_headers", "response_body", "created_at", "expires_at")
}

func (r records) addRow(rows *bulk.Insert, request Request, status string, answer Answer) {
	rows.Add(request.Scope, request.Key, request.Hash(), r.owner, status,
		int64(answer.Status), answer.ContentType, encodeHeader(answer.Header), answer.Body, r.createdAt, r.expiresAt)
}

// claim inserts a pending row for each request or, where there is a row, waits for its lock.
// It returns the rows that were there.
func (r records) claim(tx *gorm.DB, requests []Request, deadline time.Time) (map[identity]record, error) {
	rows := r.newRows(len(requests))
	for _, request := range requests {
		r.addRow(rows, request, statusPending, Answer{})
	}
	if allNew, err := insertClaims(tx, rows, deadline); allNew || err != nil {
		return nil, err
	}
	return r.find(tx, requests, true)
}

// insertClaims reports whether it is sure that every row is new, which spares reading them back.
func insertClaims(tx *gorm.DB, rows *bulk.Insert, deadline time.Time) (allNew bool, err error) {
	// MySQL's count is no guide, because it depends on the connection's clientFoundRows. But a
	// lone row can go in plainly: a duplicate then fails that statement alone, and is locked too.
	sqlite := bulk.IsSQLite(tx)
	lone := !sqlite && rows.Len() == 1
	if !lone {
		rows.OrLock(tx)
	}
	// The connection's own lock timeout is the application's, and by default 50 seconds.
	waiting, cancel := context.WithTimeout(tx.Statement.Context, max(time.Until(deadline), minClaimTime))
	defer cancel()
	switch inserted, err := rows.Exec(tx.WithContext(waiting)); {
	case err == nil:
		return lone || sqlite && inserted == rows.Len(), nil
	case lone && txn.IsDuplicate(err):
		return false, nil
	case waiting.Err() != nil:
		return false, ErrInProgress
	default:
		return false, err
	}
}

// find reads the requests' answers. It need not go by scope where a key has only one. After a
// claim it is the first plain read of its transaction, so even under REPEATABLE READ it sees
// what the earlier holder committed.
func (r records) find(db *gorm.DB, requests []Request, byScope bool) (map[identity]record, error) {
	if len(requests) == 0 {
		return nil, nil
	}
	query := "SELECT scope, idempotency_key, request_hash, owner_token, http_status, content_type, response_headers, response_body FROM " +
		table + " WHERE status = '" + statusCompleted + "' AND idempotency_key IN " + bulk.List(len(requests))
	args := make([]any, 0, 2*len(requests))
	for _, request := range requests {
		args = append(args, request.Key)
	}
	if byScope {
		query += " AND scope IN " + bulk.List(len(requests))
		for _, request := range requests {
			args = append(args, request.Scope)
		}
	}
	found := make(map[identity]record, len(requests))
	return found, bulk.Select(db, query, args, func(rows *sql.Rows) error {
		var (
			id     identity
			row    record
			header []byte
		)
		err := rows.Scan(&id.scope, &id.key, &row.hash, &row.owner, &row.answer.Status, &row.answer.ContentType, &header, &row.answer.Body)
		if err == nil && header != nil {
			err = json.Unmarshal(header, &row.answer.Header)
		}
		found[id] = row
		return err
	})
}

const ownClaim = " WHERE idempotency_key = ? AND scope = ? AND owner_token = ?"

func (r records) complete(tx *gorm.DB, request Request, answer Answer) error {
	return execOnClaim(tx,
		"UPDATE "+table+" SET status = ?, http_status = ?, content_type = ?, response_headers = ?, response_body = ?"+ownClaim,
		statusCompleted, answer.Status, answer.ContentType, encodeHeader(answer.Header), answer.Body, request.Key, request.Scope, r.owner)
}

func (r records) release(tx *gorm.DB, request Request) error {
	return execOnClaim(tx, "DELETE FROM "+table+ownClaim, request.Key, request.Scope, r.owner)
}

func execOnClaim(tx *gorm.DB, statement string, args ...any) error {
	result, err := tx.Statement.ConnPool.ExecContext(tx.Statement.Context, statement, args...)
	if err != nil {
		return err
	}
	if count, err := result.RowsAffected(); err != nil || count == 1 {
		return err
	}
	return errors.New("the claim on the key is gone: the callback ended the transaction, or hid an error that did")
}

func encodeHeader(header map[string][]string) any {
	if len(header) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(header) // strings always encode
	return encoded
}
