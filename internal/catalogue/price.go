package catalogue

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bojanz/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/width"
)

// pricePattern parts a price into what comes before the number, the number, and what comes after it.
var pricePattern = regexp.MustCompile(`^(\D*?)([.,]?\d(?:.*\d)?)(?:[.,][-–]{1,2})?(\D*)$`)

// parsePrice returns a price in the currency's minor units. A symbol or code
// beside the number must be one of that currency's symbols.
func parsePrice(cell, code string, symbols []string, decimalMark string) (int64, error) {
	parts := pricePattern.FindStringSubmatch(cell)
	if parts == nil {
		return 0, errNotANumber
	}
	for _, label := range []string{trim(parts[1]), trim(parts[3])} {
		switch {
		case label == "" || slices.Contains(symbols, normalSymbol(label)):
		case strings.ContainsAny(label, minusSigns+"("):
			return 0, errNegative
		default:
			return 0, fmt.Errorf("is marked %.20q, but the row's currency is %s; remove the mark, or name the currency in a currency column", label, code)
		}
	}
	digits, _ := currency.GetDigits(code)
	price, err := parseScaled(parts[2], int(digits), decimalMark)
	if errors.Is(err, errTooPrecise) {
		return 0, fmt.Errorf("has more decimals than %s's %d; round it", code, digits)
	}
	return price, err
}

// symbolCache holds the ways to mark each currency: its code, its symbol
// abroad (CA$) and its symbol at home ($).
type symbolCache map[string][]string

func (cache symbolCache) of(code string) []string {
	if symbols, found := cache[code]; found {
		return symbols
	}
	country := code[:2] // ISO 4217 codes begin with it
	spoken, _ := language.Make("und-" + country).Base()
	symbols := []string{normalSymbol(code)}
	for _, locale := range []string{"en", "en-001", "en-" + country, spoken.String() + "-" + country} {
		symbol, _ := currency.GetSymbol(code, currency.NewLocale(locale))
		symbols = append(symbols, normalSymbol(symbol))
	}
	cache[code] = symbols
	return symbols
}

func normalSymbol(symbol string) string {
	return strings.ToUpper(strings.TrimSuffix(trim(width.Fold.String(symbol)), "."))
}
