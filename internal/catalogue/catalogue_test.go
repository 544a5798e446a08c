package catalogue_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bojanz/currency"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/orderonce/orderonce/internal/catalogue"
)

func options() catalogue.Options {
	return catalogue.Options{Currency: func(string) string { return "USD" }}
}

func read(text string) (*catalogue.Catalogue, error) {
	return catalogue.Read(strings.NewReader(text), options())
}

func TestOneCatalogueHoweverItIsSaved(t *testing.T) {
	const plain = "sku,name,price\n007,\"Crème, \"\"fine\"\"\",19.99\nA 1/b,Tea,5\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":                         plain,
		"byte order mark":               "\ufeff" + plain,
		"no-break spaces":               strings.ReplaceAll(plain, " ", "\u00a0"),
		"UTF-16":                        utf16,
		"CRLF":                          strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                            strings.ReplaceAll(plain, "\n", "\r"),
		"no last line end":              strings.TrimSpace(plain),
		"title rows":                    "Bob's 12\" price list, name and sku\n,,\n\n" + plain,
		"semicolons and decimal commas": "sep=;\nsku;name;price\n007;\"Crème, \"\"fine\"\"\";19,99\nA 1/b;Tea;5,00\n",
		"tabs":                          "note\tsku\tname\tprice\n\t007\t\"Crème, \"\"fine\"\"\"\t19.99\n\tA 1/b\tTea\t5\n",
		"header case and order":         " Price ,NAME,Sku\n19.99,\"Crème, \"\"fine\"\"\",007\n5,Tea,A 1/b\n",
		"extra columns":                 ",sku,\"two\nlines\",name,price,note,\n0,007,x,\"Crème, \"\"fine\"\"\",19.99,#N/A,\n1,A 1/b,,Tea,5\n",
		"empty rows":                    "sku,name,price\n\n,,\n007,\"Crème, \"\"fine\"\"\",19.99\n , ,,,\nA 1/b,Tea,5\n,,\n",
		"padding and a wrapped name":    "sku, name, price\n\u200b007 , \"Crème,\n\"\"fine\"\"\", 19.99\u00a0\nA 1/b, Tea, 5\n",
		"SKU guarded as a formula":      strings.Replace(plain, "007", `"=""007"""`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(text)
			require.NoError(t, err)
			require.Equal(t, []catalogue.Row{
				{SKU: "007", Name: `Crème, "fine"`, Price: 1999, Currency: "USD"},
				{SKU: "A 1/b", Name: "Tea", Price: 500, Currency: "USD"},
			}, got.Rows)
		})
	}
}

func readPrice(price, code, decimal string) (int64, error) {
	withMark := options()
	withMark.Decimal = decimal
	got, err := catalogue.Read(strings.NewReader("sku;name;price;currency\nA;Mug;"+price+";"+code), withMark)
	if err != nil {
		return 0, err
	}
	return got.Rows[0].Price, nil
}

func TestPricesAsPeopleWriteThem(t *testing.T) {
	for _, test := range []struct {
		price, code, decimal string
		want                 int64
	}{
		{"0", "", "", 0}, {"19.9", "", "", 1990}, {".5", "", "", 50}, {"0.290", "", "", 29}, {"19.9900", "", "", 1999},
		{"1.15", "", "", 115}, {"90071992547409.91", "", "", 1<<53 - 1},
		{"$1,234.50", "", "", 123450}, {"US$ 5", "", "", 500}, {"5 usd", "", "", 500}, {"1,234,567", "", "", 123456700},
		{"1.234,50 €", "eur", "", 123450}, {"1\u202f234,5", "EUR", "", 123450}, {"19,-", "EUR", "", 1900},
		{"CHF 1’234.50", "CHF", "", 123450}, {"₹1,23,456.00", "INR", "", 12345600}, {"$5", "CAD", "", 500},
		{"12,50 zł", "PLN", "", 1250}, {"12 kr.", "DKK", "", 1200}, {"£2.55", "GBP", "", 255},
		{"￥１５００", "ＪＰＹ", "", 1500}, {"１９．９９", "", "", 1999}, {"¥1500", "JPY", "", 1500}, {"1500.00", "JPY", "", 1500}, {"0.125", "KWD", "", 125}, {"1.25", "KWD", "", 1250},
		{"1.234", "KWD", ".", 1234}, {"1.234", "EUR", ",", 123400}, {"1,234", "JPY", ".", 1234},
	} {
		got, err := readPrice(test.price, test.code, test.decimal)
		require.NoError(t, err, test.price)
		require.Equal(t, test.want, got, test.price)
	}
}

func TestDoubtfulPricesAreRefused(t *testing.T) {
	for _, test := range []struct{ price, code, decimal, want string }{
		{"1.234", "", "", "ambiguous"}, {"1,234", "", "", "ambiguous"}, {"1.000", "JPY", "", "ambiguous"}, {"1.234", "KWD", "", "ambiguous"},
		{"1.234", "", ".", "more decimals than USD's 2"}, {"19.990000000000002", "", "", "more decimals"}, {"1.5", "JPY", "", "more decimals than JPY's 0"},
		{"19,99", "", ".", "not a plain number"}, {"1,23,4", "", "", "not a plain number"}, {"1 2", "", "", "not a plain number"},
		{"1.30E+03", "", "", "scientific notation"}, {"free", "", "", "not a plain number"}, {"5-10", "", "", "not a plain number"},
		{"-5", "", "", "negative"}, {"(5.00)", "", "", "negative"}, {"$-5", "", "", "negative"}, {"5-", "", "", "negative"},
		{"€5", "", "", "currency is USD"}, {"5k", "", "", "currency is USD"}, {"5%", "", "", "currency is USD"},
		{"99999999999999999999", "", "", "too large"}, {"5", "EURO", "", "ISO 4217"}, {"", "", "", "the price is empty"},
	} {
		_, err := readPrice(test.price, test.code, test.decimal)
		require.ErrorContains(t, err, "line 2: ", test.price)
		require.ErrorContains(t, err, test.want, test.price)
	}
}

