package models

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var unsortedLines = sync.Pool{New: func() any { return new([]byte) }}

// Canonical is the form of the request that is hashed: the same for every spelling and
// every order of the lines. Stored orders depend on it, so it must never change, and a
// member that is added later must leave no trace when it is absent.
func (r *OrderRequest) Canonical() []byte {
	lines := make([][]byte, len(r.Items))
	buffer := unsortedLines.Get().(*[]byte)
	defer unsortedLines.Put(buffer)
	text := (*buffer)[:0]
	for i, line := range r.Items {
		start := len(text)
		text = appendString(append(text, `{"sku":`...), line.SKU)
		text = strconv.AppendInt(append(text, `,"quantity":`...), line.Quantity.Value, 10)
		if line.UnitPrice.Given {
			text = strconv.AppendInt(append(text, `,"unit_price":`...), line.UnitPrice.Value, 10)
		}
		if line.Name != nil {
			text = appendString(append(text, `,"name":`...), *line.Name)
		}
		text = append(text, '}')
		lines[i] = text[start:]
	}
	*buffer = text
	slices.SortFunc(lines, bytes.Compare)

	form := append(make([]byte, 0, len(text)+len(lines)+len(r.canonicalMetadata)+48), `{"items":[`...)
	for _, line := range lines {
		form = append(append(form, line...), ',')
	}
	form[len(form)-1] = ']'
	if r.Currency != nil {
		form = appendString(append(form, `,"currency":`...), *r.Currency)
	}
	if len(r.Adjustments) > 0 {
		form = append(append(form, `,"adjustments":`...), r.AdjustmentsJSON()...)
	}
	if r.canonicalMetadata != nil {
		form = append(append(form, `,"metadata":`...), r.canonicalMetadata...)
	}
	return append(form, '}')
}

// AdjustmentsJSON is the adjustments as they are hashed, stored and shown.
func (r *OrderRequest) AdjustmentsJSON() JSONText {
	if len(r.Adjustments) == 0 {
		return "[]"
	}
	text := []byte{'['}
	for _, adjustment := range r.Adjustments {
		text = appendString(append(text, `{"name":`...), adjustment.Name)
		text = strconv.AppendInt(append(text, `,"amount":`...), adjustment.Amount.Value, 10)
		text = append(text, "},"...)
	}
	text[len(text)-1] = ']'
	return JSONText(text)
}

func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // decoding has refused all that cannot be quoted
	return dst
}

// Basket is what an order takes: each SKU once, in order, with its total quantity.
type Basket []Portion

// Portion is a quantity of one product.
type Portion struct {
	SKU      string
	Quantity int64
}

// Basket sums the request's lines.
func (r *OrderRequest) Basket() Basket {
	portions := make(Basket, len(r.Items))
	for i, line := range r.Items {
		portions[i] = Portion{line.SKU, line.Quantity.Value}
	}
	slices.SortFunc(portions, func(a, b Portion) int { return strings.Compare(a.SKU, b.SKU) })
	basket := portions[:1]
	for _, portion := range portions[1:] {
		if last := &basket[len(basket)-1]; last.SKU == portion.SKU {
			last.Quantity += portion.Quantity
		} else {
			basket = append(basket, portion)
		}
	}
	return basket
}

// Hash identifies the basket. It is only compared among one customer's orders of the last
// few minutes, so 64 bits are plenty.
func (b Basket) Hash() int64 {
	text := make([]byte, 0, 256)
	for _, portion := range b {
		text = binary.AppendVarint(append(append(text, portion.SKU...), 0), portion.Quantity)
	}
	return ShortHash(text)
}

// ShortHash is the first 63 bits of the SHA-256 of the text.
func ShortHash(text []byte) int64 {
	sum := sha256.Sum256(text)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}
