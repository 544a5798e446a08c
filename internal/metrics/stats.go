package metrics

import (
	"context"
	"database/sql"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Stats is what the service reports at each scrape.
type Stats struct {
	DatabaseUp     bool
	Retries        int64
	RedisFallbacks int64
	QueueDepths    map[string]int
	Pools          map[string]sql.DBStats
	// Backlogs leaves out any that could not be read, since zero would be false comfort.
	Backlogs map[string]Backlog
}

// Backlog is background work that is due and not done.
type Backlog struct {
	Rows int64
	// Age is how long the oldest row has been due.
	Age time.Duration
}

// statsTimeout lets a scrape finish while the database is frozen.
const statsTimeout = 2 * time.Second

var (
	databaseUp     = describe("database_up", "1 if the database answered this scrape.")
	retries        = describe("transaction_retries_total", "Transactions repeated after a deadlock, a stale read or a broken connection.")
	redisFallbacks = describe("redis_fallbacks_total", "Batches whose duplicates the database decided because Redis could not be trusted.")
	queueDepth     = describe("queue_depth", "Requests waiting for a batch.", "queue")
	backlogRows    = describe("backlog_rows", "Rows that background work is due to handle. Counting stops at 10,000.", "work")
	backlogAge     = describe("backlog_age_seconds", "How long the oldest of those rows has been due.", "work")
	poolInUse      = describe("pool_connections_in_use", "Database connections at work.", "pool")
	poolOpen       = describe("pool_connections_open", "Database connections, idle ones included.", "pool")
	poolLimit      = describe("pool_connections_limit", "The most connections that the pool opens.", "pool")
	poolWait       = describe("pool_wait_seconds_total", "Time spent waiting for a free connection.", "pool")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("orderonce_"+name, help, labels, nil)
}

// Watch has each scrape report what read returns.
func (m *Metrics) Watch(read func(context.Context) Stats) { m.registry.MustRegister(collector(read)) }

type collector func(context.Context) Stats

// Describe declares nothing, because which series exist depends on what can be read.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (read collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	counter := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), statsTimeout)
	defer cancel()
	stats := read(ctx)

	up := 0.0
	if stats.DatabaseUp {
		up = 1
	}
	gauge(databaseUp, up)
	counter(retries, float64(stats.Retries))
	counter(redisFallbacks, float64(stats.RedisFallbacks))
	for queue, depth := range stats.QueueDepths {
		gauge(queueDepth, float64(depth), queue)
	}
	for work, backlog := range stats.Backlogs {
		gauge(backlogRows, float64(backlog.Rows), work)
		gauge(backlogAge, backlog.Age.Seconds(), work)
	}
	for name, pool := range stats.Pools {
		gauge(poolInUse, float64(pool.InUse), name)
		gauge(poolOpen, float64(pool.OpenConnections), name)
		gauge(poolLimit, float64(pool.MaxOpenConnections), name)
		counter(poolWait, pool.WaitDuration.Seconds(), name)
	}
}
