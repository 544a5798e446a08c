package handlers

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/metrics"
)

// BenchmarkObserve is what the request ID and the metrics add to each request.
func BenchmarkObserve(b *testing.B) {
	gin.SetMode(gin.ReleaseMode)
	s := &Server{Engine: gin.New(), config: Config{Log: slog.Default(), Metrics: metrics.New()}}
	s.POST("/orders", s.observe())
	request, recorder := httptest.NewRequest(http.MethodPost, "/orders", nil), httptest.NewRecorder()
	b.ReportAllocs()
	for b.Loop() {
		s.ServeHTTP(recorder, request)
	}
}
