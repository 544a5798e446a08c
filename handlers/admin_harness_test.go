package handlers_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// clerk uses the admin pages, keeping cookies and following redirects.
type clerk struct {
	*shop
	browser *http.Client
	headers caller
}

func (s *shop) visitor() clerk {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	return clerk{shop: s, browser: &http.Client{Jar: jar}}
}

func (s *shop) clerk() clerk {
	c := s.visitor()
	c.post("/admin/sign-in", "password", testrig.AdminPassword).is(200).says("Overview")
	return c
}

// at sends the same cookies to another instance.
func (c clerk) at(other *shop) clerk {
	c.shop = other
	return c
}

// screen is a page, and the address that it ended up at.
type screen struct {
	reply
	address string
}

func (c clerk) open(path string) screen { return c.request(http.MethodGet, path, "", nil) }

// post sends a form, as names and values in turn.
func (c clerk) post(path string, fields ...string) screen {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return c.request(http.MethodPost, path, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
}

func (c clerk) request(method, path, contentType string, body io.Reader) screen {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, body)
	require.NoError(c.t, err)
	headers := c.headers.with("Content-Type", contentType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.browser.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return screen{reply{c.t, response.StatusCode, response.Header, string(text)}, response.Request.URL.RequestURI()}
}

func (s screen) is(status int) screen {
	s.t.Helper()
	s.reply.is(status)
	return s
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// text is what the page's main part reads as.
func (s screen) text() string {
	_, content, _ := strings.Cut(s.body, "<main>")
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(content, ""))), " ")
}

// says checks that the phrases come in order.
func (s screen) says(phrases ...string) screen {
	s.t.Helper()
	rest := s.text()
	for _, phrase := range phrases {
		require.Contains(s.t, rest, phrase)
		_, rest, _ = strings.Cut(rest, phrase)
	}
	return s
}

func (s screen) omits(phrases ...string) screen {
	s.t.Helper()
	for _, phrase := range phrases {
		require.NotContains(s.t, s.text(), phrase)
	}
	return s
}

// find returns the first group of each match in the page's source.
func (s screen) find(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(s.body, -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// walk gathers what find finds on every page of a list.
func (c clerk) walk(path, pattern string) (found []string) {
	for next := []string{path}; len(next) > 0; {
		page := c.open(next[0]).is(200)
		found, next = append(found, page.find(pattern)...), page.find(`href="([^"]*)" rel="next"`)
	}
	return found
}

func (s *shop) flushAttempts() { require.NoError(s.t, s.service.FlushAttempts(s.t.Context())) }
