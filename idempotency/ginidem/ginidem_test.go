package ginidem_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/idempotency/ginidem"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/gormrig"
)

func TestMain(m *testing.M) {
	gin.SetMode(gin.TestMode)
	testrig.Main(m)
}

// app serves every method and path with a wrapped handler that writes a note and then calls then.
type app struct {
	then   func(c *gin.Context) error
	before gin.HandlerFunc
	runs   atomic.Int64
	logged atomic.Value // the last request's c.Errors, as text
	router *gin.Engine
}

func newApp(db *gorm.DB, options ginidem.Options) *app {
	a := &app{then: echo, before: func(*gin.Context) {}, router: gin.New()}
	store := idempotency.New(db, idempotency.Options{Wait: 2 * time.Second})
	guard := ginidem.New(store, func(c *gin.Context) string { return c.GetHeader("User") }, options)
	a.router.Use(gin.RecoveryWithWriter(io.Discard), func(c *gin.Context) {
		a.before(c)
		c.Next()
		a.logged.Store(c.Errors.String())
	})
	a.router.Any("/*path", guard.Wrap(func(c *gin.Context, tx *gorm.DB) error {
		a.runs.Add(1)
		if err := gormrig.Note(tx, "work"); err != nil {
			return err
		}
		return a.then(c)
	}))
	return a
}

func newSQLiteApp(t *testing.T, options ginidem.Options) *app {
	return newApp(gormrig.New(t, testrig.SQLite, true).Observer, options)
}

func echo(c *gin.Context) error {
	body, err := c.GetRawData()
	c.Data(http.StatusCreated, "text/x-echo", body)
	return err
}

// sent is a request, in which whatever is left out has a good default.
type sent struct {
	method, target, body string
	header               http.Header
	stream               io.Reader // a body of unknown length
}

func (a *app) send(s sent) *httptest.ResponseRecorder {
	request := httptest.NewRequest(cmp.Or(s.method, http.MethodPost), cmp.Or(s.target, "/notes"), cmp.Or[io.Reader](s.stream, strings.NewReader(s.body)))
	request.Header = http.Header{"User": {"ada"}, "Idempotency-Key": {"k"}, "Content-Type": {"application/json"}}
	maps.Copy(request.Header, s.header)
	answer := httptest.NewRecorder()
	a.router.ServeHTTP(answer, request)
	return answer
}

func key(values ...string) http.Header     { return http.Header{"Idempotency-Key": values} }
func user(name string) http.Header         { return http.Header{"User": {name}} }
func contentType(value string) http.Header { return http.Header{"Content-Type": {value}} }

// outcome is "fresh", "replay", or a problem's status and code.
func outcome(t *testing.T, answer *httptest.ResponseRecorder) string {
	t.Helper()
	switch {
	case answer.Header().Get("Idempotent-Replayed") == "true":
		return "replay"
	case answer.Code < http.StatusBadRequest:
		return "fresh"
	case answer.Header().Get("Content-Type") != "application/problem+json":
		return strings.TrimSpace(fmt.Sprint(answer.Code, " ", answer.Body))
	}
	var problem ginidem.Problem
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &problem))
	require.Equal(t, answer.Code, problem.Status)
	require.NotEmpty(t, problem.Title)
	invitesRetry := problem.Status == http.StatusConflict || problem.Status == http.StatusServiceUnavailable
	require.Equal(t, invitesRetry, answer.Header().Get("Retry-After") != "")
	return fmt.Sprint(problem.Status, " ", problem.Code)
}

