package catalogue

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bojanz/currency"
	"golang.org/x/text/width"
)

var (
	// Exporters write ="00123" to keep a spreadsheet from dropping the zeros.
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
	// A spreadsheet saves a long barcode as 5.01235E+12, and its digits are gone.
	roundedCode = regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d$`)
	// A cell whose formula failed.
	formulaError = regexp.MustCompile(`^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)$`)

	// These look like a space, but nobody who types the SKU or searches for the name would match them.
	noBreakSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ")
)

// rowReader turns cells into rows.
type rowReader struct {
	table      *table
	options    Options
	firstLines map[string]int // where each SKU was first seen
	symbols    symbolCache
}

func (r *rowReader) read(cells []string, line int) (row Row, err error) {
	if err := r.table.checkWidth(cells); err != nil {
		return row, err
	}
	for _, column := range knownColumns {
		if err := checkText(r.table.cell(cells, column)); err != nil {
			return row, cellError(column, r.table.cell(cells, column), err)
		}
	}
	for _, column := range requiredColumns {
		if r.table.cell(cells, column) == "" {
			return row, fmt.Errorf("the %s is empty", column)
		}
	}

	row.Name = noBreakSpaces.Replace(strings.ReplaceAll(r.table.cell(cells, nameColumn), "\n", " ")) // a wrapped cell is still one name
	if row.SKU, err = r.sku(r.table.cell(cells, skuColumn), line); err != nil {
		return row, err
	}
	if row.Currency, err = r.currency(r.table.cell(cells, currencyColumn), row.SKU); err != nil {
		return row, err
	}
	if row.Price, err = r.price(r.table.cell(cells, priceColumn), row.Currency); err != nil {
		return row, err
	}
	if row.Stock, err = r.stock(r.table.cell(cells, stockColumn)); err != nil {
		return row, err
	}
	if r.options.Check != nil {
		err = r.options.Check(row)
	}
	return row, err
}

func checkText(cell string) error {
	switch {
	case strings.ContainsRune(cell, utf8.RuneError):
		return errors.New(`has a character that could not be read; save the file as "CSV UTF-8", or name its encoding, as in --encoding windows-1252`)
	case formulaError.MatchString(cell):
		return errors.New("is a spreadsheet's error, not a value")
	}
	return nil
}

func (r *rowReader) sku(cell string, line int) (string, error) {
	sku := noBreakSpaces.Replace(textFormula.ReplaceAllString(cell, "$1"))
	if roundedCode.MatchString(sku) {
		return "", cellError(skuColumn, cell, errors.New("was rounded by a spreadsheet; format the column as text, and enter it again"))
	}
	if first, seen := r.firstLines[sku]; seen {
		return "", cellError(skuColumn, cell, fmt.Errorf("is already on line %d", first))
	}
	r.firstLines[sku] = line
	return sku, nil
}

func (r *rowReader) currency(cell, sku string) (string, error) {
	code := strings.ToUpper(cmp.Or(width.Fold.String(cell), r.options.Currency(sku)))
	if _, known := currency.GetDigits(code); !known {
		return "", cellError(currencyColumn, code, errors.New("is not an ISO 4217 code such as USD or EUR"))
	}
	return code, nil
}

func (r *rowReader) price(cell, code string) (int64, error) {
	price, err := parsePrice(width.Fold.String(cell), code, r.symbols.of(code), r.options.Decimal)
	if err != nil {
		return 0, cellError(priceColumn, cell, err)
	}
	return price, nil
}

func (r *rowReader) stock(cell string) (*int64, error) {
	if cell == "" {
		return nil, nil
	}
	stock, err := parseScaled(width.Fold.String(cell), 0, r.options.Decimal)
	if errors.Is(err, errTooPrecise) {
		err = errors.New("is not a whole number")
	}
	if err != nil {
		return nil, cellError(stockColumn, cell, err)
	}
	return &stock, nil
}

func cellError(column, cell string, cause error) error {
	return fmt.Errorf("the %s %.80q %w", column, cell, cause)
}
