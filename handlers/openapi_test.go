package handlers_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/web/docs"
)

func init() {
	checkAnswer = func(t *testing.T, request *http.Request, r reply) {
		assert.NoError(t, conforms(request.Method, request.URL.Path, r), "%s %.200s is not as the OpenAPI document says", request.Method, request.URL.Path)
	}
}

// strictDocument is the document with every object closed. The published one leaves answers
// open, so that generated clients survive a new member.
var strictDocument = sync.OnceValue(func() *openapi3.T {
	var tree map[string]any
	if err := json.Unmarshal(docs.OpenAPI(), &tree); err != nil {
		panic(err)
	}
	for _, schema := range tree["components"].(map[string]any)["schemas"].(map[string]any) {
		if schema := schema.(map[string]any); schema["properties"] != nil {
			schema["additionalProperties"] = false
		}
	}
	text, _ := json.Marshal(tree)
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		panic(err)
	}
	return document
})

// A template's SKU, customer ID or file may hold slashes, which OpenAPI's routers do not allow for.
var (
	restParameter = regexp.MustCompile(`\{(sku|id|file)\}`)
	parameter     = regexp.MustCompile(`\{\w+\}|:\w+`)
)

// pathPatterns tries longer templates first.
var pathPatterns = sync.OnceValue(func() (patterns []pathPattern) {
	for template := range strictDocument().Paths.Map() {
		pattern := parameter.ReplaceAllString(restParameter.ReplaceAllString(template, "(?s).*"), "[^/]*")
		patterns = append(patterns, pathPattern{template, regexp.MustCompile("^" + pattern + "/?$")})
	}
	slices.SortFunc(patterns, func(a, b pathPattern) int { return cmp.Compare(len(b.template), len(a.template)) })
	return patterns
})

type pathPattern struct {
	template string
	*regexp.Regexp
}

func documented(method, path string) *routers.Route {
	for _, pattern := range pathPatterns() {
		item := strictDocument().Paths.Value(pattern.template)
		if operation := item.Operations()[method]; operation != nil && pattern.MatchString(path) {
			return &routers.Route{Spec: strictDocument(), Path: pattern.template, PathItem: item, Method: method, Operation: operation}
		}
	}
	return nil
}

// isStaffPage tells the pages and forms that the document covers in its one entry for /admin.
func isStaffPage(path string) bool {
	return strings.HasPrefix(path+"/", "/admin/") && !strings.HasPrefix(path, "/admin/api/")
}

// conforms says how an answer departs from the document, if it does.
func conforms(method, path string, r reply) error {
	route := documented(method, path)
	switch {
	case isStaffPage(path), method == http.MethodOptions, method == http.MethodHead:
		return nil
	case route == nil && (r.get("code") == "not_found" || r.get("code") == "method_not_allowed"):
		return nil
	case route == nil:
		return fmt.Errorf("an undocumented route answered %d", r.status)
	}
	response := route.Operation.Responses.Status(r.status)
	if response == nil {
		return fmt.Errorf("status %d is undocumented: %.300s", r.status, r.body)
	}
	mediaType, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	if response.Value.Content != nil && response.Value.Content[mediaType] == nil {
		return fmt.Errorf("content type %q is undocumented", mediaType)
	}
	if codes := codesOf(response); r.status >= 400 && !slices.Contains(codes, any(r.get("code"))) {
		return fmt.Errorf("code %q is not among %v", r.get("code"), codes)
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: &http.Request{Method: method, URL: &url.URL{Path: path}}, Route: route},
		Status:                 r.status,
		Header:                 r.header,
		Body:                   io.NopCloser(strings.NewReader(r.body)),
	})
}

func codesOf(response *openapi3.ResponseRef) []any {
	codes, _ := response.Value.Extensions["x-codes"].([]any)
	return codes
}

