package cmd

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

var sampleProducts = []models.Product{
	{SKU: "APRON", Name: "Linen apron", Price: 3400, Stock: new(int64(40))},
	{SKU: "BEANS", Name: "Espresso beans, 500 g", Price: 1650},
	{SKU: "BOARD", Name: "Oak chopping board", Price: 4200, Stock: new(int64(25))},
	{SKU: "CANDLE", Name: "Beeswax candle", Price: 950, Stock: new(int64(200))},
	{SKU: "GRINDER", Name: "Hand coffee grinder", Price: 6900, Stock: new(int64(2))},
	{SKU: "HONEY", Name: "Wildflower honey", Price: 825, Stock: new(int64(80))},
	{SKU: "KETTLE", Name: "Copper kettle", Price: 11900, Stock: new(int64(0))},
	{SKU: "MUG", Name: "Stoneware mug", Price: 1800, Stock: new(int64(500))},
	{SKU: "NOTEBOOK", Name: "Recipe notebook", Price: 1200},
	{SKU: "TEA", Name: "Loose-leaf breakfast tea", Price: 750},
	{SKU: "TEAPOT", Name: "Cast-iron teapot", Price: 5400, Stock: new(int64(15))},
	{SKU: "TOWEL", Name: "Striped tea towel", Price: 1100, Stock: new(int64(120))},
}

// startDemo stocks an empty catalogue, so that it never overwrites a real one, and says what to try.
func (c *serveCommand) startDemo(ctx context.Context, orders *service.Service, console console, url string) error {
	catalogue, err := orders.Products(ctx, "", models.Paging{Limit: 1})
	if err != nil {
		return err
	}
	if len(catalogue.Data) == 0 {
		for _, product := range sampleProducts {
			if _, _, err := orders.PutProduct(ctx, models.ProductChange{Product: product}); err != nil {
				return err
			}
		}
	}
	fmt.Fprintf(console.out, `
Order page:  %[1]s/
Admin pages: %[1]s/admin
API:         %[1]s/docs

Send this twice. It makes one order, and the second answer says Idempotent-Replayed: true.

  curl -i %[1]s/orders -H 'Authorization: Bearer %[2]s' -H 'X-Customer-Id: demo' \
    -H 'Idempotency-Key: %[3]s' -d '{"items":[{"sku":"MUG","quantity":2}]}'

Then count the orders:

  curl %[1]s/orders -H 'Authorization: Bearer %[2]s' -H 'X-Customer-Id: demo'

`, url, c.APIKey[0], uuid.NewString())
	return nil
}
