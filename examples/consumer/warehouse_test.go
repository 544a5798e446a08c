package main

import (
	"encoding/json/v2"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/webhook"
	"github.com/orderonce/orderonce/models"
)

func TestWarehousePicksEachConfirmedOrderOnce(t *testing.T) {
	secret := "whsec_" + strings.Repeat("A", 32)
	w, err := openWarehouse(t.Context(), filepath.Join(t.TempDir(), "warehouse.db"), secret)
	require.NoError(t, err)
	pool, err := w.db.DB()
	require.NoError(t, err)
	defer pool.Close()
	server := httptest.NewServer(w)
	defer server.Close()

	send := func(secret, orderNo string, status models.Status, version int64, metadata models.JSONText) error {
		receiver, err := webhook.New(server.URL, secret)
		if err != nil {
			return err
		}
		defer receiver.Close()
		event := models.Event{OrderNo: orderNo, Status: status, Version: version}
		body, err := json.Marshal(event.Message(models.Order{OrderNo: orderNo, Adjustments: "[]", Metadata: metadata}))
		if err != nil {
			return err
		}
		return receiver.Send(t.Context(), event.ID(), body)
	}

	var copies sync.WaitGroup
	for i := range 8 {
		copies.Go(func() {
			assert.NoError(t, send(secret, "repeated", models.Confirmed, 2, models.JSONText(fmt.Sprintf(`{"copy":%d}`, i))))
		})
	}
	copies.Wait()
	require.NoError(t, send(secret, "overtaken", models.Cancelled, 3, "{}"))
	require.NoError(t, send(secret, "overtaken", models.Confirmed, 2, "{}"))
	require.NoError(t, send(secret, "withdrawn", models.Confirmed, 2, "{}"))
	require.NoError(t, send(secret, "withdrawn", models.Cancelled, 3, "{}"))
	require.ErrorContains(t, send("whsec_"+strings.Repeat("B", 32), "forged", models.Confirmed, 2, "{}"), "401")

	var picks []string
	require.NoError(t, w.db.Raw("SELECT order_no FROM picks").Scan(&picks).Error)
	assert.Equal(t, []string{"repeated"}, picks)
}