func TestTheServedOpenAPIDocumentIsValid(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	document, err := openapi3.NewLoader().LoadFromData([]byte(s.call(nil, "GET /openapi.json", "").is(200).body))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
	assert.Equal(t, "3.1.0", document.OpenAPI)
	assert.Contains(t, s.call(nil, "GET /docs", "").is(200).body, "Place an order")
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	// A route that takes the rest of its path stands for the template that goes on from there.
	shape := func(method, path string) string {
		if start, _, found := strings.Cut(restParameter.ReplaceAllString(path, "*"), "*"); found {
			path = start + "*"
		}
		return method + " " + parameter.ReplaceAllString(path, "{}")
	}
	var served, described []string
	for _, route := range newShop(t, testrig.SQLite).server.Routes() {
		if !isStaffPage(route.Path) && route.Method != http.MethodHead {
			served = append(served, shape(route.Method, route.Path))
		}
	}
	for template, item := range strictDocument().Paths.Map() {
		for method := range item.Operations() {
			if !isStaffPage(template) {
				described = append(described, shape(method, template))
			}
		}
	}
	assert.ElementsMatch(t, served, described)
}

func TestOpenAPIHasEveryRefusalCodeUnderItsStatus(t *testing.T) {
	served, listed := map[string]string{}, map[string]string{}
	for code, status := range handlers.Statuses {
		served[string(code)] = fmt.Sprint(status)
	}
	for _, code := range strictDocument().Components.Schemas["Code"].Value.OneOf {
		listed[code.Value.Const.(string)] = fmt.Sprint(code.Value.Extensions["x-status"])
	}
	assert.Equal(t, served, listed)

	used := map[string]string{"method_not_allowed": "405"} // it belongs to no operation
	for template, item := range strictDocument().Paths.Map() {
		for _, operation := range item.Operations() {
			for status, response := range operation.Responses.Map() {
				for _, code := range codesOf(response) {
					used[code.(string)] = status
					assert.Equal(t, served[code.(string)], status, "%s under %s", code, template)
				}
			}
		}
	}
	assert.Equal(t, served, used)
}

func TestOpenAPIExamplesWork(t *testing.T) {
	s := newShop(t, testrig.SQLite)
	for _, route := range []string{"PUT /admin/api/products/MUG", "POST /admin/api/products/MUG/stock", "POST /orders"} {
		method, path, _ := strings.Cut(route, " ")
		body, err := json.Marshal(documented(method, path).Operation.RequestBody.Value.Content["application/json"].Example)
		require.NoError(t, err)
		r := s.call(backendFor("ann").with("Idempotency-Key", s.token(backendFor("ann"))), route, string(body))
		assert.Less(t, r.status, 300, r.body)
	}
}

func TestAnAnswerThatDepartsFromOpenAPIIsCaught(t *testing.T) {
	s, ann := newShop(t, testrig.SQLite), customer("ann")
	placed := s.order(ann, s.token(ann), basket("MUG", 1)).is(201)
	refused := s.order(ann, s.token(ann), basket("MUG", 1)).refused(422, "possible_duplicate")
	edit := func(r reply, old, replacement string) reply {
		require.Contains(t, r.body, old)
		r.body = strings.Replace(r.body, old, replacement, 1)
		return r
	}
	for name, r := range map[string]reply{
		"a new member":            edit(placed, `"total"`, `"tip":1,"total"`),
		"a new member of a line":  edit(placed, `"sku"`, `"tip":1,"sku"`),
		"a new member, deep down": edit(refused, `"sku"`, `"tip":1,"sku"`),
		"a missing member":        edit(placed, `"version":1,`, ""),
		"a wrong type":            edit(placed, `"total":1800`, `"total":"1800"`),
		"a new value":             edit(placed, `"placed"`, `"shipped"`),
		"another route's code":    edit(refused, "possible_duplicate", "invalid_transition"),
		"a new status":            {t, 202, placed.header, placed.body},
		"no Location":             {t, 201, http.Header{"Content-Type": {"application/json"}}, placed.body},
	} {
		assert.Error(t, conforms(http.MethodPost, "/orders", r), name)
	}
	assert.Error(t, conforms(http.MethodPost, "/purchases", placed))
}