func TestReplayHasStatusChosenHeadersAndBody(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		a := newApp(d.Open(t), ginidem.Options{ReplayHeaders: []string{"link"}})
		a.before = func(c *gin.Context) { c.Header("Request-Id", c.GetHeader("Trace")) }
		a.then = func(c *gin.Context) error {
			c.Header("Location", "/notes/1")
			c.Writer.Header()["Link"] = []string{"<a>", "<b>"}
			c.Header("Set-Cookie", "secret=1")
			return echo(c)
		}
		first := a.send(sent{body: "\x00\xff", header: http.Header{"Trace": {"1"}}})
		second := a.send(sent{body: "\x00\xff", header: http.Header{"Trace": {"2"}}})

		for _, answer := range []*httptest.ResponseRecorder{first, second} {
			require.Equal(t, http.StatusCreated, answer.Code)
			require.Equal(t, "\x00\xff", answer.Body.String())
		}
		want := func(more http.Header) http.Header {
			maps.Copy(more, http.Header{"Content-Type": {"text/x-echo"}, "Location": {"/notes/1"}, "Link": {"<a>", "<b>"}})
			return more
		}
		require.Equal(t, want(http.Header{"Request-Id": {"1"}, "Set-Cookie": {"secret=1"}, "Content-Length": {"2"}}), first.Header())
		require.Equal(t, want(http.Header{"Request-Id": {"2"}, "Idempotent-Replayed": {"true"}}), second.Header())
		require.Len(t, d.Notes(t), 1)
	})
}

func TestEveryWayToSucceedIsReplayed(t *testing.T) {
	for want, then := range map[int]func(c *gin.Context){
		http.StatusOK:        func(*gin.Context) {},
		http.StatusCreated:   func(c *gin.Context) { c.String(http.StatusCreated, "one"); c.Writer.Flush(); c.String(500, "two") },
		http.StatusAccepted:  func(c *gin.Context) { c.AbortWithStatus(http.StatusAccepted) },
		http.StatusNoContent: func(c *gin.Context) { c.Status(http.StatusNoContent) },
		http.StatusSeeOther:  func(c *gin.Context) { c.Redirect(http.StatusSeeOther, "/done") },
	} {
		a := newSQLiteApp(t, ginidem.Options{})
		a.then = func(c *gin.Context) error { then(c); return nil }
		first, second := a.send(sent{}), a.send(sent{})
		require.Equal(t, []int{want, want}, []int{first.Code, second.Code})
		require.Equal(t, "replay", outcome(t, second))
		require.Equal(t, first.Body.String(), second.Body.String())
		require.Equal(t, first.Header().Get("Location"), second.Header().Get("Location"))
	}
}

func TestWhatMakesTwoRequestsTheSame(t *testing.T) {
	const reused = "422 key_reused"
	text, patch := contentType("text/plain"), contentType("Application/Merge-Patch+JSON; charset=utf-8")
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	for name, test := range map[string]struct {
		first, second sent
		want          string
	}{
		"JSON spelling":       {sent{body: `{"a":1.50,"b":"é"}`}, sent{body: ` { "b":"\u00e9", "a":15e-1 }`}, "replay"},
		"+json spelling":      {sent{body: `{"a":1}`, header: patch}, sent{body: `{"a": 1}`, header: patch}, "replay"},
		"chunked":             {sent{body: `{}`}, sent{stream: iotest.OneByteReader(strings.NewReader(`{}`))}, "replay"},
		"quoted key":          {sent{header: key(`a "b"`)}, sent{header: key(`"a \"b\""`)}, "replay"},
		"repeated header":     {sent{}, sent{header: key("k", `"k"`)}, "replay"},
		"query order":         {sent{target: "/notes?a=1&b=x+y"}, sent{target: "/notes?b=x%20y&a=1"}, "replay"},
		"path escapes":        {sent{target: "/notes"}, sent{target: "/n%6Ftes"}, "replay"},
		"broken JSON":         {sent{body: `{"a":`}, sent{body: `{"a":`}, "replay"},
		"deep JSON":           {sent{body: deep}, sent{body: deep}, "replay"},
		"big integers":        {sent{body: `[9007199254740993]`}, sent{body: `[9007199254740992]`}, reused},
		"array order":         {sent{body: `[1,2]`}, sent{body: `[2,1]`}, reused},
		"repeated members":    {sent{body: `{"a":1,"a":2}`}, sent{body: `{"a":2,"a":1}`}, reused},
		"other broken JSON":   {sent{body: `{"a":`}, sent{body: `{"b":`}, reused},
		"text is not JSON":    {sent{body: "1.10", header: text}, sent{body: "1.1", header: text}, reused},
		"query value":         {sent{target: "/notes?a=1"}, sent{target: "/notes?a=2"}, reused},
		"unparsed query":      {sent{target: "/notes?a=1;b"}, sent{target: "/notes?a=1;c"}, reused},
		"query is not body":   {sent{target: "/notes?a=1"}, sent{body: "a=1"}, reused},
		"another user":        {sent{}, sent{header: user("bob")}, "fresh"},
		"another method":      {sent{}, sent{method: http.MethodPatch}, "fresh"},
		"another path":        {sent{target: "/notes/1"}, sent{target: "/notes/2"}, "fresh"},
		"another letter case": {sent{}, sent{header: key("K")}, "fresh"},
		"space in the path":   {sent{target: "/a%20b", header: user("c")}, sent{target: "/a", header: user("b c")}, "fresh"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newSQLiteApp(t, ginidem.Options{})
			require.Equal(t, "fresh", outcome(t, a.send(test.first)))
			require.Equal(t, test.want, outcome(t, a.send(test.second)))
			require.Equal(t, test.want == "fresh", a.runs.Load() == 2)
		})
	}
}

