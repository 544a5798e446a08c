//go:build linux

package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Patience bounds every wait for something that must happen. It is long because tests share their machine.
const Patience = 2 * time.Minute

var httpClient = &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 512}}

// Request is a call to the API by a back end.
type Request struct {
	Method, Path string
	Customer     string // for X-Customer-Id
	Key          string // for Idempotency-Key
	Body         string
	Header       http.Header // added last
}

// Line is a line of an order.
type Line struct {
	SKU      string `json:"sku"`
	Quantity int    `json:"quantity"`
}

// Place asks for an order.
func Place(customer, key string, lines ...Line) Request {
	items, _ := json.Marshal(lines) // strings and numbers always encode
	return Request{Method: http.MethodPost, Path: "/orders", Customer: customer, Key: key, Body: `{"items":` + string(items) + `}`}
}

// Void settles a key.
func Void(customer, key string) Request {
	return Request{Method: http.MethodPost, Path: "/order-tokens/" + key + "/void", Customer: customer}
}

// Cancel cancels an order.
func Cancel(customer, key string) Request {
	return Request{Method: http.MethodPost, Path: "/orders/" + key + "/cancel", Customer: customer}
}

// Get reads a path.
func Get(customer, path string) Request {
	return Request{Method: http.MethodGet, Path: path, Customer: customer}
}

// Order holds the members of an order that tell it from any other.
type Order struct {
	OrderNo   string    `json:"order_no"`
	Status    string    `json:"status"`
	CreatedAt time.Time `json:"created_at"`
}

// Answer is a response, with the members that any kind of body may have.
type Answer struct {
	Status int // 0 if no answer came
	Header http.Header
	Body   []byte
	Err    error // why no answer came

	Code, State, Token string
	Order              Order // the body itself, or its member "order"
}

// Replayed reports whether an earlier copy did the work.
func (a Answer) Replayed() bool { return a.Header.Get("Idempotent-Replayed") == "true" }

// Unknown reports whether the request may or may not have taken effect, so that a client sends it again.
// A 500 does not count: no fault excuses one.
func (a Answer) Unknown() bool {
	switch a.Status {
	case 0, http.StatusBadGateway, http.StatusGatewayTimeout:
		return true
	case http.StatusConflict, http.StatusServiceUnavailable:
		return a.Header.Get("Retry-After") != ""
	}
	return false
}

func (a Answer) String() string {
	if a.Err != nil {
		return a.Err.Error()
	}
	return fmt.Sprintf("%d %s", a.Status, a.Body)
}

// Send makes the request once, at the given base URL.
func (r Request) Send(ctx context.Context, base string) Answer {
	request, err := http.NewRequestWithContext(ctx, r.Method, base+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return Answer{Err: err}
	}
	request.GetBody = nil // or net/http would resend a request that has a key, unseen
	request.Header.Set("Authorization", "Bearer "+testrig.APIKey)
	if r.Customer != "" {
		request.Header.Set("X-Customer-Id", r.Customer)
	}
	if r.Key != "" {
		request.Header.Set("Idempotency-Key", r.Key)
	}
	maps.Copy(request.Header, r.Header)
	response, err := httpClient.Do(request)
	if err != nil {
		return Answer{Err: err}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Answer{Err: err}
	}

	var members struct {
		Order
		Inner              Order `json:"order"`
		Code, State, Token string
	}
	// A problem's "status" is a number, and nginx answers in HTML. Whatever does fit is filled in.
	_ = json.Unmarshal(body, &members)
	return Answer{
		Status: response.StatusCode, Header: response.Header, Body: body,
		Code: members.Code, State: members.State, Token: members.Token, Order: cmp.Or(members.Inner, members.Order),
	}
}

// Settle repeats the request until its outcome is known, as a client should, or until Patience runs out.
func (r Request) Settle(ctx context.Context, base string) Answer {
	return settle(ctx, func(ctx context.Context) Answer { return r.Send(ctx, base) })
}

func settle(ctx context.Context, send func(ctx context.Context) Answer) Answer {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if answer := send(ctx); !answer.Unknown() || ctx.Err() != nil {
			return answer
		}
		time.Sleep(pause)
	}
}

// Expect sends the request once and fails the test unless it gets the given status.
func (r Request) Expect(t testing.TB, base string, status int) Answer {
	t.Helper()
	answer := r.Send(t.Context(), base)
	require.Equal(t, status, answer.Status, "%s %s: %s", r.Method, r.Path, answer)
	return answer
}

// Price is the price of every product that PutProduct makes.
const Price = 100

// PutProduct adds a product with tracked stock to the catalogue.
func PutProduct(t testing.TB, base, sku string, stock int) {
	t.Helper()
	answer := Request{
		Method: http.MethodPut, Path: "/admin/api/products/" + sku,
		Body: fmt.Sprintf(`{"name":"Product %s","price":%d,"stock":%d}`, sku, Price, stock),
	}.Settle(t.Context(), base)
	require.Contains(t, []int{http.StatusOK, http.StatusCreated}, answer.Status, answer.String())
}

// Together calls send count times at once and returns the answers.
func Together(count int, send func(i int) Answer) []Answer {
	answers := make([]Answer, count)
	var group sync.WaitGroup
	for i := range answers {
		group.Go(func() { answers[i] = send(i) })
	}
	group.Wait()
	return answers
}

// Tally counts answers by kind: "201", "201 replayed", "422 out_of_stock" and so on.
func Tally(answers []Answer) map[string]int {
	counts := map[string]int{}
	for _, answer := range answers {
		counts[answer.kind()]++
	}
	return counts
}

func (a Answer) kind() string {
	switch {
	case a.Status == 0:
		return "no answer"
	case a.Replayed():
		return fmt.Sprint(a.Status, " replayed")
	}
	return strings.TrimSpace(fmt.Sprint(a.Status, " ", a.Code))
}
