package docs_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orderonce/orderonce/web/docs"
)

func TestThePageShowsEveryOperationAndItsLinksLeadSomewhere(t *testing.T) {
	page := string(docs.Page())
	operations := regexp.MustCompile(`"operationId": "(\w+)"`).FindAllStringSubmatch(string(docs.OpenAPI()), -1)
	links := regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1)
	assert.NotEmpty(t, operations)
	assert.NotEmpty(t, links)
	for _, match := range append(operations, links...) {
		assert.Equal(t, 1, strings.Count(page, ` id="`+match[1]+`"`), match[1])
	}
	assert.NotContains(t, page, "`")
	assert.NotContains(t, page, "<script")
	assert.NotContains(t, page, "://")
}
