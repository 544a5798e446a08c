package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/catalogue"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

// MaxImportBytes is the size of the largest catalogue file.
const MaxImportBytes = catalogue.MaxBytes

const productsPerProgress = 5000

// ImportOptions adjust ImportProducts. The zero value suits most files.
type ImportOptions struct {
	// Decimal is the file's decimal mark, "." or ",". Without it, 1.234 is refused as ambiguous.
	Decimal string
	// Encoding is a label such as windows-1252, or empty for UTF-8.
	Encoding string
	// Reading, if not nil, is told now and then how many rows have been checked.
	Reading func(checked int)
	// Progress, if not nil, is told how many rows are written. They are not committed yet,
	// and the count starts over if the transaction has to.
	Progress func(written, total int)
}

// ImportSummary says what an import did.
type ImportSummary struct {
	Products       int
	IgnoredColumns []string
}

// ImportProducts creates or replaces the products of a CSV file, all of them or none. A file
// with faults is refused as InvalidRequest, with an entry in Errors for each, such as "line 3".
func (s *Service) ImportProducts(ctx context.Context, file io.Reader, options ImportOptions) (ImportSummary, error) {
	currencyOf, err := s.productCurrencies(ctx)
	if err != nil {
		return ImportSummary{}, err
	}
	checked := 0
	parsed, err := catalogue.Read(file, catalogue.Options{
		Currency: currencyOf, Decimal: options.Decimal, Encoding: options.Encoding,
		Check: func(row catalogue.Row) error {
			if checked++; checked%productsPerProgress == 0 && options.Reading != nil {
				options.Reading(checked)
			}
			return cmp.Or(ctx.Err(), checkImportedRow(row))
		},
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return ImportSummary{}, importRefusal(err)
	}

	changes := make([]models.ProductChange, len(parsed.Rows))
	for i, row := range parsed.Rows {
		changes[i] = models.ProductChange{Product: models.Product(row), KeepStock: !parsed.HasStock}
	}
	// Sorted as a whole, so that the parts too take their locks in order.
	slices.SortFunc(changes, func(a, b models.ProductChange) int { return strings.Compare(a.SKU, b.SKU) })
	err = txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		written := 0
		for part := range slices.Chunk(changes, productsPerProgress) {
			if err := s.saveProducts(tx, part); err != nil {
				return err
			}
			if written += len(part); options.Progress != nil {
				options.Progress(written, len(changes))
			}
		}
		return nil
	})
	if err != nil {
		return ImportSummary{}, fmt.Errorf("save the products: %w", err)
	}
	return ImportSummary{Products: len(changes), IgnoredColumns: parsed.IgnoredColumns}, nil
}

// productCurrencies tells the currency that a product keeps if its row names none. It must be
// known before the price is read, because it decides whether 15 is 15 minor units or 1,500.
func (s *Service) productCurrencies(ctx context.Context) (func(sku string) string, error) {
	var others []models.Product
	currencies := map[string]string{}
	err := s.read(ctx).Select("sku", "currency").Where("currency <> ?", s.config.Currency).
		FindInBatches(&others, rowsPerQuery, func(*gorm.DB, int) error {
			for _, product := range others {
				currencies[product.SKU] = product.Currency
			}
			return nil
		}).Error
	if err != nil {
		return nil, fmt.Errorf("read the products' currencies: %w", err)
	}
	return func(sku string) string { return cmp.Or(currencies[sku], s.config.Currency) }, nil
}

func checkImportedRow(row catalogue.Row) error {
	refusal, refused := errors.AsType[*models.Error](models.ProductChange{Product: models.Product(row)}.Check())
	if !refused {
		return nil
	}
	fault := refusal.Errors[0]
	return fmt.Errorf("the %s %s", strings.TrimPrefix(fault.Pointer, "/"), fault.Detail)
}

func importRefusal(err error) error {
	problems, refused := errors.AsType[catalogue.Problems](err)
	if !refused {
		return err
	}
	refusal := models.Refuse(models.InvalidRequest, "Nothing was imported.\n%v", problems)
	for _, problem := range problems {
		place := "file"
		if problem.Line > 0 {
			place = fmt.Sprint("line ", problem.Line)
		}
		refusal.Errors = append(refusal.Errors, models.FieldError{Pointer: place, Detail: problem.Cause})
	}
	return refusal
}
