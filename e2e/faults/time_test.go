//go:build linux

package faults

import (
	"flag"
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

var keysFlag = flag.Int("keys", 30_000, "the number of keys in the test of memory")

func TestZonesDiffer(t *testing.T) {
	t.Parallel() // it waits for a token to expire
	const ttl = 3 * time.Second
	if _, err := time.LoadLocation("Pacific/Honolulu"); err != nil {
		testrig.Missing(t, "the time zone database")
	}
	database := testrig.MariaDB.StartServer(t, "--default-time-zone=+04:00").NewDatabase(t)
	instance := testrig.NewInstance(t, database, "--token-ttl", ttl.String(), "--retention", ttl.String(), "--sweep-interval", "1s")
	instance.Env = append(instance.Env, "TZ=Pacific/Honolulu")
	instance.Start()
	PutProduct(t, instance.URL, "tea", teaStock)
	db := testrig.OpenSQL(t, database)

	start := time.Now().Truncate(time.Microsecond)
	token := Get("ada", "/order-tokens").Expect(t, instance.URL, http.StatusOK).Token
	order := newOrder().Expect(t, instance.URL, http.StatusCreated).Order
	assert.WithinRange(t, order.CreatedAt, start, time.Now())

	// A mistake about zones would make each of these hours early or hours late.
	for what, gone := range map[string]func() bool{
		"the token": func() bool {
			return Get("ada", "/order-tokens/"+token).Send(t.Context(), instance.URL).State == "expired"
		},
		"its row":    func() bool { return Count(t, db, "SELECT COUNT(*) FROM order_tokens WHERE state = 'expired'") == 1 },
		"the answer": func() bool { return Count(t, db, "SELECT COUNT(*) FROM api_idempotency") == 0 },
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			require.Eventually(t, gone, Patience, 50*time.Millisecond)
			assert.GreaterOrEqual(t, time.Since(start), ttl)
		})
	}
}

func TestSweepOfABacklogDoesNotBlockOrders(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s := newShop(t, e, "--sweep-interval", "1s")
		bases := []string{s.wired.URL, s.another("--sweep-interval", "1s").URL}

		// Hashed keys spread the backlog through the indexes that new orders write to.
		const numbers = `(WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
			SELECT MD5(a.i * 1000 + b.i) AS hash FROM n a, n b) numbers`
		backlog, err := s.db.Begin()
		require.NoError(t, err)
		for _, insert := range []string{
			`api_idempotency (scope, idempotency_key, request_hash, owner_token, status, http_status, content_type, created_at, expires_at)
			 SELECT 'old', hash, hash, '', 'completed', 201, '', '2020-01-01', '2020-01-02'`,
			`order_tokens (token, customer_id, source, state, created_at, expires_at, claim_id)
			 SELECT LEFT(hash, 21), hash, 'issued', 'issued', '2020-01-01', '2020-01-02', 0`,
			`window_marks (mark, expires_at, claim_id) SELECT CONV(LEFT(hash, 15), 16, 10), '2020-01-02', 0`,
		} {
			_, err := backlog.Exec("INSERT INTO " + insert + " FROM " + numbers)
			require.NoError(t, err)
		}
		require.NoError(t, backlog.Commit())

		const left = `SELECT EXISTS (SELECT 1 FROM api_idempotency WHERE expires_at < '2021-01-01')
			OR EXISTS (SELECT 1 FROM order_tokens WHERE source = 'issued') OR EXISTS (SELECT 1 FROM window_marks WHERE expires_at < '2021-01-01')`
		placed := 0
		for start := time.Now(); Count(t, s.db, left) > 0; placed += 32 {
			require.Less(t, time.Since(start), Patience, "the sweep never caught up")
			answers := Together(32, func(i int) Answer { return newOrder().Send(t.Context(), bases[i%2]) })
			require.Equal(t, map[string]int{"201": 32}, Tally(answers))
		}
		require.Positive(t, placed)
		s.requireOrders(placed)
	})
}

func TestMemoryDoesNotGrowWithKeys(t *testing.T) {
	// Less than the keys' own text, in the short form.
	const toleranceBytes = 1 << 20
	instance := testrig.NewInstance(t, testrig.MariaDB.NewDatabase(t))
	instance.Start()
	PutProduct(t, instance.URL, "tea", teaStock)
	spend := func(keys int) {
		var sent atomic.Int64
		Together(64, func(int) (answer Answer) {
			for sent.Add(1) <= int64(keys) && !t.Failed() {
				answer = newOrder().Settle(t.Context(), instance.URL)
				assert.Equal(t, http.StatusCreated, answer.Status, answer)
			}
			return answer
		})
		httpClient.CloseIdleConnections()
	}

	spend(2000) // caches and pools reach their size
	before := liveHeap(t, instance.URL)
	spend(*keysFlag)
	var after int
	require.Eventually(t, func() bool {
		after = liveHeap(t, instance.URL)
		return after < before+toleranceBytes
	}, Patience, time.Second)
	t.Logf("live heap: %d bytes before, %d after %d keys", before, after, *keysFlag)
}

// liveHeap reads /metrics until the garbage of doing so has caused three collections, which also
// empty every sync.Pool, and returns what the last of them found alive.
func liveHeap(t *testing.T, base string) int {
	read := func(name string) float64 {
		page := Get("", "/metrics").Expect(t, base, http.StatusOK).Body
		match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)
		require.NotNil(t, match, name)
		value, err := strconv.ParseFloat(string(match[1]), 64)
		require.NoError(t, err)
		return value
	}
	const collections = "go_gc_duration_seconds_count"
	for start, goal := time.Now(), read(collections)+3; read(collections) < goal; {
		require.Less(t, time.Since(start), Patience, "the collector never ran")
	}
	return int(read("go_memstats_next_gc_bytes") / (1 + read("go_gc_gogc_percent")/100))
}
