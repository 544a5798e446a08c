// Package client places orders with an OrderOnce service, each exactly once.
//
// [Client.Place] saves the key and the request in a [Store] before it sends
// anything, and retries until it knows what happened. It ends in one of three
// ways:
//
//   - an [Order];
//   - a [*Refusal]: the request made no order and never will, so the next try
//     takes a new key;
//   - an error that wraps [ErrUnsettled]: the order may or may not exist. It is
//     still saved. Do not order again under a new key: call [Client.Resume] to
//     finish it, or [Client.Void] to give it up.
//
// Any other error means that the call sent nothing.
//
// Call [Client.Resume] whenever the program starts or the network returns.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	defaultRetryFor       = time.Minute
	defaultAttemptTimeout = 15 * time.Second
)

// Config describes the service, the caller, and where pending orders are kept.
type Config struct {
	// URL is the service's address, such as https://orders.example.com.
	URL string

	// Store keeps orders until their outcome is known. It is required.
	Store Store

	// JWT returns the customer's login. It is called before every attempt, so
	// it can renew one that has expired. Set either JWT or APIKey.
	JWT func(ctx context.Context) (string, error)

	// APIKey makes the caller a back end, which may act for any customer.
	APIKey string

	// CustomerID is whose orders these are. With JWT it is required and must be
	// the login's subject: it is saved with each order, so that one customer's
	// queue is never sent under another's login. A back end may leave it empty
	// and use [Client.For].
	CustomerID string

	// OnSettled, if set, hears each outcome before the pending order is removed
	// from the Store. Record the outcome here and no crash can lose it; after a
	// crash it may be heard again. If it fails, the order stays saved.
	OnSettled func(ctx context.Context, outcome Outcome) error

	// RetryFor bounds the retries of each call to the service. The default is a
	// minute.
	RetryFor time.Duration

	// HTTPClient sends the requests. The default gives each attempt 15 seconds.
	// Redirects are never followed, because they can turn a POST into a GET.
	HTTPClient *http.Client
}

// Client talks to one OrderOnce service. It is safe for concurrent use.
type Client struct {
	config Config
	saving *keyLocks // shared by the copies that For makes
}

// New checks config and returns a client. It does not touch the network.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URL)
	switch {
	case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return nil, fmt.Errorf("client: URL must look like https://orders.example.com, not %q", config.URL)
	case config.Store == nil:
		return nil, errors.New("client: Store is required; use OpenDirStore, or a MemoryStore if orders need not outlive the process")
	case (config.JWT == nil) == (config.APIKey == ""):
		return nil, errors.New("client: set either JWT or APIKey")
	case config.JWT != nil && config.CustomerID == "":
		return nil, errors.New("client: CustomerID is required with JWT")
	case config.RetryFor < 0:
		return nil, errors.New("client: RetryFor must not be negative")
	}

	sender := *cmp.Or(config.HTTPClient, &http.Client{Timeout: defaultAttemptTimeout})
	sender.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	config.HTTPClient = &sender
	config.URL = strings.TrimRight(config.URL, "/")
	config.RetryFor = cmp.Or(config.RetryFor, defaultRetryFor)
	return &Client{config: config, saving: new(keyLocks)}, nil
}

// For returns a client that acts for the given customer and shares c's Store.
// It is meant for back ends, and is cheap enough to call for every order.
func (c *Client) For(customerID string) *Client {
	other := *c
	other.config.CustomerID = customerID
	return &other
}

// Token fetches an order token, to be used as the key of one order. [NewKey]
// makes a key without the network.
func (c *Client) Token(ctx context.Context) (*Token, error) {
	return call[Token](ctx, c, message{method: http.MethodGet, path: "/order-tokens", success: http.StatusOK})
}

// Order returns an order as it now stands. A refusal with [CodeNotFound] does
// not prove that the order will never exist; only [Client.Void] does.
func (c *Client) Order(ctx context.Context, orderNo string) (*Order, error) {
	return c.callOrder(ctx, http.MethodGet, orderNo, "")
}

// Cancel cancels a placed order and returns it. It is safe to repeat.
func (c *Client) Cancel(ctx context.Context, orderNo string) (*Order, error) {
	return c.callOrder(ctx, http.MethodPost, orderNo, "/cancel")
}

func (c *Client) callOrder(ctx context.Context, method, orderNo, action string) (*Order, error) {
	orderNo, err := normalKey(orderNo)
	if err != nil {
		return nil, err
	}
	return call[Order](ctx, c, message{method: method, path: "/orders/" + orderNo + action, success: http.StatusOK})
}

// Orders returns a page of the customer's orders, newest first. The cursor is
// empty for the first page, and then the last page's NextCursor.
func (c *Client) Orders(ctx context.Context, cursor string) (*Page, error) {
	path := "/orders"
	if cursor != "" {
		path += "?cursor=" + url.QueryEscape(cursor)
	}
	return call[Page](ctx, c, message{method: http.MethodGet, path: path, success: http.StatusOK})
}
