package models

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/bojanz/currency"
)

// Money is an amount in the minor units of a currency.
type Money struct {
	Minor    int64
	Currency string
}

var moneyFormat = currency.NewFormatter(currency.NewLocale("en"))

func (m Money) amount() currency.Amount {
	amount, _ := currency.NewAmountFromInt64(m.Minor, m.Currency) // a stored currency has been checked
	return amount
}

// String is the amount for a reader, such as $1,234.50.
func (m Money) String() string { return moneyFormat.Format(m.amount()) }

// Decimal is the amount for a form or a spreadsheet, such as 1234.50.
func (m Money) Decimal() string { return m.amount().Number() }

var plainDecimal = regexp.MustCompile(`^\d{1,16}(?:\.(\d+))?$`)

// ParsePrice reads what Decimal writes. Its error continues a sentence about the price.
func ParsePrice(text, code string) (int64, error) {
	parts := plainDecimal.FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New("must be a plain number, such as 19.99")
	}
	if digits, _ := currency.GetDigits(code); len(parts[1]) > int(digits) {
		return 0, fmt.Errorf("has more decimals than %s's %d", code, digits)
	}
	amount, err := currency.NewAmount(text, code)
	if err != nil {
		return 0, err
	}
	minor, err := amount.Int64()
	if err != nil || minor > MaxAmount {
		return 0, fmt.Errorf("must be at most %s", Money{MaxAmount, code}.Decimal())
	}
	return minor, nil
}
