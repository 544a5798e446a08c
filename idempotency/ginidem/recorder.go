package ginidem

import (
	"bufio"
	"net"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/idempotency"
)

// recorder holds an answer back until its transaction has ended. Of the writer that it
// stands in for, it passes on only CloseNotify.
type recorder struct {
	gin.ResponseWriter
	header     http.Header
	status     int
	body       []byte
	written    bool
	limit      int64
	overflowed bool
}

func newRecorder(writer gin.ResponseWriter, limit int64) *recorder {
	return &recorder{ResponseWriter: writer, header: http.Header{}, status: http.StatusOK, limit: limit}
}

func (r *recorder) answer(headerNames []string) idempotency.Answer {
	answer := idempotency.Answer{Status: r.status, ContentType: r.header.Get("Content-Type"), Body: r.body}
	for _, name := range headerNames {
		if values := r.header.Values(name); len(values) > 0 {
			if answer.Header == nil {
				answer.Header = map[string][]string{}
			}
			answer.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	return answer
}

func (r *recorder) Write(data []byte) (int, error) {
	r.written = true
	if int64(len(r.body)+len(data)) > r.limit {
		r.overflowed = true
		return 0, http.ErrContentLength
	}
	r.body = append(r.body, data...)
	return len(data), nil
}

func (r *recorder) WriteHeader(status int) {
	if status >= http.StatusOK && !r.written {
		r.status = status
	}
}

func (r *recorder) Size() int {
	if !r.written {
		return -1 // as gin's own writer says
	}
	return len(r.body)
}

func (r *recorder) WriteString(text string) (int, error) { return r.Write([]byte(text)) }
func (r *recorder) Header() http.Header                  { return r.header }
func (r *recorder) Status() int                          { return r.status }
func (r *recorder) Written() bool                        { return r.written }
func (r *recorder) WriteHeaderNow()                      { r.written = true }
func (r *recorder) Flush()                               { r.written = true }
func (r *recorder) Pusher() http.Pusher                  { return nil }

func (r *recorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return nil, nil, http.ErrNotSupported
}
