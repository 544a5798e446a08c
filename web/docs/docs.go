// Package docs holds the OpenAPI document, and renders it as a page that needs no script.
//
// Both are made from embedded files on first use, so a fault in them is a panic that any test shows.
package docs

import (
	"bytes"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"html/template"
	"regexp"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"
)

var (
	//go:embed openapi.yaml
	source []byte
	//go:embed page.html
	pageSource string
	//go:embed page.css
	styles string
)

// OpenAPI returns the document as JSON.
var OpenAPI = sync.OnceValue(func() []byte {
	text, err := yaml.YAMLToJSON(source)
	must(err)
	return indent(text)
})

// Page returns the document as HTML.
var Page = sync.OnceValue(func() []byte {
	var doc document
	must(json.Unmarshal(OpenAPI(), &doc))
	page := template.Must(template.New("docs").Funcs(template.FuncMap{
		"styles":     func() template.CSS { return template.CSS(styles) },
		"prose":      prose,
		"paragraphs": func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }) },
		"example":    func(value jsontext.Value) string { return string(indent(value)) },
	}).Parse(pageSource))
	var html bytes.Buffer
	must(page.Execute(&html, &doc))
	return html.Bytes()
})

var codeSpan = regexp.MustCompile("`([^`]+)`")

// prose renders code spans, the only Markdown within a paragraph that the document uses.
func prose(text string) template.HTML {
	return template.HTML(codeSpan.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

func indent(text []byte) []byte {
	indented, err := jsontext.AppendFormat(nil, text, jsontext.WithIndent("  "))
	must(err)
	return indented
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
