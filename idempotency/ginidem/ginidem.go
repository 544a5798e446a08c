// Package ginidem makes a gin route safe to retry. It reads the Idempotency-Key header, runs
// the handler in a database transaction, and commits the handler's answer with its writes. A
// retry gets that answer again, marked Idempotent-Replayed: true.
//
// A key belongs to one method, path and user. A retry must repeat the query string and the
// body. If the Content-Type is JSON, spacing, escapes, the order of members and the spelling of
// numbers do not count; any other body must match byte for byte.
//
// A handler may run more than once and may touch only its transaction. Package idempotency
// says why, and what to do instead for slow or remote work.
package ginidem

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
)

const defaultMaxBytes = 1 << 20

// Without these, a replayed body could not be understood.
var alwaysReplayed = []string{"Content-Encoding", "Location"}

// Handler does a route's work in tx, and answers through c as any gin handler does. Nothing
// reaches the client until the transaction has ended.
//
// The work commits if the handler returns nil with a status below 400. Anything else rolls it
// back, stores nothing and leaves the key unspent:
//
//   - a status of 400 or more is sent as the handler wrote it;
//   - a returned [*Problem] is sent as problem details;
//   - any other error, returned or added with c.Error, is sent as a 500 that does not reveal
//     it, and is left in c.Errors for the application's log;
//   - a panic goes on to gin's recovery.
//
// Return every error that tx gives, so that a deadlock is retried.
type Handler func(c *gin.Context, tx *gorm.DB) error

// Options tune a [Guard]. The zero value is a good default.
type Options struct {
	// ReplayHeaders names the handler's headers to store and replay, besides Content-Type,
	// Content-Encoding and Location. Its other headers go out with the first answer only.
	ReplayHeaders []string
	// MaxRequestBytes limits the request's body: 1 MiB if zero. A larger one gets 413.
	MaxRequestBytes int64
	// MaxAnswerBytes limits the answer's body: 1 MiB if zero. A larger one rolls the work
	// back and gets 500, because an answer that is not stored cannot be replayed.
	MaxAnswerBytes int64
	// WriteProblem sends a problem in the application's own format. If nil, problems go out
	// as application/problem+json. Retry-After is already set where it applies.
	WriteProblem func(c *gin.Context, problem *Problem)
}

// Guard wraps handlers. One serves any number of routes, concurrently.
type Guard struct {
	store   *idempotency.Store
	user    func(*gin.Context) string
	options Options
}

// New returns a guard that keeps answers in store.
//
// The user function names the signed-in caller, so that nobody is replayed another's answer.
// A request for which it returns "" gets 401. Authenticate and authorise in middleware, ahead
// of the guard, because a replay does not run the handler. New panics if store or user is nil.
func New(store *idempotency.Store, user func(c *gin.Context) string, options Options) *Guard {
	if store == nil || user == nil {
		panic("ginidem: New needs a store, and a function that names the user")
	}
	options.ReplayHeaders = slices.Concat(alwaysReplayed, options.ReplayHeaders)
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, defaultMaxBytes)
	options.MaxAnswerBytes = cmp.Or(options.MaxAnswerBytes, defaultMaxBytes)
	if options.WriteProblem == nil {
		options.WriteProblem = writeProblem
	}
	return &Guard{store: store, user: user, options: options}
}

// Wrap returns a gin handler that commits handler's work at most once for each key.
func (g *Guard) Wrap(handler Handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		request, body, problem := g.readRequest(c)
		if problem != nil {
			g.refuse(c, problem)
			return
		}

		var last *recorder
		result, err := g.store.Do(c.Request.Context(), request, func(tx *gorm.DB) (idempotency.Answer, error) {
			last = newRecorder(c.Writer, g.options.MaxAnswerBytes)
			if err := run(handler, c, tx, body, last); err != nil {
				return idempotency.Answer{}, err
			}
			return last.answer(g.options.ReplayHeaders), nil
		})
		switch {
		case err != nil:
			g.fail(c, err)
		case result.Replayed:
			c.Header("Idempotent-Replayed", "true")
			send(c, result.Answer)
		default:
			if last != nil {
				maps.Copy(c.Writer.Header(), last.header)
			}
			send(c, result.Answer)
		}
	}
}

// run gives the handler a fresh body and writer, so that it cannot tell a second run from a first.
func run(handler Handler, c *gin.Context, tx *gorm.DB, body []byte, recorded *recorder) error {
	writer, earlierErrors := c.Writer, len(c.Errors)
	defer func() { c.Writer, c.Errors = writer, c.Errors[:earlierErrors] }()
	c.Writer, c.Request.Body = recorded, io.NopCloser(bytes.NewReader(body))

	err := handler(c, tx)
	if err == nil && len(c.Errors) > earlierErrors {
		err = c.Errors.Last().Err // among them, an answer that gin could not render
	}
	switch {
	case recorded.overflowed:
		return fmt.Errorf("ginidem: the answer is larger than MaxAnswerBytes, %d", recorded.limit)
	case recorded.status >= http.StatusBadRequest:
		return &ownRefusal{recorded: recorded, cause: err}
	}
	return err
}

// ownRefusal rolls back the work of a handler that wrote its own error answer.
type ownRefusal struct {
	recorded *recorder
	cause    error // may be nil
}

func (r *ownRefusal) Unwrap() error { return r.cause }

func (r *ownRefusal) Error() string {
	if r.cause != nil {
		return r.cause.Error()
	}
	return fmt.Sprintf("the handler answered %d", r.recorded.status)
}

func (g *Guard) fail(c *gin.Context, err error) {
	problem := problemFor(err)
	own, refused := errors.AsType[*ownRefusal](err)
	if problem == nil && refused {
		if own.cause != nil {
			_ = c.Error(own.cause)
		}
		maps.Copy(c.Writer.Header(), own.recorded.header)
		send(c, own.recorded.answer(nil))
		c.Abort()
		return
	}
	problem = cmp.Or(problem, internalProblem)
	if problem.Status >= http.StatusInternalServerError {
		_ = c.Error(err)
	}
	g.refuse(c, problem)
}

func (g *Guard) refuse(c *gin.Context, problem *Problem) {
	filled := *problem // the handler's may be shared between requests
	if filled.Status < http.StatusBadRequest {
		filled.Status = http.StatusInternalServerError // a refusal must never look like success
	}
	filled.Title = cmp.Or(filled.Title, http.StatusText(filled.Status))
	if filled.Code == codeInProgress || filled.Code == codeUnavailable {
		c.Header("Retry-After", "1")
	}
	g.options.WriteProblem(c, &filled)
	c.Abort()
}

func send(c *gin.Context, answer idempotency.Answer) {
	maps.Copy(c.Writer.Header(), answer.Header)
	c.Header("Content-Type", answer.ContentType)
	c.Status(answer.Status)
	_, _ = c.Writer.Write(answer.Body) // a client that has gone will retry
}
