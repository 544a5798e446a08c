package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/client"
	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

var errOffline = errors.New("the network is down")

// network stands between the client and the real service.
type network func(*http.Request) (*http.Response, error)

func (n network) RoundTrip(request *http.Request) (*http.Response, error) { return n(request) }

var online network = http.DefaultTransport.RoundTrip

func offline(*http.Request) (*http.Response, error) { return nil, errOffline }

func loseAnswer(request *http.Request) (*http.Response, error) {
	if response, err := online(request); err == nil {
		_ = response.Body.Close()
	}
	return nil, errOffline
}

func intruder(status int, header http.Header, body string) network {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

// shopper is a customer of their own, on a device whose network and storage the test controls.
type shopper struct {
	*client.Client
	t      *testing.T
	config client.Config
	faults []network // used up one by one, before the network works
	heard  []client.Outcome
}

func newShopper(t *testing.T, url string) *shopper {
	s, customer := &shopper{t: t}, client.NewKey()
	s.config = client.Config{
		URL: url, Store: new(client.MemoryStore), CustomerID: customer,
		JWT: func(context.Context) (string, error) { return testrig.JWT(customer), nil },
		OnSettled: func(_ context.Context, outcome client.Outcome) error {
			s.heard = append(s.heard, outcome)
			return nil
		},
		HTTPClient: &http.Client{Transport: network(func(request *http.Request) (*http.Response, error) {
			if len(s.faults) == 0 {
				return online(request)
			}
			fault := s.faults[0]
			s.faults = s.faults[1:]
			return fault(request)
		})},
	}
	s.Client = s.with(func(*client.Config) {})
	return s
}

// with returns another client on the same device.
func (s *shopper) with(change func(*client.Config)) *client.Client {
	config := s.config
	change(&config)
	c, err := client.New(config)
	require.NoError(s.t, err)
	return c
}

// untilGivingUp returns a context that ends once one attempt has met the fault.
func (s *shopper) untilGivingUp(fault network) context.Context {
	ctx, cancel := context.WithCancel(s.t.Context())
	s.faults = append(s.faults, func(request *http.Request) (*http.Response, error) {
		defer cancel()
		return fault(request)
	})
	return ctx
}

func (s *shopper) requireEnd(orders, pending int) {
	s.t.Helper()
	page, err := s.Orders(s.t.Context(), "")
	require.NoError(s.t, err)
	require.Len(s.t, page.Orders, orders)
	queue, err := s.Pending(s.t.Context())
	require.NoError(s.t, err)
	require.Len(s.t, queue, pending)
}

func mugs(quantity int64) client.Request {
	return client.Request{Items: []client.Item{{SKU: "MUG", Quantity: quantity}}}
}

func requireRefusal(t *testing.T, err error, code string) *client.Refusal {
	t.Helper()
	var refusal *client.Refusal
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, code, refusal.Code)
	return refusal
}

func requireUnsettled(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, client.ErrUnsettled)
	require.NotErrorAs(t, err, new(*client.Refusal))
}

func TestAgainstTheService(t *testing.T) {
	database := testrig.SQLite.NewDatabase(t)
	service := testrig.Serve(t, database)
	_, err := testrig.OpenSQL(t, database).ExecContext(t.Context(),
		"INSERT INTO products (sku, name, price, currency, stock) VALUES ('MUG', 'Mug', 250, 'USD', NULL), ('RARE', 'Rare', 1, 'USD', 0)")
	require.NoError(t, err)

	for name, test := range map[string]func(*testing.T, *shopper){
		"an order's life":                       testOrderLife,
		"unknown outcomes are retried":          testRetries,
		"Retry-After is honoured":               testRetryAfter,
		"a restart resumes":                     testResume,
		"a changed basket needs a void":         testChangedBasket,
		"a void outlives a restart":             testVoidOffline,
		"a refusal is for ever":                 testRefusals,
		"a late copy beats the void":            testLateCopy,
		"keys that are spent or foreign":        testForeignKeys,
		"a queue stays with its customer":       testSharedStore,
		"an outcome is kept until it is heard":  testOnSettledFails,
		"a wrong URL loses nothing":             testWrongURL,
		"concurrent copies end with one order":  testConcurrentCopies,
		"nothing is sent unless it was saved":   testUnsavedOrder,
		"a back end prices and resumes for all": testBackEnd,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newShopper(t, service.URL))
		})
	}
}

