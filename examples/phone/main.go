//go:build unix

// Phone plays a shop's mobile app. It takes orders while offline, keeps them on
// disk, and sends each exactly once however often it is killed.
//
//	phone --customer ada order MUG=2 TEA=1
//	phone --customer ada pending
//	PHONE_JWT=… phone --customer ada sync
package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/client"
)

type phone struct {
	URL      string        `default:"http://127.0.0.1:8080" help:"The OrderOnce service."`
	Dir      string        `default:"phone-orders" help:"Where orders wait."`
	Customer string        `required:"" help:"The customer who is signed in."`
	JWT      string        `env:"PHONE_JWT" help:"The customer's login, for sync and void."`
	RetryFor time.Duration `default:"1m" help:"How long to keep trying an order."`

	Order   orderCommand   `cmd:"" help:"Queue an order. Needs no network."`
	Pending pendingCommand `cmd:"" help:"List the queue."`
	Sync    syncCommand    `cmd:"" help:"Send the queue."`
	Void    voidCommand    `cmd:"" help:"Give up a queued order."`
}

func main() {
	var app phone
	command := kong.Parse(&app, kong.Description("Plays a shop's mobile app."))
	shop, err := app.connect()
	command.FatalIfErrorf(err)
	command.BindTo(context.Background(), (*context.Context)(nil))
	command.FatalIfErrorf(command.Run(shop))
}

func (p *phone) connect() (*client.Client, error) {
	store, err := client.OpenDirStore(p.Dir)
	if err != nil {
		return nil, err
	}
	return client.New(client.Config{
		URL:        p.URL,
		Store:      store,
		CustomerID: p.Customer,
		JWT:        func(context.Context) (string, error) { return p.JWT, nil },
		RetryFor:   p.RetryFor,
		OnSettled:  show,
	})
}

// show runs before the order leaves the queue, so a kill can repeat a line but never lose one.
func show(_ context.Context, outcome client.Outcome) error {
	if outcome.Refusal != nil {
		_, err := fmt.Println("refused", outcome.Key, outcome.Refusal)
		return err
	}
	_, err := fmt.Println("placed", outcome.Key)
	return err
}

type orderCommand struct {
	Basket map[string]int64 `arg:"" help:"What to buy, as SKU=QUANTITY."`
	Again  bool             `help:"Order it even if it repeats a recent order."`
}

func (o *orderCommand) Run(ctx context.Context, shop *client.Client) error {
	request := client.Request{AllowDuplicate: o.Again}
	for _, sku := range slices.Sorted(maps.Keys(o.Basket)) {
		request.Items = append(request.Items, client.Item{SKU: sku, Quantity: o.Basket[sku]})
	}
	key := client.NewKey()
	if err := shop.Queue(ctx, key, request); err != nil {
		return err
	}
	fmt.Println("queued", key)
	return nil
}

type pendingCommand struct{}

func (pendingCommand) Run(ctx context.Context, shop *client.Client) error {
	queue, err := shop.Pending(ctx)
	for _, pending := range queue {
		fmt.Println(pending.Key, string(pending.Request))
	}
	return err
}

var errSignedOut = errors.New("this needs the customer's login: set PHONE_JWT")

type syncCommand struct{}

func (syncCommand) Run(ctx context.Context, app *phone, shop *client.Client) error {
	if app.JWT == "" {
		return errSignedOut
	}
	_, err := shop.Resume(ctx)
	return err
}

type voidCommand struct {
	Key string `arg:"" help:"The key that order printed."`
}

func (v *voidCommand) Run(ctx context.Context, app *phone, shop *client.Client) error {
	if app.JWT == "" {
		return errSignedOut
	}
	_, err := shop.Void(ctx, v.Key)
	return err
}
