package handlers

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/web"
)

// loader gathers what a page shows.
type loader func(context.Context, *gin.Context) (web.AdminPage, error)

func (load loader) run(c *gin.Context) (web.AdminPage, error) {
	ctx, cancel := context.WithTimeout(c.Request.Context(), readTimeout)
	defer cancel()
	return load(ctx, c)
}

func (a *admin) page(load loader) gin.HandlerFunc {
	return a.action(func(c *gin.Context) error {
		page, err := load.run(c)
		if err == nil {
			a.show(c, http.StatusOK, page, nil)
		}
		return err
	})
}

// action runs a handler, and shows any error that it returns.
func (a *admin) action(handle func(*gin.Context) error) gin.HandlerFunc { return a.form(handle, nil) }

// form is an action that shows its error above the form, so that what was typed is not lost.
func (a *admin) form(handle func(*gin.Context) error, form loader) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			a.fail(c, err, form)
		}
	}
}

func (a *admin) fail(c *gin.Context, err error, form loader) {
	c.Abort()
	refusal := a.refusalFor(c, err)
	c.Set(refusalCodeKey{}, string(refusal.Code))
	status := statuses[refusal.Code]
	var page web.AdminPage = web.ProblemPage{Title: http.StatusText(status)}
	if form != nil {
		if filled, err := form.run(c); err == nil {
			page = filled
		}
	}
	a.show(c, status, page, sentences(refusal))
}

// sentences rewords what was written for the API's callers.
func sentences(refusal *models.Error) (lines []string) {
	switch {
	case refusal.Code == models.Unavailable, refusal.Code == models.InProgress:
		return []string{"The database is busy or out of reach, so a change may or may not have been made. It is safe to reload this page."}
	case len(refusal.Errors) == 0, strings.Contains(refusal.Detail, "\n"):
		return strings.Split(refusal.Detail, "\n")
	}
	for _, fault := range refusal.Errors {
		lines = append(lines, "The "+fieldNames.Replace(fault.Pointer)+" "+fault.Detail+".")
	}
	return lines
}

var fieldNames = strings.NewReplacer("/", "", "sku", "SKU", "customer_id", "customer", "delta", "adjustment", "q", "search")

// show renders before it writes, so that a fault never leaves half a page.
func (a *admin) show(c *gin.Context, status int, page web.AdminPage, problem []string) {
	frame := web.AdminFrame{Page: page, SignedIn: c.GetBool(signedIn), Done: c.Query("done"), Problem: problem}
	if search, ok := page.(web.SearchPage); ok {
		frame.Search = search.Text
	}
	var html bytes.Buffer
	if err := frame.Render(&html); err != nil {
		panic(err) // a template is at fault
	}
	write(c, status, "text/html; charset=utf-8", html.Bytes())
}

// done sends the browser on to a page, so that reloading it repeats nothing. The notice names
// what was done.
func done(c *gin.Context, address, notice string) error {
	c.Redirect(http.StatusSeeOther, withParameter(address, "done", notice))
	return nil
}

// withParameter sets a parameter of an address, or removes it if the value is empty. An address
// that is not of an admin page becomes the overview's.
func withParameter(address, name, value string) string {
	parsed, err := url.ParseRequestURI(address)
	if err != nil || !adminPath.MatchString(parsed.Path) {
		return "/admin"
	}
	query := parsed.Query()
	query.Del("done")
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return (&url.URL{Path: parsed.Path, RawQuery: query.Encode()}).String()
}

var adminPath = regexp.MustCompile(`^/admin(/[\w-]+)*(\.csv)?$`)

func nextPage(c *gin.Context, cursor *string) string {
	if cursor == nil {
		return ""
	}
	return withParameter(c.Request.RequestURI, "cursor", *cursor)
}
