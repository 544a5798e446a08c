package models_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/models"
)

func hash(t *testing.T, body string) string {
	request, err := models.ParseOrderRequest([]byte(body), models.Backend)
	require.NoError(t, err, body)
	return hex.EncodeToString(idempotency.Request{Scope: "POST /orders 17850", Payload: request.Canonical()}.Hash())
}

// Stored orders hold these hashes. If this test fails, their retries would be refused.
func TestTheHashIsPinned(t *testing.T) {
	const full = `{"metadata":{"z":1.50,"a":"\u00e9"},"adjustments":[{"amount":-5,"name":"Sale"}],"currency":"GBP",
		"items":[{"sku":"B","quantity":1},{"name":"N","unit_price":0,"quantity":6,"sku":"A"}]}`
	request, err := models.ParseOrderRequest([]byte(full), models.Backend)
	require.NoError(t, err)
	require.Equal(t, `{"items":[{"sku":"A","quantity":6,"unit_price":0,"name":"N"},{"sku":"B","quantity":1}],"currency":"GBP",`+
		`"adjustments":[{"name":"Sale","amount":-5}],"metadata":{"a":"é","z":15e-1}}`, string(request.Canonical()))
	require.Equal(t, "adab207f4145c8c27ece19cbef86894ce39815e386e55ef529c31c5dda0cd404", hash(t, `{"items":[{"sku":"85123A","quantity":6}],"metadata":{},"expected_total":1530}`))
}

// writer makes up a request from one seed and spells it from another. If change is not
// negative, it alters the value with that index.
type writer struct {
	content, spelling *rand.Rand
	values, change    int
}

func (w *writer) pick(n int) int {
	value := w.content.IntN(n)
	if w.values++; w.values-1 == w.change {
		return n
	}
	return value
}

func (w *writer) quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if r != '"' && r != '\\' && w.spelling.IntN(3) > 0 {
			quoted.WriteRune(r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			fmt.Fprintf(&quoted, `\u%04X`, unit)
		}
	}
	return `"` + quoted.String() + `"`
}

func (w *writer) text() string {
	return w.quote([]string{"a", "A", "é", `"`, `a","b`, "😀", `\`, "changed"}[w.pick(7)])
}

func (w *writer) number(prefix string) string {
	return fmt.Sprintf([]string{"%s%d", "%s%d.00", "%s%d0e-1", "%s%dE+0"}[w.spelling.IntN(4)], prefix, w.pick(9)+1)
}

func (w *writer) join(open string, parts []string, closing string) string {
	w.spelling.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	return open + strings.Join(parts, []string{",", " ,\n\t"}[w.spelling.IntN(2)]) + closing
}

func (w *writer) object(namesAndValues ...string) string {
	var members []string
	for i := 0; i < len(namesAndValues); i += 2 {
		members = append(members, w.quote(namesAndValues[i])+": "+namesAndValues[i+1])
	}
	return w.join("{", members, "}")
}

func (w *writer) request() string {
	lines := make([]string, 1+w.content.IntN(4))
	for i := range lines {
		line := []string{"sku", w.text(), "quantity", w.number("")}
		if w.content.IntN(2) == 0 {
			line = append(line, "unit_price", w.number(""), "name", w.text())
		}
		lines[i] = w.object(line...)
	}
	return w.object(
		"items", w.join("[", lines, "]"),
		"currency", w.quote([]string{"USD", "GBP", "JPY"}[w.pick(2)]),
		"adjustments", "["+w.object("name", w.text(), "amount", w.number("-"))+"]",
		"metadata", w.object("id", w.number("900719925474099300"), "to", w.object("é", w.text(), "list", "["+w.text()+","+w.number("")+"]")),
		"expected_total", fmt.Sprint(w.spelling.IntN(100)),
		"allow_duplicate", fmt.Sprint(w.spelling.IntN(2) == 0),
	)
}

func TestRespellingKeepsTheHashAndChangingDoesNot(t *testing.T) {
	for seed := range uint64(200) {
		write := func(spelling uint64, change int) (body string, values int) {
			w := &writer{content: rand.New(rand.NewPCG(seed, 0)), spelling: rand.New(rand.NewPCG(seed, spelling)), change: change}
			return w.request(), w.values
		}
		original, values := write(1, -1)
		respelled, _ := write(2, -1)
		require.NotEqual(t, original, respelled)
		require.Equal(t, hash(t, original), hash(t, respelled), "%s\n%s", original, respelled)
		for change := range values {
			changed, _ := write(1, change)
			require.NotEqual(t, hash(t, original), hash(t, changed), "%s\n%s", original, changed)
		}
	}
}

func FuzzCanonical(f *testing.F) {
	f.Add(`{"items":[{"sku":"B","quantity":1.0},{"sku":"A","quantity":2,"unit_price":3,"name":"\n"}],"metadata":{"a":[1e400]}}`)
	f.Add(`{"items":[{"sku":"A","quantity":1}],"currency":"GBP","adjustments":[{"name":"x","amount":-1}],"metadata":null}`)
	f.Add(`{"items":[null]}`)
	f.Fuzz(func(t *testing.T, body string) {
		request, err := models.ParseOrderRequest([]byte(body), models.Backend)
		if err != nil {
			require.Equal(t, models.InvalidRequest, models.CodeOf(err))
			return
		}
		if form := request.Canonical(); len(form) < models.MaxMetadataBytes {
			require.Equal(t, hash(t, body), hash(t, string(form)))
		}
	})
}
