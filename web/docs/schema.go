package docs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// schema is as much of JSON Schema as the page shows.
type schema struct {
	Ref         string           `json:"$ref"`
	Type        any              `json:"type"` // a name, or several
	Format      string           `json:"format"`
	Description string           `json:"description"`
	Enum        []string         `json:"enum"`
	Default     any              `json:"default"`
	Items       *schema          `json:"items"`
	Properties  members[*schema] `json:"properties"`
	Required    []string         `json:"required"`

	Minimum   *int64 `json:"minimum"`
	Maximum   *int64 `json:"maximum"`
	MinLength *int64 `json:"minLength"`
	MaxLength *int64 `json:"maxLength"`
	MinItems  *int64 `json:"minItems"`
	MaxItems  *int64 `json:"maxItems"`

	// The refusals' codes are alternatives, each with its status.
	OneOf  []*schema `json:"oneOf"`
	Const  string    `json:"const"`
	Status int       `json:"x-status"`
}

// Target names the schema that this one refers to.
func (s *schema) Target() string { return path.Base(s.Ref) }

// Fields lists an object's members, for the table that shows parameters too.
func (s *schema) Fields() (fields []parameter) {
	for _, property := range s.Properties {
		fields = append(fields, parameter{
			Name: property.Name, Required: slices.Contains(s.Required, property.Name),
			Description: property.Value.Description, Schema: property.Value,
		})
	}
	return fields
}

// Kind words the type, such as "date-time or null".
func (s *schema) Kind() string {
	kind := strings.Join(strings.Fields(strings.Trim(fmt.Sprint(s.Type), "[]")), " or ")
	return strings.Replace(kind, "string", cmp.Or(s.Format, "string"), 1)
}

// Limits words the bounds and the default, such as "1 to 64 characters".
func (s *schema) Limits() string {
	limits := []string{span(s.Minimum, s.Maximum, ""), span(s.MinLength, s.MaxLength, " characters"), span(s.MinItems, s.MaxItems, " entries")}
	if s.Default != nil {
		limits = append(limits, fmt.Sprint(s.Default, " by default"))
	}
	return strings.Join(slices.DeleteFunc(limits, func(limit string) bool { return limit == "" }), "; ")
}

func span(least, most *int64, unit string) string {
	switch {
	case least != nil && most != nil:
		return humanize.Comma(*least) + " to " + humanize.Comma(*most) + unit
	case least != nil:
		return humanize.Comma(*least) + " or more" + unit
	case most != nil:
		return "up to " + humanize.Comma(*most) + unit
	}
	return ""
}
