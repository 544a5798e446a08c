package ginidem

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/idempotency"
)

const (
	codeInProgress  = "in_progress"
	codeUnavailable = "unavailable"
	codeTooLarge    = "too_large"
)

// Problem is an error answer, as problem details (RFC 9457). A [Handler] may return its own.
// The guard's are:
//
//	400 key_missing      no Idempotency-Key header
//	400 key_invalid      not 1 to 255 printable characters, or two headers that differ
//	400 invalid_request  the body could not be read
//	401 unauthorized     the request has no user
//	409 in_progress      an earlier copy outlasted the wait; send the request again
//	413 too_large        the body is past MaxRequestBytes
//	414 too_large        method, path and user are together past 1,024 bytes
//	422 key_reused       the key was used with another body or query string
//	500 internal         the handler failed, and was rolled back
//	503 unavailable      the database failed, and the outcome is unknown; send the request again
type Problem struct {
	// Status is the HTTP status, 400 or more.
	Status int `json:"status"`
	// Code is a stable name for programs to test.
	Code string `json:"code"`
	// Title is the status's standard text, if left empty.
	Title string `json:"title"`
	// Detail explains this case to a person.
	Detail string `json:"detail,omitempty"`
}

// Error returns the code and the detail.
func (p *Problem) Error() string { return p.Code + ": " + p.Detail }

var internalProblem = &Problem{Status: http.StatusInternalServerError, Code: "internal", Detail: "the request failed, and nothing was changed"}

// The store's errors. Only their own text is sent, never the database's that they wrap.
var storeProblems = []struct {
	err    error
	status int
	code   string
}{
	{idempotency.ErrUnavailable, http.StatusServiceUnavailable, codeUnavailable},
	{idempotency.ErrInProgress, http.StatusConflict, codeInProgress},
	{idempotency.ErrKeyReused, http.StatusUnprocessableEntity, "key_reused"},
	{idempotency.ErrInvalidScope, http.StatusRequestURITooLong, codeTooLarge},
}

// problemFor returns nil for an error that is neither the store's nor a Problem.
func problemFor(err error) *Problem {
	for _, known := range storeProblems {
		if errors.Is(err, known.err) {
			return &Problem{Status: known.status, Code: known.code, Detail: known.err.Error()}
		}
	}
	problem, _ := errors.AsType[*Problem](err)
	return problem
}

func writeProblem(c *gin.Context, problem *Problem) {
	c.Header("Content-Type", "application/problem+json")
	c.JSON(problem.Status, problem)
}
