package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstPause     = 100 * time.Millisecond
	longestPause   = 10 * time.Second
	maxAnswerBytes = 64 << 20
)

var errNoCustomer = errors.New("client: no customer; set Config.CustomerID or use For")

// message is a call to the service that is safe to repeat.
type message struct {
	method, path string
	key          string
	body         []byte
	success      int // the status of a good answer
}

// answer is the body of a good answer. A captive portal or a misrouted proxy
// can send the right status too, so each type knows what it must hold.
type answer interface{ complete() bool }

func (o Order) complete() bool { return o.OrderNo != "" }
func (t Token) complete() bool { return t.Key != "" }
func (p Page) complete() bool  { return p.Orders != nil }

// call repeats m until the service answers or refuses it, or time runs out.
func call[T answer](ctx context.Context, c *Client, m message) (*T, error) {
	if c.config.CustomerID == "" {
		return nil, errNoCustomer
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.RetryFor)
	defer cancel()

	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstPause, longestPause
	var lastFailure error
	for {
		result, retryAfter, err := attempt[T](ctx, c, m)
		if _, refused := errors.AsType[*Refusal](err); refused || err == nil {
			return result, err
		}
		if ctx.Err() == nil { // an attempt that we cut short says less than the one before it
			lastFailure = err
		}
		select {
		case <-time.After(retryAfter + pauses.NextBackOff()):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w; last attempt: %w", ctx.Err(), cmp.Or(lastFailure, err))
		}
	}
}

// attempt sends m once. Every error but a *Refusal means "unknown".
func attempt[T answer](ctx context.Context, c *Client, m message) (result *T, retryAfter time.Duration, err error) {
	request, err := c.newRequest(ctx, m)
	if err != nil {
		return nil, 0, err
	}
	response, err := c.config.HTTPClient.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, 0, err
	}

	if response.StatusCode != m.success {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // 0 if absent
		return nil, time.Duration(seconds) * time.Second, failure(response.StatusCode, body)
	}
	result = new(T)
	if err := json.Unmarshal(body, result); err != nil || !(*result).complete() {
		return nil, 0, fmt.Errorf("status %d, but the answer is not OrderOnce's", response.StatusCode)
	}
	return result, 0, nil
}

// failure reads an answer that is not a success.
func failure(status int, body []byte) error {
	var refusal Refusal
	if err := json.Unmarshal(body, &refusal); err != nil || refusal.Code == "" || refusal.Status != status {
		if status == http.StatusRequestEntityTooLarge { // a proxy's own limit, which no retry will pass
			return &Refusal{Status: status, Code: CodeTooLarge, Title: http.StatusText(status)}
		}
		return fmt.Errorf("status %d, and the answer is not OrderOnce's", status)
	}
	switch status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound,
		http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return &refusal
	}
	return fmt.Errorf("status %d: %s", status, refusal.Error())
}

func (c *Client) newRequest(ctx context.Context, m message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, m.method, c.config.URL+m.path, bytes.NewReader(m.body))
	if err != nil {
		return nil, err
	}
	bearer := c.config.APIKey
	if bearer != "" {
		request.Header.Set("X-Customer-Id", c.config.CustomerID)
	} else if bearer, err = c.config.JWT(ctx); err != nil {
		return nil, fmt.Errorf("getting the customer's JWT: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+bearer)
	if m.key != "" {
		request.Header.Set("Idempotency-Key", m.key)
		request.Header.Set("Content-Type", "application/json")
	}
	return request, nil
}
