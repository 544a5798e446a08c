package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/libtnb/sqlite"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
)

// An order of 2,000 lines with the longest names stays below this.
const maxEventBytes = 8 << 20

type event struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Data struct {
		OrderNo string `json:"order_no"`
		Status  string `json:"status"`
		Version int    `json:"version"`
	} `json:"data"`
}

type warehouse struct {
	db       *gorm.DB
	seen     *idempotency.Store
	verifier *standardwebhooks.Webhook
}

func openWarehouse(ctx context.Context, file, secret string) (*warehouse, error) {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, fmt.Errorf("ORDERONCE_WEBHOOK_SECRET: %w", err)
	}
	db, err := gorm.Open(sqlite.Open(file + "?_txlock=immediate&_busy_timeout=5000&_journal_mode=WAL&_synchronous=FULL"))
	if err != nil {
		return nil, err
	}
	if err := idempotency.Migrate(ctx, db); err != nil {
		return nil, err
	}
	// Staff can send an event again weeks later, so ids are remembered for good.
	seen := idempotency.New(db, idempotency.Options{Retention: idempotency.Forever})
	return &warehouse{db, seen, verifier}, db.Exec(`
		CREATE TABLE IF NOT EXISTS orders (order_no TEXT PRIMARY KEY, status TEXT NOT NULL, version INTEGER NOT NULL);
		CREATE TABLE IF NOT EXISTS picks (id INTEGER PRIMARY KEY, order_no TEXT NOT NULL)`).Error
}

// ServeHTTP answers 2xx only once the event's effect has committed. Anything else has it sent again.
func (w *warehouse) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(response, request.Body, maxEventBytes))
	if err != nil || w.verifier.Verify(body, request.Header) != nil {
		http.Error(response, "bad signature", http.StatusUnauthorized)
		return
	}
	var e event
	if err := json.Unmarshal(body, &e); err != nil {
		http.Error(response, "not an event", http.StatusBadRequest)
		return
	}
	// The id alone says what is a repeat. The body is no payload here, because erasure changes it.
	result, err := w.seen.Do(request.Context(), idempotency.Request{Scope: "orderonce events", Key: e.ID},
		func(tx *gorm.DB) (idempotency.Answer, error) { return idempotency.Answer{}, apply(tx, e) })
	if err != nil {
		log.Printf("%s failed: %v", e.ID, err)
		http.Error(response, "try again", http.StatusServiceUnavailable)
		return
	}
	log.Printf("%s %s (a repeat: %t)", e.ID, e.Type, result.Replayed)
	response.WriteHeader(http.StatusNoContent)
}

// apply commits with the event's id, or not at all.
func apply(tx *gorm.DB, e event) error {
	newer := tx.Exec(`INSERT INTO orders VALUES (?, ?, ?) ON CONFLICT DO UPDATE
		SET status = excluded.status, version = excluded.version WHERE excluded.version >= version`,
		e.Data.OrderNo, e.Data.Status, e.Data.Version)
	switch {
	case newer.Error != nil || newer.RowsAffected == 0: // a later event of this order came first
		return newer.Error
	case e.Type == "order.confirmed":
		return tx.Exec("INSERT INTO picks (order_no) VALUES (?)", e.Data.OrderNo).Error
	case e.Type == "order.cancelled":
		return tx.Exec("DELETE FROM picks WHERE order_no = ?", e.Data.OrderNo).Error
	}
	return nil
}
