package cmd

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/time/rate"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

type productsCommand struct {
	Import importCommand `cmd:"" help:"Create or update products from a CSV file: all rows, or none."`
}

type importCommand struct {
	databaseFlag
	File      *os.File `arg:"" help:"A CSV file with the columns sku, name and price, and optionally currency and stock; - for standard input."`
	NoMigrate bool     `help:"Do not create or upgrade the database's tables first."`
	Currency  string   `default:"USD" help:"The currency of new products whose row names none."`
	Decimal   string   `default:"auto" enum:"auto,point,comma" help:"The file's decimal mark: point or comma. With auto, a number such as 1.234 is refused as ambiguous."`
	Encoding  string   `default:"utf-8" help:"The file's encoding, such as windows-1252 or shift_jis."`
}

var decimalMarks = map[string]string{"point": ".", "comma": ","}

func (c *importCommand) Run(ctx context.Context, console console) error {
	defer c.File.Close()
	if err := models.CheckCurrency(c.Currency); err != nil {
		return fmt.Errorf("--currency %w", err)
	}
	db, err := c.open(ctx, !c.NoMigrate)
	if err != nil {
		return err
	}
	defer db.Close()

	count := func(n int) string { return humanize.Comma(int64(n)) }
	reading, saving := rate.Sometimes{Interval: time.Second}, rate.Sometimes{Interval: time.Second}
	summary, err := service.New(db, service.Config{Currency: c.Currency}).ImportProducts(ctx, c.File, service.ImportOptions{
		Decimal:  decimalMarks[c.Decimal],
		Encoding: c.Encoding,
		Reading: func(checked int) {
			reading.Do(func() { fmt.Fprintf(console.err, "Checking: %s rows.\n", count(checked)) })
		},
		Progress: func(written, total int) {
			if written < total {
				saving.Do(func() { fmt.Fprintf(console.err, "Saving: %s of %s products.\n", count(written), count(total)) })
			}
		},
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(console.out, "Imported %s %s.\n", count(summary.Products), english.PluralWord(summary.Products, "product", ""))
	if len(summary.IgnoredColumns) > 0 {
		fmt.Fprintf(console.out, "Ignored the columns %.60q.\n", summary.IgnoredColumns)
	}
	return nil
}