// A change to the scope or the hash would run, or refuse, the retries of requests from before an upgrade.
func TestStoredFormIsPinned(t *testing.T) {
	db := gormrig.New(t, testrig.SQLite, true).Observer
	newApp(db, ginidem.Options{}).send(sent{target: "/a%20b?y=2&x=1", body: `{"b": 1.0, "a": null}`})
	result, err := idempotency.New(db, idempotency.Options{}).Do(t.Context(),
		idempotency.Request{Scope: "POST /a%20b ada", Key: "k", Payload: []byte("x=1&y=2\n" + `{"a":null,"b":1}`)},
		func(*gorm.DB) (idempotency.Answer, error) { return idempotency.Answer{}, nil })
	require.NoError(t, err)
	require.True(t, result.Replayed)
}

func TestBadRequestsNeverReachTheHandler(t *testing.T) {
	a := newSQLiteApp(t, ginidem.Options{MaxRequestBytes: 8})
	for _, test := range []struct {
		sent sent
		want string
	}{
		{sent{header: key()}, "400 key_missing"},
		{sent{header: key(`""`)}, "400 key_missing"},
		{sent{header: key(strings.Repeat("k", 256))}, "400 key_invalid"},
		{sent{header: key("clé")}, "400 key_invalid"},
		{sent{header: key("a", "b")}, "400 key_invalid"},
		{sent{header: user("")}, "401 unauthorized"},
		{sent{body: "123456789"}, "413 too_large"},
		{sent{stream: rand.Reader}, "413 too_large"},
		{sent{stream: iotest.ErrReader(io.ErrUnexpectedEOF)}, "400 invalid_request"},
		{sent{target: "/" + strings.Repeat("p", 1024)}, "414 too_large"},
	} {
		require.Equal(t, test.want, outcome(t, a.send(test.sent)))
	}
	require.Zero(t, a.runs.Load())
	require.Equal(t, "fresh", outcome(t, a.send(sent{body: "12345678", header: key(strings.Repeat("k", 255))})))
}

func TestFailureRollsBackAndLeavesTheKeyFresh(t *testing.T) {
	secret := errors.New("a secret cause")
	failures := []struct {
		then         func(c *gin.Context) error
		want, logged string
	}{
		{func(c *gin.Context) error { c.Header("Location", "/1"); c.String(201, "made"); return secret }, "500 internal", "a secret cause"},
		{func(c *gin.Context) error { _ = c.Error(secret); return nil }, "500 internal", "a secret cause"},
		{func(c *gin.Context) error { c.JSON(201, make(chan int)); return nil }, "500 internal", "unsupported type"},
		{func(c *gin.Context) error { c.String(201, "123456789"); return nil }, "500 internal", "MaxAnswerBytes"},
		{func(c *gin.Context) error { c.String(402, "pay up"); return nil }, "402 pay up", ""},
		{func(c *gin.Context) error { c.String(400, "much longer than the limit"); return nil }, "500 internal", "MaxAnswerBytes"},
		{func(c *gin.Context) error { return c.BindJSON(new(int)) }, "400", "EOF"},
		{func(*gin.Context) error { return fmt.Errorf("wrapped: %w", &ginidem.Problem{Status: 422, Code: "no"}) }, "422 no", ""},
		{func(*gin.Context) error { return &ginidem.Problem{Code: "no_status"} }, "500 no_status", ""},
		{func(c *gin.Context) error { c.String(201, "made"); panic("boom") }, "500", ""},
	}
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		a := newApp(d.Open(t), ginidem.Options{MaxAnswerBytes: 8})
		for _, failure := range failures {
			a.then = failure.then
			answer := a.send(sent{})
			require.Equal(t, failure.want, outcome(t, answer))
			require.NotContains(t, answer.Body.String(), "secret")
			require.Empty(t, answer.Header().Get("Location"))
			require.Contains(t, a.logged.Load(), failure.logged)
		}
		require.Empty(t, d.Notes(t))

		a.then = echo
		require.Equal(t, "fresh", outcome(t, a.send(sent{body: "12345678"})))
		require.Len(t, d.Notes(t), 1)
	})
}

