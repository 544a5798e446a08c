package web

import (
	"slices"
	"time"

	"github.com/orderonce/orderonce/models"
)

// SignInPage asks for the password. Next is the page to show afterwards.
type SignInPage struct {
	Shut bool
	Next string
}

// ProblemPage has nothing but a refusal to show.
type ProblemPage struct{ Title string }

// Period is a choice on the overview.
type Period struct {
	Name, Label string
	Steps       int
	Step        time.Duration
}

// OverviewPage shows the figures of one period.
type OverviewPage struct {
	*models.Overview
	Periods []Period
	Chosen  Period
}

// Filter is a list's filter as it was typed, and where the list leads.
type Filter struct {
	State, Source, Status, CustomerID, From, Before string
	// Next and Export are addresses. Next is empty on the last page.
	Next, Export string
}

// TokensPage lists keys.
type TokensPage struct {
	Filter
	Tokens []*models.Token
}

// TokenPage tells one key's story.
type TokenPage struct{ *models.Story }

// OrdersPage lists orders.
type OrdersPage struct {
	Filter
	Orders []*models.Order
}

// SearchPage shows the customer, and the keys, that a search found.
type SearchPage struct {
	Text     string
	Customer *Customer
	models.Found
}

// Customer is what someone has been doing lately.
type Customer struct {
	ID     string
	Orders []*models.Order
	// HasOlder says that Orders is not all of them.
	HasOlder bool
	Doubles  []models.Pair
	Attempts []models.Attempt
}

// OrderPage shows one order.
type OrderPage struct {
	*models.Order
	Adjusted   []models.Adjustment
	Story      *models.Story
	Lookalikes []models.Pair
}

// Doubled reports whether the order and a lookalike both stand.
func (p OrderPage) Doubled() bool { return slices.ContainsFunc(p.Lookalikes, models.Pair.Stands) }

// Stopped counts the duplicates of the order that its story tells of.
func (p OrderPage) Stopped() int64 {
	var stopped models.Stopped
	for _, attempt := range p.Story.Attempts {
		if attempt.Outcome != models.Outcome(models.PossibleDuplicate) || attempt.EarlierOrder == p.OrderNo {
			stopped.Count(attempt.Outcome, attempt.Times)
		}
	}
	return stopped.Total()
}

// RepeatsPage lists the orders that buyers repeated on purpose.
type RepeatsPage struct {
	Pairs []models.Pair
	Next  string
}

// ProductsPage lists the catalogue.
type ProductsPage struct {
	Search   string
	Products []models.Product
	Next     string
}

// ProductForm is a product as it was typed.
type ProductForm struct{ SKU, Name, Price, Currency, Stock string }

// NewProductPage adds a product.
type NewProductPage struct{ ProductForm }

// ProductPage edits a product. AdjustmentKey makes its stock form count once, however often it is sent.
type ProductPage struct {
	Product       models.Product
	Form          ProductForm
	AdjustmentKey string
}

// ImportPage takes a catalogue, and tells what came of the last.
type ImportPage struct {
	Decimal, Encoding string
	Imported          int64
	IgnoredColumns    []string
}

// EventsPage lists events: all, the undelivered ones, or one order's.
type EventsPage struct {
	Undelivered bool
	OrderNo     string
	Events      []*models.Event
	// Webhooks says that events are being sent somewhere.
	Webhooks bool
	// Here is the address to come back to after sending one again.
	Here, Next string
}

func (SignInPage) place() (file, section string)     { return "sign-in", "" }
func (ProblemPage) place() (file, section string)    { return "problem", "" }
func (OverviewPage) place() (file, section string)   { return "overview", "overview" }
func (TokensPage) place() (file, section string)     { return "tokens", "tokens" }
func (TokenPage) place() (file, section string)      { return "token", "tokens" }
func (OrdersPage) place() (file, section string)     { return "orders", "orders" }
func (SearchPage) place() (file, section string)     { return "search", "orders" }
func (OrderPage) place() (file, section string)      { return "order", "orders" }
func (RepeatsPage) place() (file, section string)    { return "repeats", "repeats" }
func (ProductsPage) place() (file, section string)   { return "products", "products" }
func (NewProductPage) place() (file, section string) { return "new-product", "products" }
func (ProductPage) place() (file, section string)    { return "product", "products" }
func (ImportPage) place() (file, section string)     { return "import", "products" }
func (EventsPage) place() (file, section string)     { return "events", "events" }
