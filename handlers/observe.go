package handlers

import (
	"encoding/binary"
	"encoding/hex"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/logging"
	"github.com/orderonce/orderonce/internal/metrics"
	"github.com/orderonce/orderonce/models"
)

const (
	requestIDHeader    = "X-Request-Id"
	maxRequestIDLength = 64
	requestIDAlphabet  = models.TokenAlphabet + "-_."
)

// The outcomes of a request, besides the codes of refusals.
const (
	outcomeOK        = "ok"
	outcomeReplayed  = "replayed"
	outcomeAbandoned = "abandoned" // the caller hung up, which is no fault of the service
)

// refusalCodeKey is where refuse leaves its code for observe.
type refusalCodeKey struct{}

// observe gives each request an ID, and counts it once it is answered.
func (s *Server) observe() gin.HandlerFunc {
	s.config.Metrics.Watch(s.service.Stats)
	for _, outcome := range []string{outcomeOK, outcomeReplayed, string(models.Unavailable), string(models.Internal)} {
		s.config.Metrics.Expect(metrics.Request{Method: http.MethodPost, Route: "/orders", Outcome: outcome})
	}
	return func(c *gin.Context) {
		start, id := time.Now(), requestID(c.Request)
		c.Writer.Header()[requestIDHeader] = []string{id}
		ctx := logging.WithRequestID(c.Request.Context(), id)
		c.Request = c.Request.WithContext(ctx)

		c.Next()

		request, took := labelsOf(c), time.Since(start)
		if request.Outcome == string(models.Unavailable) && ctx.Err() != nil {
			request.Outcome = outcomeAbandoned
		}
		s.config.Metrics.ObserveRequest(request, took)
		if s.config.Log.Enabled(ctx, slog.LevelDebug) {
			s.config.Log.DebugContext(ctx, "request", "method", request.Method, "route", request.Route,
				"status", c.Writer.Status(), "outcome", request.Outcome, "duration_us", took.Microseconds())
		}
	}
}

// requestID keeps the ID that a proxy or the caller gave, if it is safe in any log or header.
func requestID(request *http.Request) string {
	if given := request.Header[requestIDHeader]; given != nil {
		if id := given[0]; id != "" && len(id) <= maxRequestIDLength && strings.Trim(id, requestIDAlphabet) == "" {
			return id
		}
	}
	var id [8]byte
	binary.BigEndian.PutUint64(id[:], rand.Uint64())
	return hex.EncodeToString(id[:])
}

func labelsOf(c *gin.Context) metrics.Request {
	request := metrics.Request{Method: c.Request.Method, Route: c.FullPath(), Outcome: outcomeOK}
	if request.Route == "" { // the caller may have made up the method too
		request.Method, request.Route = "other", "other"
	}
	if status := c.Writer.Status(); status >= http.StatusBadRequest {
		if request.Outcome = c.GetString(refusalCodeKey{}); request.Outcome == "" {
			request.Outcome = strconv.Itoa(status)
		}
	} else if c.Writer.Header()[replayedHeader] != nil {
		request.Outcome = outcomeReplayed
	}
	return request
}

// scrape checks its own caller, because as turns everyone away while the database is down.
func (s *Server) scrape(c *gin.Context) {
	forbidCaching(c)
	caller, err := s.identify(c, backOffice)
	if err == nil && caller.Kind != models.Backend {
		err = s.admitShopper(c, caller, backOffice)
	}
	if err != nil {
		s.refuse(c, err)
		return
	}
	s.config.Metrics.ServeHTTP(c.Writer, c.Request)
}