func testOrderLife(t *testing.T, s *shopper) {
	token, err := s.Token(t.Context())
	require.NoError(t, err)
	require.True(t, token.ExpiresAt.After(time.Now()))
	request := mugs(2)
	request.Metadata = json.RawMessage(`{"n":9007199254740993}`)

	order, err := s.Place(t.Context(), token.Key, request)
	require.NoError(t, err)
	require.Equal(t, &client.Order{
		OrderNo: token.Key, CustomerID: s.config.CustomerID, Status: "placed", Version: 1, PlacedBy: "customer", Currency: "USD", Total: 500,
		Items:       []client.Line{{SKU: "MUG", Name: "Mug", Quantity: 2, UnitPrice: 250}},
		Adjustments: []client.Adjustment{}, Metadata: request.Metadata, CreatedAt: order.CreatedAt,
	}, order)

	_, err = s.Cancel(t.Context(), order.OrderNo)
	require.NoError(t, err)
	current, err := s.Order(t.Context(), order.OrderNo)
	require.NoError(t, err)
	require.Equal(t, "cancelled", current.Status)
	_, err = s.Order(t.Context(), client.NewKey())
	_ = requireRefusal(t, err, client.CodeNotFound)
	s.requireEnd(1, 0)
}

func testRetries(t *testing.T, s *shopper) {
	expiredLogin := func(request *http.Request) (*http.Response, error) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer expired")
		return online(request)
	}
	faults := []network{
		offline, loseAnswer, expiredLogin,
		intruder(409, nil, `{"status":409,"code":"in_progress"}`),
		intruder(429, nil, `{"status":429,"code":"rate_limited"}`),
		intruder(500, nil, `{"status":500,"code":"internal"}`),
		intruder(502, nil, "Bad Gateway"),
		intruder(404, nil, "no such upstream"),
		intruder(403, nil, `{"code":"a firewall's"}`),
		intruder(200, nil, "<h1>Sign in to the hotel's Wi-Fi</h1>"),
		intruder(201, nil, `{"order_no":"cut sh`),
		intruder(201, nil, `{}`),
		intruder(302, http.Header{"Location": {"/orders"}}, ""),
	}
	for i, fault := range faults {
		s.faults = []network{fault}
		key := client.NewKey()
		order, err := s.Place(t.Context(), key, mugs(int64(i+1)))
		require.NoError(t, err, "fault %d", i)
		require.Equal(t, key, order.OrderNo)
	}
	s.requireEnd(len(faults), 0)
}

func testRetryAfter(t *testing.T, s *shopper) {
	s.faults = []network{intruder(503, http.Header{"Retry-After": {"3600"}}, `{"status":503,"code":"unavailable"}`)}
	_, err := s.with(func(c *client.Config) { c.RetryFor = time.Second }).Place(t.Context(), client.NewKey(), mugs(1))
	requireUnsettled(t, err)
	require.ErrorContains(t, err, "unavailable")
	s.requireEnd(0, 1)
}

func testResume(t *testing.T, s *shopper) {
	keys := []string{client.NewKey(), client.NewKey(), client.NewKey()}
	_, err := s.Place(s.untilGivingUp(loseAnswer), keys[0], mugs(1))
	requireUnsettled(t, err)
	require.NoError(t, s.Queue(t.Context(), keys[1], mugs(0)))
	require.NoError(t, s.Queue(t.Context(), strings.ToUpper(keys[2]), mugs(3)))

	outcomes, err := s.with(func(*client.Config) {}).Resume(t.Context())
	require.NoError(t, err)
	require.Len(t, outcomes, 3)
	require.Equal(t, keys[0], outcomes[0].Order.OrderNo)
	require.Equal(t, "/items/0/quantity", outcomes[1].Refusal.Errors[0].Pointer)
	require.Equal(t, keys[2], outcomes[2].Order.OrderNo)
	require.Equal(t, outcomes, s.heard)
	s.requireEnd(2, 0)
}

func testChangedBasket(t *testing.T, s *shopper) {
	key := client.NewKey()
	_, err := s.Place(s.untilGivingUp(loseAnswer), key, mugs(1))
	requireUnsettled(t, err)
	_, err = s.Place(t.Context(), strings.ToUpper(key), mugs(2))
	require.ErrorIs(t, err, client.ErrKeyPending)

	s.faults = []network{loseAnswer, intruder(200, nil, `{"state":"used"}`)}
	order, err := s.Void(t.Context(), key)
	require.NoError(t, err)
	require.EqualValues(t, 250, order.Total)
	s.requireEnd(1, 0)
}

