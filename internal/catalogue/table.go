package catalogue

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	skuColumn      = "sku"
	nameColumn     = "name"
	priceColumn    = "price"
	currencyColumn = "currency"
	stockColumn    = "stock"

	maxTitleLines = 50
	separators    = ",;\t|"
)

var (
	requiredColumns = []string{skuColumn, nameColumn, priceColumn}
	knownColumns    = []string{skuColumn, nameColumn, priceColumn, currencyColumn, stockColumn}
)

// table is the header of a catalogue, and a reader of the rows below it.
type table struct {
	records    *csv.Reader
	headerLine int
	headings   []string
	positions  map[string]int // of the known columns
	ignored    []string
}

// findTable looks for the first line that names the required columns. The
// separator is the one under which it does, so nothing is guessed.
func findTable(text string) (*table, error) {
	if strings.TrimSpace(text) == "" {
		return nil, refuse(0, "the file is empty")
	}
	nearest := &table{}
	for line := 1; line <= maxTitleLines && text != ""; line++ {
		first, rest, _ := strings.Cut(text, "\n")
		for _, separator := range separators {
			if !strings.ContainsRune(first, separator) {
				continue
			}
			candidate := tableAt(text, line, separator)
			if len(candidate.missing()) == 0 {
				return candidate, candidate.checkHeadings()
			}
			if len(candidate.missing()) < len(nearest.missing()) {
				nearest = candidate
			}
		}
		text = rest
	}
	if nearest.headerLine == 0 {
		return nil, refuse(0, "none of the first %d lines is a header with the columns sku, name and price; "+
			"the file must be CSV, not a workbook, with cells separated by commas, semicolons, tabs or bars", maxTitleLines)
	}
	return nil, refuse(nearest.headerLine, "the header has no column called %s; it has %.200q",
		strings.Join(nearest.missing(), " or "), strings.Join(nearest.headings, ", "))
}

func tableAt(text string, line int, separator rune) *table {
	t := &table{records: csv.NewReader(strings.NewReader(text)), headerLine: line, positions: map[string]int{}}
	t.records.Comma = separator
	t.records.FieldsPerRecord = -1
	t.records.TrimLeadingSpace = separator != '\t' // it would swallow an empty cell's tab

	cells, err := t.records.Read()
	if err != nil {
		return t // no header here
	}
	for position, cell := range cells {
		heading := trim(cell)
		t.headings = append(t.headings, heading)
		if column := strings.ToLower(heading); slices.Contains(knownColumns, column) {
			t.positions[column] = position
		} else if heading != "" {
			t.ignored = append(t.ignored, heading)
		}
	}
	return t
}

func (t *table) has(column string) bool {
	_, found := t.positions[column]
	return found
}

func (t *table) missing() []string {
	return slices.DeleteFunc(slices.Clone(requiredColumns), t.has)
}

func (t *table) checkHeadings() error {
	for position, heading := range t.headings {
		column := strings.ToLower(heading)
		if t.has(column) && t.positions[column] != position {
			return refuse(t.headerLine, "two columns are called %s; rename one", column)
		}
	}
	return nil
}

// next returns the trimmed cells of the next row that is not empty, and the line on which it starts.
func (t *table) next() (cells []string, line int, err error) {
	for {
		cells, err = t.records.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, t.headerLine + malformed.StartLine - 1, err
		}
		if err != nil {
			return nil, 0, io.EOF // a string has no other way to fail
		}
		for i := range cells {
			cells[i] = trim(cells[i])
		}
		if slices.ContainsFunc(cells, filled) {
			line, _ = t.records.FieldPos(0)
			return cells, t.headerLine + line - 1, nil
		}
	}
}

// checkWidth catches a row whose cells have slid, most often by an unquoted
// comma: 19,99 must not become a price of 19 and a stock of 99.
func (t *table) checkWidth(cells []string) error {
	headed := len(t.headings)
	for t.headings[headed-1] == "" {
		headed--
	}
	if len(cells) > len(t.headings) || slices.ContainsFunc(cells[min(headed, len(cells)):], filled) {
		return fmt.Errorf("the row runs past the header's %d columns; give every column a heading, and put quotes around a cell that holds %q",
			headed, t.records.Comma)
	}
	for _, column := range knownColumns {
		if t.has(column) && t.positions[column] >= len(cells) {
			return fmt.Errorf("the row ends before its %s; it has %d of the header's %d cells", column, len(cells), headed)
		}
	}
	return nil
}

// cell returns a column's cell, or "" if there is no such column.
func (t *table) cell(cells []string, column string) string {
	if !t.has(column) {
		return ""
	}
	return cells[t.positions[column]]
}

func filled(cell string) bool { return cell != "" }

// trim drops what nobody can see around a cell: spaces, and the zero-width marks that pasting leaves.
func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\u200b\u200e\u200f\u2060\ufeff", r)
	})
}
