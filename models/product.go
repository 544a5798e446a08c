package models

// Product is an entry in the catalogue.
type Product struct {
	SKU      string `gorm:"primaryKey"`
	Name     string
	Price    int64
	Currency string
	// Stock is nil for a product whose stock is not tracked.
	Stock *int64
}

// InStock reports whether at least one can be ordered.
func (p Product) InStock() bool { return p.Stock == nil || *p.Stock > 0 }

// ProductView is a product as every caller sees it.
type ProductView struct {
	SKU      string `json:"sku"`
	Name     string `json:"name"`
	Price    int64  `json:"price"`
	Currency string `json:"currency"`
	InStock  bool   `json:"in_stock"`
}

// StockView is a product as the back office sees it.
type StockView struct {
	ProductView
	Stock *int64 `json:"stock"`
}

// View leaves out the stock level.
func (p Product) View() ProductView {
	return ProductView{SKU: p.SKU, Name: p.Name, Price: p.Price, Currency: p.Currency, InStock: p.InStock()}
}

// StockView includes the stock level.
func (p Product) StockView() StockView { return StockView{p.View(), p.Stock} }

// ProductChange creates a product or replaces one.
type ProductChange struct {
	// An empty Currency keeps the product's own, or is the shop's for a new product.
	Product
	// KeepStock leaves the stock of an existing product as it is.
	KeepStock bool
}

// Check says what is wrong with the change, if anything.
func (c ProductChange) Check() error {
	if err := CheckSKU(c.SKU); err != nil {
		return Invalid("sku", "%v", err)
	}
	var found faults
	found.note(CheckName(c.Name), "name")
	found.note(CheckAmount(c.Price), "price")
	if c.Currency != "" {
		found.note(CheckCurrency(c.Currency), "currency")
	}
	if c.Stock != nil {
		found.note(CheckAmount(*c.Stock), "stock")
	}
	return found.refusal()
}

// ParseProductChange reads the body of PUT /admin/api/products/{sku}.
func ParseProductChange(sku string, body []byte) (ProductChange, error) {
	var sent struct {
		Name     string `json:"name"`
		Price    Whole  `json:"price"`
		Currency string `json:"currency"`
		Stock    Whole  `json:"stock"`
	}
	if err := decode(body, &sent); err != nil {
		return ProductChange{}, err
	}
	if !sent.Price.Given {
		return ProductChange{}, Invalid("/price", "%v", errRequired)
	}
	change := ProductChange{
		SKU: sku, Name: sent.Name, Price: sent.Price.Value, Currency: sent.Currency,
		KeepStock: !sent.Stock.Given && !sent.Stock.Null,
	}
	if sent.Stock.Given {
		change.Stock = &sent.Stock.Value
	}
	return change, nil
}

// ParseStockDelta reads the body of POST /admin/api/products/{sku}/stock.
func ParseStockDelta(body []byte) (int64, error) {
	var sent struct {
		Delta Whole `json:"delta"`
	}
	if err := decode(body, &sent); err != nil {
		return 0, err
	}
	var found faults
	found.note(sent.Delta.checkRequired(-MaxAmount, MaxAmount), "delta")
	return sent.Delta.Value, found.refusal()
}
