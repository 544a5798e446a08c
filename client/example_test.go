//go:build unix

package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/orderonce/orderonce/client"
)

func Example() {
	ctx := context.Background()
	store, err := client.OpenDirStore("pending-orders")
	if err != nil {
		log.Fatal(err)
	}
	shop, err := client.New(client.Config{URL: "https://orders.example.com", APIKey: os.Getenv("ORDERONCE_API_KEY"), Store: store})
	if err != nil {
		log.Fatal(err)
	}

	// First finish what an earlier run left unsettled.
	if _, err := shop.Resume(ctx); err != nil {
		log.Print(err)
	}

	order, err := shop.For("customer-7").Place(ctx, client.NewKey(), client.Request{Items: []client.Item{{SKU: "MUG", Quantity: 2}}})
	refusal, refused := errors.AsType[*client.Refusal](err)
	switch {
	case err == nil:
		fmt.Println("placed", order.OrderNo)
	case refused:
		fmt.Println("not placed:", refusal.Code)
	case errors.Is(err, client.ErrUnsettled):
		fmt.Println("not known yet; the next Resume will tell")
	default:
		fmt.Println("not sent:", err)
	}
}
