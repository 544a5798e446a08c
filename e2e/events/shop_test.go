// Package events_test follows events, backups and moves through the built binary.
package events_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const (
	patience = 2 * time.Minute
	glance   = 20 * time.Millisecond

	basket = `{"items":[{"sku":"MUG","quantity":1}],"allow_duplicate":true,"metadata":{"note":"Grüße 🎁 \\ '","big":12345678901234567890}}`
)

// eachServer runs a test on an empty database of each engine that has a server.
func eachServer(t *testing.T, test func(t *testing.T, database string)) {
	t.Parallel()
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		if engine != testrig.SQLite {
			test(t, engine.NewDatabase(t))
		}
	})
}

// shop calls an instance as a back end. Its methods are safe to use from any goroutine.
type shop struct {
	t *testing.T
	*testrig.Instance
}

func serve(t *testing.T, database string, flags ...string) shop {
	return shop{t, testrig.Serve(t, database, append([]string{"--wait", "20s"}, flags...)...)}
}

func (s shop) stocked() shop {
	s.must(201, "PUT /admin/api/products/MUG", "", `{"name":"Mug ☕","price":1800,"stock":1000000}`)
	return s
}

// must sends a request such as "GET /orders", checks its status, and returns the body.
func (s shop) must(status int, route, key, body string) string {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if !assert.NoError(s.t, err) {
		return ""
	}
	request.Header = http.Header{"Authorization": {"Bearer " + testrig.APIKey}, "X-Customer-Id": {"Zoë"}, "Idempotency-Key": {key}}
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(s.t, err) {
		return ""
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	assert.NoError(s.t, err)
	assert.Equal(s.t, status, response.StatusCode, "%s: %s", route, answer)
	return string(answer)
}

// trade places orders, confirms some and cancels some, and returns the ids of the events that are due.
func (s shop) trade(orders int) (ids []string) {
	for i := range orders {
		key := uuid.NewString()
		s.must(201, "POST /orders", key, basket)
		ids = append(ids, "evt_"+key+"_1")
		for n, move := range [][]string{nil, {"confirm"}, {"cancel"}, {"confirm", "cancel"}}[i%4] {
			s.must(200, "POST /admin/api/orders/"+key+"/"+move, "", "")
			ids = append(ids, fmt.Sprintf("evt_%s_%d", key, n+2))
		}
	}
	return ids
}

// tradeAtOnce has four traders work on each shop.
func tradeAtOnce(orders int, shops ...shop) (ids []string) {
	var traders sync.WaitGroup
	var mu sync.Mutex
	for i := range 4 * len(shops) {
		traders.Go(func() {
			own := shops[i%len(shops)].trade(orders)
			mu.Lock()
			defer mu.Unlock()
			ids = append(ids, own...)
		})
	}
	traders.Wait()
	return ids
}

// page reads one page of the feed.
func (s shop) page(cursor string, limit int) (ids []string, next string) {
	var page struct {
		Data []struct{ ID string }
		Next string `json:"next_cursor"`
	}
	assert.NoError(s.t, json.Unmarshal([]byte(s.must(200, fmt.Sprintf("GET /admin/api/events?limit=%d&cursor=%s", limit, cursor), "", "")), &page))
	for _, event := range page.Data {
		ids = append(ids, event.ID)
	}
	return ids, page.Next
}

func succeeds(t *testing.T, args ...string) {
	t.Helper()
	output, err := testrig.Run(t, args...)
	require.NoError(t, err, output)
}

func fails(t *testing.T, saying string, args ...string) {
	t.Helper()
	output, err := testrig.Run(t, args...)
	require.Error(t, err, output)
	require.Contains(t, output, saying)
}
