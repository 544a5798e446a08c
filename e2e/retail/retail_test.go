// Package retail_test replays a real shop's orders: Chen, D. (2015), Online Retail, UCI Machine
// Learning Repository, CC BY 4.0. The files are not part of the project.
package retail_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"io"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

type invoice struct {
	customer string
	lines    []map[string]any
	total    int64
}

func readInvoices(t *testing.T) map[string]*invoice {
	files, _ := filepath.Glob("../../../shared/data/retail/*.csv")
	if len(files) == 0 {
		t.Skip("the retail data is not in ../shared/data/retail")
	}
	invoices := map[string]*invoice{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		require.NoError(t, err)
		for _, row := range rows[1:] {
			number, sku, name, customer := row[0], row[1], row[2], row[6]
			quantity, err := strconv.ParseInt(row[3], 10, 64)
			require.NoError(t, err)
			if quantity < 0 { // a return
				continue
			}
			pence, ok := new(big.Rat).SetString(row[5] + "e2")
			require.True(t, ok && pence.IsInt(), row[5])
			key := uuid.NewSHA1(uuid.NameSpaceOID, []byte(number)).String()
			sale := cmp.Or(invoices[key], &invoice{customer: cmp.Or(customer, "walk-in "+number)})
			sale.lines = append(sale.lines, map[string]any{"sku": sku, "name": cmp.Or(name, sku), "quantity": quantity, "unit_price": pence.Num()})
			sale.total += quantity * pence.Num().Int64()
			invoices[key] = sale
		}
	}
	return invoices
}

func post(t *testing.T, url, key string, sale *invoice) string {
	// Five days pass in seconds here, so a customer's weekly order would fall in the window.
	body, _ := json.Marshal(map[string]any{"currency": "GBP", "items": sale.lines, "allow_duplicate": true})
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/orders", bytes.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + testrig.APIKey}, "X-Customer-Id": {sale.customer}, "Idempotency-Key": {key}}
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(t, err) {
		return ""
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	assert.Equal(t, http.StatusCreated, response.StatusCode, string(answer))
	return string(answer)
}

func TestEachInvoiceSentThreeTimesIsOneOrder(t *testing.T) {
	invoices := readInvoices(t)
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		database := engine.NewDatabase(t)
		instance := testrig.Serve(t, database)
		var buyers errgroup.Group
		buyers.SetLimit(16)
		for key, sale := range invoices {
			buyers.Go(func() error {
				var answers [3]string
				var copies sync.WaitGroup
				for i := range answers {
					copies.Go(func() { answers[i] = post(t, instance.URL, key, sale) })
				}
				copies.Wait()
				assert.Equal(t, [3]string{answers[0], answers[0], answers[0]}, answers)
				return nil
			})
		}
		require.NoError(t, buyers.Wait())

		rows, err := testrig.OpenSQL(t, database).Query("SELECT order_no, total, (SELECT COUNT(*) FROM order_items i WHERE i.order_no = o.order_no) FROM orders o")
		require.NoError(t, err)
		defer rows.Close()
		stored := 0
		for ; rows.Next(); stored++ {
			var key string
			var total, lines int64
			require.NoError(t, rows.Scan(&key, &total, &lines))
			require.Equal(t, invoices[key].total, total)
			require.Len(t, invoices[key].lines, int(lines))
		}
		require.NoError(t, rows.Err())
		require.Len(t, invoices, stored)
	})
}