func testVoidOffline(t *testing.T, s *shopper) {
	key := client.NewKey()
	require.NoError(t, s.Queue(t.Context(), key, mugs(1)))
	_, err := s.Void(s.untilGivingUp(offline), key)
	requireUnsettled(t, err)

	outcomes, err := s.Resume(t.Context())
	require.NoError(t, err)
	require.Equal(t, client.CodeKeyVoided, outcomes[0].Refusal.Code)
	_, err = s.Place(t.Context(), key, mugs(1))
	_ = requireRefusal(t, err, client.CodeKeyVoided)
	s.requireEnd(0, 0)
}

func testRefusals(t *testing.T, s *shopper) {
	first, err := s.Place(t.Context(), client.NewKey(), mugs(1))
	require.NoError(t, err)

	dearer, priced, huge := mugs(2), mugs(3), mugs(4)
	dearer.ExpectedTotal, priced.Items[0].UnitPrice = new(int64(0)), new(int64(0))
	huge.Items[0].Name = strings.Repeat("x", 1<<20)
	refusals := map[string]*client.Refusal{}
	for code, request := range map[string]client.Request{
		client.CodePossibleDuplicate: mugs(1),
		client.CodePriceChanged:      dearer,
		client.CodeForbidden:         priced,
		client.CodeTooLarge:          huge,
		client.CodeOutOfStock:        {Items: []client.Item{{SKU: "RARE", Quantity: 1}}},
	} {
		key := client.NewKey()
		_, err := s.Place(t.Context(), key, request)
		refusals[code] = requireRefusal(t, err, code)
		_, err = s.Place(t.Context(), key, mugs(9))
		_ = requireRefusal(t, err, client.CodeKeyVoided)
	}
	require.Equal(t, first.OrderNo, refusals[client.CodePossibleDuplicate].Order.OrderNo)
	require.EqualValues(t, 500, refusals[client.CodePriceChanged].Total)
	require.Equal(t, []string{"RARE"}, refusals[client.CodeOutOfStock].SKUs)

	again := mugs(1)
	again.AllowDuplicate = true
	second, err := s.Place(t.Context(), client.NewKey(), again)
	require.NoError(t, err)
	require.Equal(t, first.OrderNo, second.DuplicateOf)
	s.requireEnd(2, 0)
}

// The retry is refused as a duplicate. Then the earlier order is cancelled, and the delayed first copy arrives.
func testLateCopy(t *testing.T, s *shopper) {
	otherDevice := s.with(func(c *client.Config) { c.Store, c.HTTPClient, c.OnSettled = new(client.MemoryStore), nil, nil })
	earlier, err := otherDevice.Place(t.Context(), client.NewKey(), mugs(1))
	require.NoError(t, err)

	key := client.NewKey()
	s.faults = []network{offline, online, func(void *http.Request) (*http.Response, error) {
		require.Contains(t, void.URL.Path, "/void")
		_, err := otherDevice.Cancel(t.Context(), earlier.OrderNo)
		require.NoError(t, err)
		_, err = otherDevice.Place(t.Context(), key, mugs(1))
		require.NoError(t, err)
		return online(void)
	}}
	order, err := s.Place(t.Context(), key, mugs(1))
	require.NoError(t, err)
	require.Equal(t, key, order.OrderNo)
	s.requireEnd(2, 0)
}

func testForeignKeys(t *testing.T, s *shopper) {
	key := client.NewKey()
	_, err := s.Place(t.Context(), key, mugs(1))
	require.NoError(t, err)
	for _, changed := range []client.Request{mugs(2), mugs(0)} {
		_, err = s.Place(t.Context(), key, changed)
		require.Equal(t, key, requireRefusal(t, err, client.CodeKeyReused).Order.OrderNo)
	}

	stranger := newShopper(t, s.config.URL)
	_, err = stranger.Place(t.Context(), key, mugs(1))
	_ = requireRefusal(t, err, client.CodeKeyTaken)
	_, err = stranger.Place(t.Context(), strings.Repeat("a", 21), mugs(1))
	_ = requireRefusal(t, err, client.CodeTokenUnknown)
	order, err := stranger.Void(t.Context(), key)
	require.NoError(t, err)
	require.Nil(t, order)
	stranger.requireEnd(0, 0)
}

