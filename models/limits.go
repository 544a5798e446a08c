package models

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bojanz/currency"
)

// The limits of a request.
const (
	MaxBodyBytes     = 1 << 20
	MaxLines         = 2000
	MaxQuantity      = 1_000_000
	MaxAmount        = 1<<53 - 1 // the largest integer that JavaScript holds exactly
	MaxSKULength     = 64
	MaxNameLength    = 255
	MaxCustomerID    = 128
	MaxMetadataBytes = 16 << 10
	MaxMetadataDepth = 16
)

var errRequired = errors.New("is required")

// Each check's error continues a sentence about the value: "… must be 1 to 64 characters long".

// CheckSKU says what is wrong with a SKU, if anything.
func CheckSKU(sku string) error {
	if sku != strings.TrimSpace(sku) {
		return errors.New("must not begin or end with a space")
	}
	return checkIdentifier(sku, MaxSKULength)
}

// CheckCustomerID says what is wrong with a customer ID, if anything.
func CheckCustomerID(id string) error { return checkIdentifier(id, MaxCustomerID) }

// CheckName says what is wrong with the name of a product or an adjustment, if anything.
func CheckName(name string) error {
	if strings.ContainsRune(name, 0) {
		return errors.New("must not hold a NUL character")
	}
	return checkText(name, MaxNameLength)
}

// CheckAmount says what is wrong with a price or a stock level, if anything.
func CheckAmount(amount int64) error { return checkRange(amount, 0, MaxAmount) }

// CheckCurrency says what is wrong with a currency code, if anything.
func CheckCurrency(code string) error {
	if code == "" || !currency.IsValid(code) {
		return errors.New("must be an ISO 4217 code in capitals, such as USD")
	}
	return nil
}

func checkIdentifier(text string, maxLength int) error {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("must not hold control characters")
	}
	return checkText(text, maxLength)
}

func checkText(text string, maxLength int) error {
	if !utf8.ValidString(text) {
		return errors.New("must be UTF-8 text")
	}
	if text == "" || utf8.RuneCountInString(text) > maxLength {
		return fmt.Errorf("must be 1 to %d characters long", maxLength)
	}
	return nil
}

func checkRange(n, least, most int64) error {
	if n < least || n > most {
		return fmt.Errorf("must be from %d to %d", least, most)
	}
	return nil
}
