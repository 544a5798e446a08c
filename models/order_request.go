package models

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orderonce/orderonce/internal/canonjson"
)

// OrderRequest is the body of POST /orders.
type OrderRequest struct {
	Items          List[Line]           `json:"items"`
	Currency       *string              `json:"currency"`
	Adjustments    List[AdjustmentLine] `json:"adjustments"`
	Metadata       JSONText             `json:"metadata"`
	ExpectedTotal  Whole                `json:"expected_total"`
	AllowDuplicate bool                 `json:"allow_duplicate"`

	canonicalMetadata []byte // nil for none
}

// Line is a line as sent.
type Line struct {
	SKU       string  `json:"sku"`
	Quantity  Whole   `json:"quantity"`
	UnitPrice Whole   `json:"unit_price"`
	Name      *string `json:"name"`
}

// AdjustmentLine is an adjustment as sent.
type AdjustmentLine struct {
	Name   string `json:"name"`
	Amount Whole  `json:"amount"`
}

// ParseOrderRequest reads and checks a body that a caller of the given kind sent.
func ParseOrderRequest(body []byte, sender CallerKind) (*OrderRequest, error) {
	var request OrderRequest
	if err := decode(body, &request); err != nil {
		return nil, err
	}
	if sender != Backend && request.setsPrices() {
		return nil, Refuse(Forbidden, "Only the shop's back end may send unit_price, name, currency or adjustments.")
	}
	if err := request.check(); err != nil {
		return nil, err
	}
	return &request, nil
}

func (r *OrderRequest) setsPrices() bool {
	return r.Currency != nil || r.Adjustments != nil ||
		slices.ContainsFunc(r.Items, func(line Line) bool { return line.UnitPrice.Given || line.Name != nil })
}

func (r *OrderRequest) check() error {
	var found faults
	if len(r.Items) == 0 {
		found.note(errors.New("must have at least one line"), "items")
	}
	for i, line := range r.Items {
		found.note(CheckSKU(line.SKU), "items", i, "sku")
		found.note(line.Quantity.checkRequired(1, MaxQuantity), "items", i, "quantity")
		found.note(CheckAmount(line.UnitPrice.Value), "items", i, "unit_price")
		if line.Name != nil {
			found.note(CheckName(*line.Name), "items", i, "name")
		}
	}
	for i, adjustment := range r.Adjustments {
		found.note(CheckName(adjustment.Name), "adjustments", i, "name")
		found.note(adjustment.Amount.checkRequired(-MaxAmount, MaxAmount), "adjustments", i, "amount")
	}
	if r.Currency != nil {
		found.note(CheckCurrency(*r.Currency), "currency")
	}
	found.note(CheckAmount(r.ExpectedTotal.Value), "expected_total")
	found.note(r.readMetadata(), "metadata")
	return found.refusal()
}

func (r *OrderRequest) readMetadata() (err error) {
	switch {
	case r.Metadata == "", r.Metadata == "null", r.Metadata == NoMetadata:
		r.Metadata = NoMetadata
		return nil
	case r.Metadata[0] != '{':
		return errors.New("must be a JSON object")
	case len(r.Metadata) > MaxMetadataBytes:
		return fmt.Errorf("must be at most %d KiB", MaxMetadataBytes>>10)
	}
	r.canonicalMetadata, err = canonjson.Append(nil, []byte(r.Metadata), MaxMetadataDepth)
	if errors.Is(err, canonjson.ErrTooDeep) {
		return fmt.Errorf("must nest at most %d levels deep", MaxMetadataDepth)
	}
	return err
}
