// Package handlers is OrderOnce's HTTP: routes, callers, answers and pages.
package handlers

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/metrics"
	"github.com/orderonce/orderonce/internal/ratelimit"
	"github.com/orderonce/orderonce/service"
)

// Config says who may call. The flags of the same names describe each setting.
type Config struct {
	APIKeys           []string
	AdminPassword     string
	JWTs              *auth.JWTs // nil if customers cannot sign in
	Guests            bool
	BackendOnlyOrders bool
	CORSOrigins       []string
	TrustedProxies    []string
	RateLimit         int
	Demo              bool
	// Log defaults to slog's own.
	Log *slog.Logger
	// Metrics defaults to a set of the server's own.
	Metrics *metrics.Metrics
}

// Server answers HTTP requests.
type Server struct {
	*gin.Engine
	service *service.Service
	config  Config

	apiKeys     auth.Secrets
	limiter     *ratelimit.Limiter
	crossOrigin *http.CrossOriginProtection
	delayed     atomic.Int64 // refusals for overload that are being held back
}

// New returns the handler of every route.
func New(orders *service.Service, config Config) (*Server, error) {
	gin.SetMode(gin.ReleaseMode)
	config.Log = cmp.Or(config.Log, slog.Default())
	if config.Metrics == nil {
		config.Metrics = metrics.New()
	}
	s := &Server{
		Engine:      gin.New(),
		service:     orders,
		config:      config,
		apiKeys:     auth.NewSecrets(config.APIKeys...),
		limiter:     ratelimit.New(config.RateLimit),
		crossOrigin: http.NewCrossOriginProtection(),
	}
	s.HandleMethodNotAllowed = true
	s.RemoteIPHeaders = []string{"X-Forwarded-For"}
	if err := s.SetTrustedProxies(config.TrustedProxies); err != nil {
		return nil, fmt.Errorf("a trusted proxy must be an IP address or a range such as 10.0.0.0/8: %w", err)
	}
	for _, origin := range config.CORSOrigins {
		if err := s.crossOrigin.AddTrustedOrigin(origin); err != nil || !isOrigin(origin) {
			return nil, fmt.Errorf("the CORS origin %q must look like https://shop.example: in lower case, with no path and no wildcard", origin)
		}
	}
	s.routes()
	return s, nil
}
