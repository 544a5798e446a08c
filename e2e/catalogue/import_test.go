// Package catalogue_test runs `orderonce products import` on every engine.
package catalogue_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

type shop struct {
	t        *testing.T
	database string
}

func (s shop) load(csv string, flags ...string) (string, error) {
	file := filepath.Join(s.t.TempDir(), "catalogue.csv")
	require.NoError(s.t, os.WriteFile(file, []byte(csv), 0o600))
	return testrig.Run(s.t, append([]string{"products", "import", file, "--database", s.database}, flags...)...)
}

func (s shop) mustLoad(csv string, flags ...string) string {
	output, err := s.load(csv, flags...)
	require.NoError(s.t, err, output)
	return output
}

func (s shop) products() (products []string) {
	rows, err := testrig.OpenSQL(s.t, s.database).QueryContext(s.t.Context(),
		"SELECT CONCAT(sku, ' ', name, ' ', price, ' ', currency, ' ', COALESCE(stock, 'untracked')) FROM products ORDER BY sku")
	require.NoError(s.t, err)
	defer rows.Close()
	for rows.Next() {
		var product string
		require.NoError(s.t, rows.Scan(&product))
		products = append(products, product)
	}
	require.NoError(s.t, rows.Err())
	return products
}

func TestImportCreatesAndUpdates(t *testing.T) {
	testrig.EachEngine(t, func(t *testing.T, e testrig.Engine) {
		s := shop{t, e.NewDatabase(t)}
		output := s.mustLoad("sku,name,price,currency,stock,Colour\n007,Tea,1500,JPY,3,green\n7,Mug🙂,2.5,,,\nA,Big,1,,5,\na,Small,1,,6,\n", "--currency", "GBP")
		require.Equal(t, "Imported 4 products.\nIgnored the columns [\"Colour\"].\n", output)
		require.Equal(t, []string{"007 Tea 1500 JPY 3", "7 Mug🙂 250 GBP untracked", "A Big 100 GBP 5", "a Small 100 GBP 6"}, s.products())

		// With no such columns, each keeps its stock and its currency, by whose digits the price is read.
		s.mustLoad("sku;name;price\n007;Th\xe9;1.600\nB;New;1,5\n", "--decimal", "comma", "--encoding", "windows-1252")
		s.mustLoad("sku,name,price,stock\nA,Big,1,\n7,Mug,2.5,0\n")
		require.Equal(t, []string{"007 Thé 1600 JPY 3", "7 Mug 250 GBP 0", "A Big 100 GBP untracked", "B New 150 USD untracked", "a Small 100 GBP 6"}, s.products())
	})
}

func TestBadRowsImportNothing(t *testing.T) {
	s := shop{t, testrig.SQLite.NewDatabase(t)}
	output, err := s.load("sku,name,price\nA,Good,1\nB,Doubtful,1.234\n" + strings.Repeat("C", 65) + ",Long,1\nD,Dear,90071992547409.92\n")
	require.Error(t, err)
	for _, want := range []string{"Nothing was imported", `line 3: the price "1.234" is ambiguous`, "line 4: the sku must be 1 to 64", "line 5: the price must be"} {
		require.Contains(t, output, want)
	}
	require.Empty(t, s.products())
}

func TestLongFileIsSavedWholeOrNotAtAll(t *testing.T) {
	const count = 100_001
	var csv strings.Builder
	csv.WriteString("sku,name,price,stock\n")
	for i := count; i > 0; i-- {
		fmt.Fprintf(&csv, "%06d,Product,%d.99,%d\n", i, i, i)
	}
	testrig.EachEngine(t, func(t *testing.T, e testrig.Engine) {
		s := shop{t, e.NewDatabase(t)}
		s.mustLoad("sku,name,price\n000001,Old,1\n")

		// The database refuses the very last row, after all the others are written.
		breakIt, mendIt := "ALTER TABLE products ADD CONSTRAINT not_last CHECK (stock < 100001)", "ALTER TABLE products DROP CONSTRAINT not_last"
		if e == testrig.SQLite {
			breakIt, mendIt = "CREATE TRIGGER not_last BEFORE INSERT ON products WHEN NEW.stock = 100001 BEGIN SELECT RAISE(FAIL, 'not_last'); END", "DROP TRIGGER not_last"
		}
		db := testrig.OpenSQL(t, s.database)
		_, err := db.ExecContext(t.Context(), breakIt)
		require.NoError(t, err)
		output, err := s.load(csv.String())
		require.Error(t, err)
		require.Contains(t, output, "not_last")
		require.Equal(t, []string{"000001 Old 100 USD untracked"}, s.products())

		_, err = db.ExecContext(t.Context(), mendIt)
		require.NoError(t, err)
		output = s.mustLoad(csv.String())
		require.Contains(t, output, "Checking: 5,000 rows.")
		require.Contains(t, output, "Saving: 5,000 of 100,001 products.")
		require.Contains(t, output, "Imported 100,001 products.")
		products := s.products()
		require.Len(t, products, count)
		require.Equal(t, []string{"000001 Product 199 USD 1", "100001 Product 10000199 USD 100001"}, []string{products[0], products[count-1]})
	})
}
