package docs

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"path"
	"slices"
	"strings"
)

// document is as much of OpenAPI as the page shows.
type document struct {
	Info struct {
		Title       string `json:"title"`
		Summary     string `json:"summary"`
		Description string `json:"description"`
	} `json:"info"`
	Tags []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"tags"`
	Security   []map[string][]string       `json:"security"`
	Paths      members[members[operation]] `json:"paths"`
	Webhooks   members[members[operation]] `json:"webhooks"`
	Components struct {
		SecuritySchemes members[parameter]   `json:"securitySchemes"`
		Parameters      map[string]parameter `json:"parameters"`
		Headers         map[string]parameter `json:"headers"`
		Responses       map[string]message   `json:"responses"`
		Schemas         members[*schema]     `json:"schemas"`
	} `json:"components"`
}

type operation struct {
	Method, Path string `json:"-"`

	ID          string                `json:"operationId"`
	Tags        []string              `json:"tags"`
	Summary     string                `json:"summary"`
	Description string                `json:"description"`
	Security    []map[string][]string `json:"security"`
	Parameters  []parameter           `json:"parameters"`
	RequestBody *message              `json:"requestBody"`
	Responses   members[message]      `json:"responses"`
}

// parameter also serves for a header and a security scheme.
type parameter struct {
	Ref         string  `json:"$ref"`
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Required    bool    `json:"required"`
	Description string  `json:"description"`
	Schema      *schema `json:"schema"`
}

// message is a request's body or a response.
type message struct {
	Ref         string             `json:"$ref"`
	Description string             `json:"description"`
	Codes       []string           `json:"x-codes"`
	Headers     members[parameter] `json:"headers"`
	Content     members[struct {
		Schema  *schema        `json:"schema"`
		Example jsontext.Value `json:"example"`
	}] `json:"content"`
}

// Operations lists the calls that have a tag, with their references followed.
func (d *document) Operations(tag string) (operations []operation) {
	for _, item := range slices.Concat(d.Paths, d.Webhooks) {
		for _, method := range item.Value {
			if op := method.Value; slices.Contains(op.Tags, tag) {
				op.Method, op.Path = strings.ToUpper(method.Name), item.Name
				operations = append(operations, d.resolve(op))
			}
		}
	}
	return operations
}

func (d *document) resolve(op operation) operation {
	if op.Security == nil {
		op.Security = d.Security
	}
	for i, given := range op.Parameters {
		op.Parameters[i] = follow(given.Ref, d.Components.Parameters, given)
	}
	for i := range op.Responses {
		response := &op.Responses[i].Value
		*response = follow(response.Ref, d.Components.Responses, *response)
		for j, header := range response.Headers {
			response.Headers[j].Value = follow(header.Value.Ref, d.Components.Headers, header.Value)
		}
	}
	slices.SortFunc(op.Responses, func(a, b member[message]) int { return cmp.Compare(a.Name, b.Name) })
	return op
}

func follow[T any](ref string, components map[string]T, inline T) T {
	if ref == "" {
		return inline
	}
	return components[path.Base(ref)]
}

// IsWebhook reports whether the service makes the call, instead of answering it.
func (op operation) IsWebhook() bool { return !strings.HasPrefix(op.Path, "/") }

// members is a JSON object in the order in which it was written.
type members[T any] []member[T]

type member[T any] struct {
	Name  string
	Value T
}

func (m *members[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != '}' {
		var next member[T]
		err = cmp.Or(json.UnmarshalDecode(decoder, &next.Name), json.UnmarshalDecode(decoder, &next.Value))
		*m = append(*m, next)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}
