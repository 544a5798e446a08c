// Package metrics names every Prometheus metric of the service. No label takes its value
// from a caller, so the number of series has a bound.
package metrics

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics is the metrics of one instance. It answers a scrape as an http.Handler.
type Metrics struct {
	http.Handler
	registry *prometheus.Registry

	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	batches   *prometheus.HistogramVec

	// series spares each request the checking and hashing of its labels.
	mu     sync.RWMutex
	series map[Request]requestSeries
}

// Request is the labels of a request. Route is a pattern, never a path.
type Request struct{ Method, Route, Outcome string }

type requestSeries struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

// New returns metrics that are all zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewBuildInfoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	factory := promauto.With(registry)
	return &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		registry: registry,
		series:   map[Request]requestSeries{},
		requests: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "orderonce_requests_total",
			Help: "Requests answered. The outcome is ok, replayed, abandoned, a refusal's code, or a page's error status.",
		}, []string{"method", "route", "outcome"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "orderonce_request_duration_seconds",
			Help:    "Time from a request's headers to its answer.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"method", "route"}),
		batches: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "orderonce_batch_size",
			Help:    "Requests that shared one transaction or query.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 9),
		}, []string{"queue"}),
	}
}

// Expect starts a request's series at zero. Prometheus sees no increase in a series' first sample.
func (m *Metrics) Expect(request Request) { m.seriesOf(request) }

// ObserveRequest counts a request that has been answered.
func (m *Metrics) ObserveRequest(request Request, took time.Duration) {
	series := m.seriesOf(request)
	series.count.Inc()
	series.duration.Observe(took.Seconds())
}

// ObserveBatch counts a transaction of a queue.
func (m *Metrics) ObserveBatch(queue string, size int) {
	m.batches.WithLabelValues(queue).Observe(float64(size))
}

func (m *Metrics) seriesOf(request Request) requestSeries {
	m.mu.RLock()
	series, known := m.series[request]
	m.mu.RUnlock()
	if known {
		return series
	}
	series = requestSeries{
		m.requests.WithLabelValues(request.Method, request.Route, request.Outcome),
		m.durations.WithLabelValues(request.Method, request.Route),
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.series[request] = series
	return series
}
