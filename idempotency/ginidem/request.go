package ginidem

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/canonjson"
	"github.com/orderonce/orderonce/internal/keyheader"
)

// JSON that nests deeper is compared as bytes.
const maxJSONDepth = 64

func (g *Guard) readRequest(c *gin.Context) (request idempotency.Request, body []byte, _ *Problem) {
	user := g.user(c)
	if user == "" {
		return request, nil, &Problem{Status: http.StatusUnauthorized, Code: "unauthorized", Detail: "the request has no signed-in user"}
	}
	key, err := keyheader.Parse(c.Request.Header)
	if err != nil {
		code := "key_invalid"
		if errors.Is(err, keyheader.ErrMissing) {
			code = "key_missing"
		}
		return request, nil, &Problem{Status: http.StatusBadRequest, Code: code, Detail: err.Error()}
	}
	body, problem := readBody(c, g.options.MaxRequestBytes)
	if problem != nil {
		return request, nil, problem
	}
	return idempotency.Request{Scope: scope(c.Request, user), Key: key, Payload: payload(c, body)}, body, nil
}

func readBody(c *gin.Context, limit int64) ([]byte, *Problem) {
	// Middleware that bound the body with ShouldBindBodyWith has drained it, and left it here.
	// Hashing the drained body would make every request look like a retry.
	cached, _ := c.Get(gin.BodyBytesKey)
	body, drained := cached.([]byte)
	var err error
	if !drained && c.Request.Body != nil && c.Request.ContentLength <= limit {
		body, err = io.ReadAll(io.LimitReader(c.Request.Body, limit+1))
	}
	switch {
	case c.Request.ContentLength > limit, int64(len(body)) > limit:
		return nil, &Problem{Status: http.StatusRequestEntityTooLarge, Code: codeTooLarge, Detail: fmt.Sprintf("the body is larger than %d bytes", limit)}
	case err != nil:
		return nil, &Problem{Status: http.StatusBadRequest, Code: "invalid_request", Detail: "the body could not be read: " + err.Error()}
	case len(body) == 0 && c.Request.ContentLength > 0:
		_ = c.Error(errors.New("ginidem: earlier middleware consumed the request's body, and must put it back"))
		return nil, internalProblem
	}
	return body, nil
}

// scope escapes the path afresh: then it has one spelling, and no space to confuse it with the user.
func scope(request *http.Request, user string) string {
	path := url.URL{Path: request.URL.Path}
	return request.Method + " " + path.EscapedPath() + " " + user
}

// payload is the query string, a line feed, and the body. Stored hashes depend on this form.
func payload(c *gin.Context, body []byte) []byte {
	query := c.Request.URL.RawQuery
	if values, err := url.ParseQuery(query); err == nil {
		query = values.Encode() // sorted by name
	}
	head := append(append(make([]byte, 0, len(query)+1+len(body)), query...), '\n')

	if mediaType := strings.ToLower(c.ContentType()); mediaType == gin.MIMEJSON || strings.HasSuffix(mediaType, "+json") {
		if canonical, err := canonjson.Append(head, body, maxJSONDepth); err == nil {
			return canonical
		}
	}
	return append(head, body...)
}