// Whatever a locale's own formatter writes is read back exactly, or refused as ambiguous.
func TestFormattedPricesAreNeverMisread(t *testing.T) {
	random := mathrand.New(mathrand.NewPCG(1, 2))
	for locale, code := range map[string]string{
		"en-US": "USD", "en-GB": "GBP", "de-DE": "EUR", "fr-FR": "EUR", "de-CH": "CHF", "en-IN": "INR",
		"pt-BR": "BRL", "sv-SE": "SEK", "ja-JP": "JPY", "es-CL": "CLP", "en": "KWD",
	} {
		formatter := currency.NewFormatter(currency.NewLocale(locale))
		digits, _ := currency.GetDigits(code)
		for range 200 {
			want := random.Int64N(1 << (1 + random.IntN(52)))
			amount, err := currency.NewAmountFromInt64(want, code)
			require.NoError(t, err)
			text := formatter.Format(amount)
			got, err := readPrice(text, code, "")
			if err != nil && digits != 2 {
				require.ErrorContains(t, err, "ambiguous", text)
				continue
			}
			require.NoError(t, err, text)
			require.Equal(t, want, got, text)
		}
	}
}

func TestStockColumn(t *testing.T) {
	got, err := read("sku,name,price,stock\na,Mug,1,0\nA,Mug,1,\nB,Mug,1,1 200.0\n")
	require.NoError(t, err)
	require.True(t, got.HasStock)
	require.Equal(t, []*int64{new(int64(0)), nil, new(int64(1200))}, []*int64{got.Rows[0].Stock, got.Rows[1].Stock, got.Rows[2].Stock})

	got, err = read("sku,name,price,stok\nA,Mug,1,5\n")
	require.NoError(t, err)
	require.False(t, got.HasStock)
	require.Equal(t, []string{"stok"}, got.IgnoredColumns)
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	const header = "Title\nsku,name,price,stock\nA,\"Two\nlines\",1,1\n\n"
	for text, want := range map[string]string{
		"\n":                                "the file is empty",
		"PK\x03\x04\x00":                    "not a workbook",
		"A,Mug,1\n":                         "is a header with the columns sku, name and price",
		"\nsku;name;cost\nA;Mug;1":          `line 2: the header has no column called price; it has "sku, name, cost"`,
		"sku,name,price,Price\nA,Mug,1,2":   "line 1: two columns are called price",
		"sku,name,price\n":                  "line 1: there are no products",
		"sku,name,price,\nA,Mug,19,99":      "line 2: the row runs past the header's 3 columns",
		header + "B,Mug,19,99,":             "line 6: the row runs past the header's 4 columns",
		header + "B,Mug,1":                  "line 6: the row ends before its stock",
		header + "A,Mug,1,1":                `line 6: the sku "A" is already on line 3`,
		header + ",Total,1,1":               "line 6: the sku is empty",
		header + "5.01235E+12,Mug,1,1":      "line 6: the sku \"5.01235E+12\" was rounded by a spreadsheet",
		header + "B,#REF!,1,1":              "line 6: the name \"#REF!\" is a spreadsheet's error",
		header + "B,Cr\xe8me,1,1":           "--encoding windows-1252",
		header + "B,Mug,1,1.5":              `line 6: the stock "1.5" is not a whole number`,
		header + "B,Mug,1,-1":               `line 6: the stock "-1" is negative`,
		header + "B,Mug,1,n/a":              `line 6: the stock "n/a" is not a plain number`,
		header + "B,\"Mug,1,1\nC,Cup,1,1\n": "line 6: extraneous or missing \"",
	} {
		got, err := read(text)
		require.Nil(t, got)
		require.ErrorContains(t, err, want, text)
		require.ErrorAs(t, err, new(catalogue.Problems))
	}
}

func TestNamedEncoding(t *testing.T) {
	named := options()
	named.Encoding = "windows-1252"
	got, err := catalogue.Read(strings.NewReader("sku;name;price;currency\nA;Cr\xe8me;5 \x80;EUR"), named)
	require.NoError(t, err)
	require.Equal(t, []catalogue.Row{{SKU: "A", Name: "Crème", Price: 500, Currency: "EUR"}}, got.Rows)

	named.Encoding = "klingon"
	_, err = catalogue.Read(strings.NewReader(""), named)
	require.ErrorContains(t, err, "not a known encoding")
}

func TestProblemsAreGatheredUpToALimit(t *testing.T) {
	var text strings.Builder
	text.WriteString("sku,name,price\n")
	for i := range 100 {
		fmt.Fprintf(&text, "%d,Mug,1\n", i)
	}
	strict := options()
	strict.Check = func(catalogue.Row) error { return errors.New("the caller's rule") }
	_, err := catalogue.Read(strings.NewReader(text.String()), strict)
	var problems catalogue.Problems
	require.ErrorAs(t, err, &problems)
	require.Len(t, problems, 21)
	require.Equal(t, catalogue.Problem{Line: 21, Cause: "the caller's rule"}, problems[19])
}

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := catalogue.Read(rand.Reader, options())
	require.ErrorContains(t, err, "larger than 64 MiB")
}

func TestBrokenUploadIsNotHalfRead(t *testing.T) {
	_, err := catalogue.Read(io.MultiReader(strings.NewReader("sku,name,price\nA,Mug,1"), iotest.ErrReader(io.ErrUnexpectedEOF)), options())
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
