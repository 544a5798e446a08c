package handlers_test

import (
	"encoding/csv"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/models"
)

func (c clerk) download(path string) [][]string {
	file := c.open(path).is(200)
	text, marked := strings.CutPrefix(file.body, "\uFEFF")
	require.True(c.t, marked)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(c.t, err)
	return rows
}

func TestAdminExportKeepsUsersTextAsText(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		cells := map[string]string{
			"ann": "ann", "17850": "17850", `a,"b"`: `a,"b"`, "Zoë-1@shop": "Zoë-1@shop", "0194a0b2-7c3e": "0194a0b2-7c3e",
			"=1+1": "'=1+1", "+44 1": "'+44 1", "-x": "'-x", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1", "\u00a0=1": "'\u00a0=1", "x;=1+1": "x;'=1+1", "'a": "''a",
			"007": "'007", "1E5": "'1E5", "1/2": "'1/2", "1234567890123456789": "'1234567890123456789",
		}
		want := map[string]string{}
		for id, cell := range cells {
			want[s.buy(id, basket("TEA", 2, `"metadata":{"note":"a,\"b\"\n;=1"}`))] = cell
		}
		c := s.clerk()
		for _, path := range []string{"/admin/orders.csv", "/admin/tokens.csv"} {
			got := map[string]string{}
			for _, row := range c.download(path)[1:] {
				got[row[0]] = row[1]
			}
			assert.Equal(t, want, got)
		}
		rows := c.download(c.open("/admin/orders?customer_id=ann").find(`id="export" class="button" href="([^"]*)"`)[0])
		require.Len(t, rows, 2)
		assert.Equal(t, []string{"ann", "placed", "backend", "USD", "15.00", ""}, rows[1][1:7])
		assert.JSONEq(t, `{"note":"a,\"b\"\n;'=1"}`, rows[1][8])
		c.open("/admin/orders.csv?status=lost").is(400)
	})
}

// afterWrite calls a function whenever part of an answer has been written.
type afterWrite struct {
	http.ResponseWriter
	then func()
}

func (w afterWrite) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w afterWrite) Write(part []byte) (int, error) {
	defer w.then()
	return w.ResponseWriter.Write(part)
}

func TestAdminExportOutlastsTheWriteTimeoutAndBreaksOffVisibly(t *testing.T) {
	t.Parallel()
	const tokens = 2*models.MaxPageSize + 1
	s := newShop(t, testrig.SQLite)
	atOnce(tokens, func(int) reply {
		_, err := s.service.IssueToken(t.Context(), "ann")
		assert.NoError(t, err)
		return reply{}
	})
	c := s.clerk()

	impatient := httptest.NewUnstartedServer(s.server)
	impatient.Config.WriteTimeout = time.Nanosecond
	impatient.Start()
	defer impatient.Close()
	seen := map[string]bool{}
	for _, row := range c.at(&shop{t: t, url: impatient.URL}).download("/admin/tokens.csv")[1:] {
		assert.False(t, seen[row[0]])
		seen[row[0]] = true
	}
	assert.Len(t, seen, tokens)

	doomed := s.another()
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		doomed.server.ServeHTTP(afterWrite{w, func() { _ = doomed.db.Close() }}, r)
	}))
	defer failing.Close()
	response, err := c.browser.Get(failing.URL + "/admin/tokens.csv")
	require.NoError(t, err)
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
