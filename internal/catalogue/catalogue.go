// Package catalogue reads a product catalogue from CSV as people and
// spreadsheets save it. What it cannot read for certain, it refuses by line.
package catalogue

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of one file.
const (
	MaxBytes    = 64 << 20
	MaxProducts = 1_000_000
	maxProblems = 20
)

// Options says what a file cannot say for itself.
type Options struct {
	// Currency gives the currency of a row that names none.
	Currency func(sku string) string

	Decimal  string // "." or ","; if empty, a number that could be read both ways is refused
	Encoding string // a WHATWG label such as windows-1252; UTF-8 if empty. A byte order mark overrules it

	// Check, if set, applies the caller's own rules to each row.
	Check func(Row) error
}

// Catalogue is a file in which every row could be read.
type Catalogue struct {
	Rows           []Row
	HasStock       bool     // the file has a stock column
	IgnoredColumns []string // so that a misspelt "stock" does not go unseen
}

// Row is one product.
type Row struct {
	SKU      string
	Name     string
	Price    int64 // in minor units
	Currency string
	Stock    *int64 // nil for an empty cell, or no column
}

// Problem is one reason to refuse a file. Line is 0 for the file as a whole.
type Problem struct {
	Line  int
	Cause string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.Cause
	}
	return fmt.Sprintf("line %d: %s", p.Line, p.Cause)
}

// Problems is the error for a file that its author must fix.
type Problems []Problem

func (problems Problems) Error() string {
	lines := make([]string, len(problems))
	for i, problem := range problems {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func refuse(line int, format string, args ...any) Problems {
	return Problems{{Line: line, Cause: fmt.Sprintf(format, args...)}}
}

// Read reads a whole file. Its error is Problems unless reading itself failed.
func Read(file io.Reader, options Options) (*Catalogue, error) {
	if !slices.Contains([]string{"", ".", ","}, options.Decimal) {
		return nil, refuse(0, `the decimal mark must be "." or ",", not %q`, options.Decimal)
	}
	text, err := readText(file, cmp.Or(options.Encoding, "utf-8"))
	if err != nil {
		return nil, err
	}
	table, err := findTable(text)
	if err != nil {
		return nil, err
	}
	rows, problems := readRows(table, options)
	if len(problems) > 0 {
		return nil, problems
	}
	if len(rows) == 0 {
		return nil, refuse(table.headerLine, "there are no products below this header")
	}
	return &Catalogue{Rows: rows, HasStock: table.has(stockColumn), IgnoredColumns: table.ignored}, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func readText(file io.Reader, label string) (string, error) {
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return "", refuse(0, "%q is not a known encoding; try utf-8, windows-1252 or shift_jis", label)
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return "", fmt.Errorf("reading the catalogue: %w", err)
	}
	if len(data) > MaxBytes {
		return "", refuse(0, "the file is larger than %d MiB; split it", MaxBytes>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	if err != nil {
		return "", refuse(0, "the file is not %s text: %v", label, err)
	}
	return lineEnds.Replace(string(data)), nil
}

func readRows(table *table, options Options) (rows []Row, problems Problems) {
	reader := rowReader{table: table, options: options, firstLines: map[string]int{}, symbols: symbolCache{}}
	for {
		cells, line, err := table.next()
		if errors.Is(err, io.EOF) {
			return rows, problems
		}
		if len(problems) >= maxProblems {
			return nil, append(problems, refuse(line, "stopped here after %d problems", maxProblems)...)
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			// Past a stray quote there is no telling where rows begin.
			return nil, append(problems, refuse(line, `%v; put the cell in quotes, and write a quote inside it as ""`, malformed.Err)...)
		}
		if len(rows) == MaxProducts {
			return nil, refuse(line, "the file has more than %d products; split it", MaxProducts)
		}
		row, err := reader.read(cells, line)
		if err != nil {
			problems = append(problems, Problem{Line: line, Cause: err.Error()})
			continue
		}
		rows = append(rows, row)
	}
}
