package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/groupcommit"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// 409, 429 and 503 mean "send the same request again", and common clients do so unasked.
// No other refusal may use them.
var statuses = map[models.Code]int{
	models.InvalidRequest:    http.StatusBadRequest,
	models.KeyMissing:        http.StatusBadRequest,
	models.KeyInvalid:        http.StatusBadRequest,
	models.CustomerMissing:   http.StatusBadRequest,
	models.Unauthorized:      http.StatusUnauthorized,
	models.Forbidden:         http.StatusForbidden,
	models.NotFound:          http.StatusNotFound,
	models.MethodNotAllowed:  http.StatusMethodNotAllowed,
	models.InProgress:        http.StatusConflict,
	models.CursorExpired:     http.StatusGone,
	models.TooLarge:          http.StatusRequestEntityTooLarge,
	models.KeyReused:         http.StatusUnprocessableEntity,
	models.KeyTaken:          http.StatusUnprocessableEntity,
	models.TokenUnknown:      http.StatusUnprocessableEntity,
	models.TokenExpired:      http.StatusUnprocessableEntity,
	models.KeyVoided:         http.StatusUnprocessableEntity,
	models.UnknownProduct:    http.StatusUnprocessableEntity,
	models.OutOfStock:        http.StatusUnprocessableEntity,
	models.PriceChanged:      http.StatusUnprocessableEntity,
	models.PossibleDuplicate: http.StatusUnprocessableEntity,
	models.InvalidTransition: http.StatusUnprocessableEntity,
	models.RateLimited:       http.StatusTooManyRequests,
	models.Internal:          http.StatusInternalServerError,
	models.Unavailable:       http.StatusServiceUnavailable,
}

var (
	errNoSuchRoute = models.Refuse(models.NotFound, "There is nothing at this address.")
	errInProgress  = models.Refuse(models.InProgress, "An earlier request is still in progress. Send the same request again, with the same key.")
	errOverloaded  = models.Refuse(models.Unavailable, "The service is overloaded. Send the same request again, with the same key.")
	errUnavailable = models.Refuse(models.Unavailable, "The database did not answer, so the outcome is not known. Send the same request again, with the same key.")
	errInternal    = models.Refuse(models.Internal, "The service failed. Send the same request again, with the same key.")
)

// problem is a refusal in the form of RFC 9457.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	*models.Error
}

// refusalFor returns what the caller may be told of an error, and logs what they may not.
func (s *Server) refusalFor(c *gin.Context, err error) *models.Error {
	if refusal, ok := errors.AsType[*models.Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, idempotency.ErrInProgress):
		return errInProgress
	case errors.Is(err, groupcommit.ErrOverloaded):
		return errOverloaded
	}
	if !errors.Is(err, context.Canceled) {
		s.config.Log.ErrorContext(c.Request.Context(), "request failed", "route", c.FullPath(), "error", txn.Redact(err))
	}
	return errUnavailable
}

func (s *Server) refuse(c *gin.Context, err error) {
	refusal := s.refusalFor(c, err)
	if refusal == errOverloaded {
		s.delayOverloaded(c.Request.Context())
	}
	c.Set(refusalCodeKey{}, string(refusal.Code))
	status := statuses[refusal.Code]
	switch status {
	case http.StatusConflict, http.StatusServiceUnavailable:
		c.Header("Retry-After", "1")
	case http.StatusUnauthorized:
		c.Header("WWW-Authenticate", "Bearer")
	}
	if err := writeJSON(c, status, "application/problem+json", problem{"about:blank", http.StatusText(status), status, refusal}); err != nil {
		c.Status(status)
	}
}

func (s *Server) recoverPanics(c *gin.Context) {
	defer func() {
		switch cause := recover(); cause {
		case nil:
		case http.ErrAbortHandler: // how a streamed answer is broken off
			panic(cause)
		default:
			s.config.Log.ErrorContext(c.Request.Context(), "panic", "route", c.FullPath(), "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			s.refuse(c, errInternal)
			c.Abort()
		}
	}()
	c.Next()
}
