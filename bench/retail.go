package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// retail is real orders, from Chen, D. (2015), Online Retail, UCI Machine Learning
// Repository, https://doi.org/10.24432/C5BW33, CC BY 4.0.
type retail struct {
	baskets [][]byte // request bodies, priced by the back end
	skus    []string
}

type retailLine struct {
	SKU       string `json:"sku"`
	Name      string `json:"name,omitempty"`
	Quantity  int    `json:"quantity"`
	UnitPrice int64  `json:"unit_price"`
}

var retailColumns = []string{"InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice"}

// readRetail reads the CSV files of a directory. Where there are none, the result is empty.
func readRetail(dir string) (retail, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*.csv"))
	if err != nil {
		return retail{}, err
	}
	invoices := map[string][]retailLine{}
	for _, file := range files {
		if err := readInvoices(file, invoices); err != nil {
			return retail{}, fmt.Errorf("%s: %w", file, err)
		}
	}
	var data retail
	for _, number := range slices.Sorted(maps.Keys(invoices)) {
		basket, err := json.Marshal(map[string]any{"items": invoices[number]})
		if err != nil {
			return retail{}, err
		}
		data.baskets = append(data.baskets, basket)
		for _, line := range invoices[number] {
			data.skus = append(data.skus, line.SKU)
		}
	}
	slices.Sort(data.skus)
	data.skus = slices.Compact(data.skus)
	return data, nil
}

func readInvoices(path string, invoices map[string][]retailLine) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return err
	}
	if len(records) == 0 || !slices.Equal(records[0][:min(len(records[0]), len(retailColumns))], retailColumns) {
		return fmt.Errorf("the first columns must be %s", strings.Join(retailColumns, ", "))
	}
	for i, record := range records[1:] {
		quantity, err := strconv.Atoi(record[3])
		pounds, isNumber := new(big.Rat).SetString(record[5]) // a float would misprice some rows
		if err != nil || !isNumber {
			return fmt.Errorf("line %d: the quantity %q and the price %q must be numbers", i+2, record[3], record[5])
		}
		if quantity < 1 || pounds.Sign() < 0 {
			continue // a return or a correction
		}
		pence := new(big.Int).Mul(pounds.Num(), big.NewInt(100))
		invoices[record[0]] = append(invoices[record[0]], retailLine{
			SKU: record[1], Name: strings.TrimSpace(record[2]), Quantity: quantity, UnitPrice: pence.Quo(pence, pounds.Denom()).Int64(),
		})
	}
	return nil
}