func testSharedStore(t *testing.T, s *shopper) {
	key := client.NewKey()
	require.NoError(t, s.Queue(t.Context(), key, mugs(1)))
	next := newShopper(t, s.config.URL).with(func(c *client.Config) { c.Store = s.config.Store })
	outcomes, err := next.Resume(t.Context())
	require.NoError(t, err)
	require.Empty(t, outcomes)
	_, err = next.Void(t.Context(), key)
	require.ErrorIs(t, err, client.ErrKeyPending)
	s.requireEnd(0, 1)
}

func testOnSettledFails(t *testing.T, s *shopper) {
	deaf := s.with(func(c *client.Config) {
		c.OnSettled = func(context.Context, client.Outcome) error { return io.ErrShortWrite }
	})
	_, err := deaf.Place(t.Context(), client.NewKey(), mugs(1))
	requireUnsettled(t, err)
	s.requireEnd(1, 1)

	_, err = s.Resume(t.Context())
	require.NoError(t, err)
	require.Len(t, s.heard, 1)
	s.requireEnd(1, 0)
}

func testWrongURL(t *testing.T, s *shopper) {
	lost, key := s.with(func(c *client.Config) { c.URL += "/wrong" }), client.NewKey()
	_, err := lost.Place(t.Context(), key, mugs(1))
	requireUnsettled(t, err)
	require.ErrorContains(t, err, "check the URL")
	_, err = lost.Void(t.Context(), key)
	requireUnsettled(t, err)
	s.requireEnd(0, 1)
}

func testConcurrentCopies(t *testing.T, s *shopper) {
	shared, key := s.with(func(c *client.Config) { c.OnSettled = nil }), client.NewKey()
	var group errgroup.Group
	for range 10 {
		group.Go(func() error {
			_, err := shared.Place(t.Context(), key, mugs(1))
			return err
		})
	}
	require.NoError(t, group.Wait())
	s.requireEnd(1, 0)
}

type fullDisk struct{ client.MemoryStore }

func (*fullDisk) Save(context.Context, client.Pending) error { return io.ErrShortWrite }

func testUnsavedOrder(t *testing.T, s *shopper) {
	_, err := s.with(func(c *client.Config) { c.Store = new(fullDisk) }).Place(t.Context(), client.NewKey(), mugs(1))
	require.ErrorIs(t, err, io.ErrShortWrite)
	for _, key := range []string{"", "undefined", "00000000-0000-0000-0000-000000000000", "../orders"} {
		_, err = s.Place(t.Context(), key, mugs(1))
		require.ErrorContains(t, err, "neither an order token nor a UUID")
	}
	s.requireEnd(0, 0)
}

func testBackEnd(t *testing.T, s *shopper) {
	backEnd := s.with(func(c *client.Config) { c.JWT, c.APIKey, c.CustomerID = nil, testrig.APIKey, "" })
	request := client.Request{
		Items:    []client.Item{{SKU: "OWN", Name: "Own price", Quantity: 2, UnitPrice: new(int64(100))}},
		Currency: "EUR", Adjustments: []client.Adjustment{{Name: "Discount", Amount: -50}},
	}
	require.ErrorContains(t, backEnd.Queue(t.Context(), client.NewKey(), request), "no customer")
	customers := []string{s.config.CustomerID, client.NewKey()}
	for _, customer := range customers {
		require.NoError(t, backEnd.For(customer).Queue(t.Context(), client.NewKey(), request))
	}
	outcomes, err := backEnd.Resume(t.Context())
	require.NoError(t, err)
	for i, customer := range customers {
		require.Equal(t, customer, outcomes[i].Order.CustomerID)
		require.EqualValues(t, 150, outcomes[i].Order.Total)
	}
	s.requireEnd(1, 0)
}

func TestNewNamesWhatIsWrong(t *testing.T) {
	const url = "https://orders.example.com"
	store, jwt := new(client.MemoryStore), func(context.Context) (string, error) { return "", nil }
	for want, config := range map[string]client.Config{
		"URL must look like":     {URL: "orders.example.com", Store: store, APIKey: "k"},
		"Store is required":      {URL: url, APIKey: "k"},
		"either JWT or APIKey":   {URL: url, Store: store},
		"CustomerID is required": {URL: url, Store: store, JWT: jwt},
		"must not be negative":   {URL: url, Store: store, APIKey: "k", RetryFor: -1},
	} {
		_, err := client.New(config)
		require.ErrorContains(t, err, want)
	}
}