func TestCopyWaitsThenIsToldInProgress(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		t.Parallel()
		a, hold := newApp(d.Open(t), ginidem.Options{}), gormrig.NewHold(t)
		a.then = func(c *gin.Context) error { hold.Enter(); return echo(c) }
		first := make(chan *httptest.ResponseRecorder, 1)
		go func() { first <- a.send(sent{}) }()
		hold.Await(t)

		require.Equal(t, "409 in_progress", outcome(t, a.send(sent{})))
		hold.Release()
		require.Equal(t, "fresh", outcome(t, <-first))
		require.Equal(t, "replay", outcome(t, a.send(sent{})))
		require.Len(t, d.Notes(t), 1)
	})
}

func TestSecondRunStartsClean(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		a := newApp(db, ginidem.Options{})
		a.then = func(c *gin.Context) error {
			c.Writer.Header().Add("Run", fmt.Sprint(a.runs.Load()))
			return echo(c)
		}
		proxy.Once("UPDATE api_idempotency", testrig.DropRequest)
		answer := a.send(sent{body: "whole"})
		require.Equal(t, "fresh", outcome(t, answer))
		require.Equal(t, "whole", answer.Body.String())
		require.Equal(t, []string{"2"}, answer.Header().Values("Run"))
		require.Len(t, d.Notes(t), 1)
	})
}

func TestLostCommitReplyStillAnswersOnce(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		a := newApp(db, ginidem.Options{})
		dropped := proxy.Once("COMMIT", testrig.DropReply)
		answer := a.send(sent{body: "whole"})
		<-dropped
		require.Equal(t, "fresh", outcome(t, answer))
		require.Equal(t, "whole", answer.Body.String())
		require.EqualValues(t, 1, a.runs.Load())
		require.Len(t, d.Notes(t), 1)
	})
}

func TestWhileTheDatabaseIsDownTheHandlerDoesNotRun(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		a := newApp(db, ginidem.Options{})
		proxy.Down()
		answer := a.send(sent{})
		require.Equal(t, "503 unavailable", outcome(t, answer))
		require.NotContains(t, answer.Body.String(), "connection")
		require.NotEmpty(t, a.logged.Load())
		require.Zero(t, a.runs.Load())
	})
}

func TestMiddlewareThatReadsTheBody(t *testing.T) {
	a := newSQLiteApp(t, ginidem.Options{})
	a.before = func(c *gin.Context) { require.NoError(t, c.ShouldBindBodyWithJSON(new(int))) }
	require.Equal(t, "1", a.send(sent{body: "1"}).Body.String())
	require.Equal(t, "422 key_reused", outcome(t, a.send(sent{body: "2"})))

	a.before = func(c *gin.Context) { _, _ = c.GetRawData() }
	require.Equal(t, "500 internal", outcome(t, a.send(sent{body: "3"})))
	require.Contains(t, a.logged.Load(), "consumed the request's body")
}

func TestNewInsistsOnAUser(t *testing.T) {
	require.Panics(t, func() { ginidem.New(openStore(), nil, ginidem.Options{}) })
}
