package handlers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/migrations"
	"github.com/orderonce/orderonce/service"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// shop is one instance, in this process, on a real database. It is audited when the test ends.
type shop struct {
	t        *testing.T
	location string
	url      string
	db       *database.DB
	service  *service.Service
	server   *handlers.Server
	skew     *atomic.Int64
	options  []option
}

type option func(*service.Config, *handlers.Config)

// checkAnswer, if set, sees every answer that a test gets.
var checkAnswer func(t *testing.T, request *http.Request, r reply)

// eachShop runs a test on each engine, with MUG (1800, 100 in stock) and TEA (750, untracked) on sale.
func eachShop(t *testing.T, test func(t *testing.T, s *shop), options ...option) {
	t.Helper()
	t.Parallel()
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) { test(t, newShop(t, engine, options...)) })
}

func newShop(t *testing.T, engine testrig.Engine, options ...option) *shop {
	s := (&shop{t: t, location: engine.NewDatabase(t), skew: new(atomic.Int64), options: options}).another()
	t.Cleanup(func() {
		_, breaches, err := s.service.Audit(context.Background())
		assert.NoError(t, err)
		assert.Empty(t, breaches)
	})
	s.putProduct("MUG", `{"name":"Mug","price":1800,"stock":100}`)
	s.putProduct("TEA", `{"name":"Tea","price":750}`)
	return s
}

// another starts a second instance on the same database, with the same clock.
func (s *shop) another(options ...option) *shop {
	t, other := s.t, *s
	var err error
	other.db, err = database.Open(t.Context(), s.location)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, other.db.Close()) })
	require.NoError(t, migrations.Apply(t.Context(), other.db))
	jwts, err := auth.NewJWTs(t.Context(), auth.JWTConfig{Secret: testrig.JWTSecret})
	require.NoError(t, err)

	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	policy := service.Config{
		Currency: "USD", TokenTTL: 24 * time.Hour, Retention: 24 * time.Hour, SweepInterval: time.Hour, Wait: 30 * time.Second,
		DuplicateWindow: 5 * time.Minute, DuplicateMatch: service.MatchBasket, Log: log,
		Now: func() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) },
	}
	callers := handlers.Config{APIKeys: []string{testrig.APIKey}, AdminPassword: testrig.AdminPassword, JWTs: jwts, Guests: true, Log: log}
	for _, apply := range append(slices.Clip(s.options), options...) {
		apply(&policy, &callers)
	}
	other.service = service.New(other.db, policy)
	other.server, err = handlers.New(other.service, callers)
	require.NoError(t, err)

	var background sync.WaitGroup
	background.Go(func() { other.service.Run(t.Context()) })
	t.Cleanup(background.Wait)
	server := httptest.NewServer(other.server)
	t.Cleanup(server.Close)
	other.url = server.URL
	return &other
}

// pass moves the clock of every instance on.
func (s *shop) pass(d time.Duration) { s.skew.Add(int64(d)) }

func (s *shop) sweep() { require.NoError(s.t, s.service.Sweep(s.t.Context())) }

// count returns the number of rows in "table WHERE …".
func (s *shop) count(from string, args ...any) (n int) {
	s.t.Helper()
	require.NoError(s.t, s.db.Read.Raw("SELECT COUNT(*) FROM "+from, args...).Scan(&n).Error)
	return n
}

// caller is the headers that someone sends, as names and values in turn.
type caller []string

var backOffice = caller{"Authorization", "Bearer " + testrig.APIKey}

func backendFor(id string) caller { return backOffice.with("X-Customer-Id", id) }

func customer(id string) caller { return caller{"Authorization", "Bearer " + testrig.JWT(id)} }

func (c caller) with(headers ...string) caller { return append(slices.Clip(c), headers...) }

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// call sends a request such as "GET /orders". It is safe to use from any goroutine.
func (s *shop) call(who caller, route, body string) reply {
	return s.send(who, route, strings.NewReader(body))
}

func (s *shop) send(who caller, route string, body io.Reader) reply {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, body)
	if !assert.NoError(s.t, err) {
		return reply{t: s.t}
	}
	for i := 0; i < len(who); i += 2 {
		request.Header.Add(who[i], who[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(s.t, err) {
		return reply{t: s.t}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	assert.NoError(s.t, err)
	r := reply{s.t, response.StatusCode, response.Header, string(text)}
	if checkAnswer != nil {
		checkAnswer(s.t, request, r)
	}
	return r
}

func (s *shop) order(who caller, key, body string) reply {
	return s.call(who.with("Idempotency-Key", key), "POST /orders", body)
}

func (s *shop) token(who caller) string {
	return s.call(who, "GET /order-tokens", "").is(200).get("token")
}

func (s *shop) putProduct(sku, body string) {
	s.t.Helper()
	r := s.call(backOffice, "PUT /admin/api/products/"+sku, body)
	require.Contains(s.t, []int{200, 201}, r.status, r.body)
}

func (s *shop) stock(sku string) string {
	return s.call(backOffice, "GET /admin/api/products/"+sku, "").is(200).get("stock")
}

// basket is an order of one line, with any further members.
func basket(sku string, quantity int, members ...string) string {
	return "{" + strings.Join(append(members, fmt.Sprintf(`"items":[{"sku":%q,"quantity":%d}]`, sku, quantity)), ",") + "}"
}

func (r reply) is(status int) reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.body)
	return r
}

func (r reply) refused(status int, code string) reply {
	r.t.Helper()
	require.Equal(r.t, code, r.is(status).get("code"), r.body)
	require.Equal(r.t, "application/problem+json", r.header.Get("Content-Type"))
	require.Equal(r.t, status == 409 || status == 429 || status == 503, r.header.Get("Retry-After") != "", "Retry-After")
	return r
}

func (r reply) replayed() bool { return r.header.Get("Idempotent-Replayed") == "true" }

// get returns the member at a path of names and indexes: a string bare, anything else as
// JSON, and "" if it is absent.
func (r reply) get(path ...any) string {
	value := json.RawMessage(r.body)
	for _, step := range path {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if name, isName := step.(string); isName && json.Unmarshal(value, &object) == nil {
			value = object[name]
		} else if i, isIndex := step.(int); isIndex && json.Unmarshal(value, &array) == nil && i < len(array) {
			value = array[i]
		} else {
			return ""
		}
	}
	text := string(value)
	if strings.HasPrefix(text, `"`) {
		_ = json.Unmarshal(value, &text)
	}
	return text
}

// column returns one member of each row of a list.
func (r reply) column(name string) (values []string) {
	for i := 0; r.get("data", i) != ""; i++ {
		values = append(values, r.get("data", i, name))
	}
	return values
}

// atOnce starts n requests together and returns their replies.
func atOnce(n int, request func(i int) reply) []reply {
	replies, start := make([]reply, n), make(chan struct{})
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			<-start
			replies[i] = request(i)
		})
	}
	close(start)
	running.Wait()
	return replies
}

// tally counts replies by their refusal's code, or else by their status.
func tally(replies []reply) map[string]int {
	counts := map[string]int{}
	for _, r := range replies {
		if code := r.get("code"); code != "" {
			counts[code]++
		} else {
			counts[fmt.Sprint(r.status)]++
		}
	}
	return counts
}
