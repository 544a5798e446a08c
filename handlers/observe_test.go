package handlers_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/logging"
	"github.com/orderonce/orderonce/internal/metrics"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/service"
)

func observeBatches(policy *service.Config, callers *handlers.Config) {
	callers.Metrics = metrics.New()
	policy.ObserveBatch = callers.Metrics.ObserveBatch
}

// scrape returns the service's own series, without their common prefix.
func (s *shop) scrape() map[string]float64 {
	series := map[string]float64{}
	for _, line := range regexp.MustCompile(`(?m)^orderonce_(.+) (\S+)$`).FindAllStringSubmatch(s.call(backOffice, "GET /metrics", "").is(200).body, -1) {
		series[line[1]], _ = strconv.ParseFloat(line[2], 64)
	}
	return series
}

// awaitSeries allows for a request being counted just after it is answered.
func (s *shop) awaitSeries(name string, value float64) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		found, exists := s.scrape()[name]
		assert.True(t, exists)
		assert.Equal(t, value, found)
	}, time.Minute, 10*time.Millisecond, name)
}

func TestMetricsCountOutcomesByCode(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		ann, key := customer("ann"), uuid.NewString()
		s.order(ann, key, basket("MUG", 1)).is(201)
		s.order(ann, key, basket("MUG", 1)).is(201)
		s.order(ann, key, basket("MUG", 1)).is(201)
		s.order(ann, uuid.NewString(), basket("MUG", 1)).refused(422, "possible_duplicate")
		s.order(ann, "", basket("MUG", 1)).refused(400, "key_missing")

		for outcome, count := range map[string]float64{"ok": 1, "replayed": 2, "possible_duplicate": 1, "key_missing": 1, "unavailable": 0} {
			s.awaitSeries(fmt.Sprintf(`requests_total{method="POST",outcome=%q,route="/orders"}`, outcome), count)
		}
		s.awaitSeries(`request_duration_seconds_count{method="POST",route="/orders"}`, 5)
		s.awaitSeries(`queue_depth{queue="orders"}`, 0)
		s.awaitSeries(`database_up`, 1)
		assert.Positive(t, s.scrape()[`batch_size_sum{queue="orders"}`])
		assert.Positive(t, s.scrape()[`pool_connections_limit{pool="main"}`])

		problems, err := promlint.New(strings.NewReader(s.call(backOffice, "GET /metrics", "").body)).Lint()
		require.NoError(t, err)
		assert.Empty(t, problems)
	}, observeBatches)
}

func TestCallersCannotAddSeries(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	for i := range 20 {
		s.call(nil, fmt.Sprintf("GET /odd%d", i), "")
		s.call(nil, fmt.Sprintf("ODD%d /orders", i), "")
		s.call(customer(fmt.Sprint("odd", i)), fmt.Sprintf("GET /products/odd%d", i), "")
	}
	s.awaitSeries(`request_duration_seconds_count{method="other",route="other"}`, 40)
	for name := range s.scrape() {
		assert.NotContains(t, strings.ToLower(name), "odd")
	}
}

func TestMetricsNeedAnAPIKey(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	s.call(nil, "GET /metrics", "").refused(401, "unauthorized")
	s.call(customer("ann"), "GET /metrics", "").refused(403, "forbidden")
}

func TestMetricsShowWhatTheSweeperOwes(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		for i := range 3 {
			s.order(customer("ann"), uuid.NewString(), basket("TEA", i+1)).is(201)
		}
		s.awaitSeries(`backlog_rows{work="sweep"}`, 0)
		s.pass(26 * time.Hour)
		s.awaitSeries(`backlog_rows{work="sweep"}`, 3)
		assert.InDelta(t, 2*3600, s.scrape()[`backlog_age_seconds{work="sweep"}`], 600)
		s.sweep()
		s.awaitSeries(`backlog_rows{work="sweep"}`, 0)
		s.awaitSeries(`backlog_age_seconds{work="sweep"}`, 0)
	})
}

func TestMetricsAnswerWithoutTheDatabase(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, engine testrig.Engine) {
		direct := *newShop(t, engine)
		proxy := testrig.NewProxy(t, testrig.HostOf(t, direct.location))
		direct.location = proxy.Route(direct.location)
		s := direct.another()

		for _, outage := range []struct{ begin, end func() }{{proxy.Down, proxy.Up}, {proxy.Hold, proxy.Release}} {
			outage.begin()
			s.awaitSeries("database_up", 0)
			assert.NotContains(t, s.scrape(), `backlog_rows{work="sweep"}`)
			outage.end()
			s.awaitSeries("database_up", 1)
		}
	})
}

func TestARequestKeepsItsOwnIDOnlyIfItIsHarmless(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	idFor := func(given string) string {
		return s.call(caller{"X-Request-Id", given}, "GET /healthz", "").header.Get("X-Request-Id")
	}
	for _, harmless := range []string{uuid.NewString(), "req_1.2", strings.Repeat("a", 64)} {
		assert.Equal(t, harmless, idFor(harmless))
	}
	for _, other := range []string{"", "a b", `a"b`, "a<b>c", "aéa", "a=b", strings.Repeat("a", 65)} {
		assert.Regexp(t, "^[0-9a-f]{16}$", idFor(other), other)
	}
	assert.NotEqual(t, idFor(""), idFor(""))
}

func TestTheLogHasRequestIDsAndNothingOfTheCallers(t *testing.T) {
	for level, lines := range map[slog.Level]int{slog.LevelInfo: 0, slog.LevelDebug: 2} {
		file, err := os.Create(filepath.Join(t.TempDir(), "log"))
		require.NoError(t, err)
		key := uuid.NewString()
		t.Run(level.String(), func(t *testing.T) { // its end waits for the last line
			s := newShop(t, testrig.SQLite, func(policy *service.Config, callers *handlers.Config) {
				policy.Log = logging.New(slog.NewJSONHandler(file, &slog.HandlerOptions{Level: level}))
				callers.Log = policy.Log
			})
			who := backendFor("private-customer").with("X-Request-Id", "trace-1")
			s.order(who, key, basket("MUG", 1, `"metadata":{"street":"private-street"}`)).is(201)
			s.call(who, "GET /orders/"+key+"?private-query", "").is(200)
		})
		require.NoError(t, file.Close())
		log, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		assert.Equal(t, lines, bytes.Count(log, []byte(`"request_id":"trace-1"`)))
		assert.NotRegexp(t, "private|"+key+"|"+testrig.APIKey, string(log))
	}
}
