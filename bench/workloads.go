package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/orderonce/orderonce/bench/load"
)

const (
	// saleUnitsPerSecond sizes a whole sale by --seconds, the same for every contestant.
	saleUnitsPerSecond = 2000
	replayedOrders     = 1000
)

var smallOrders = timed((*arena).smallOrder)

func (a *arena) retailOrder(c *load.Conn) error {
	n := a.next()
	startOrder(c, customerOf(n), keyOf(n))
	return a.place(c, a.retail.baskets[n%len(a.retail.baskets)])
}

// sale has buyers, each a different customer, ask for one unit of one product,
// and checks that as many succeed as there are units, or all if there are fewer buyers.
func (a *arena) sale(units int, limit load.Limit) (sample, error) {
	sku := a.catalogue[0]
	if _, err := a.db.Exec("UPDATE products SET stock = ? WHERE sku = ?", units, sku); err != nil {
		return sample{}, err
	}
	basket := fmt.Appendf(nil, `{"items":[{"sku":%q,"quantity":1}]}`, sku)
	var buyers, sold atomic.Int64
	result, err := a.measure(limit, func(c *load.Conn) error {
		n := a.next()
		buyers.Add(1)
		startOrder(c, "buyer-"+strconv.FormatUint(scatter(n, 0), 36), keyOf(n))
		answer, err := c.Send(basket)
		switch {
		case err != nil:
			return err
		case answer.Status == http.StatusCreated && !answer.Replayed:
			sold.Add(1)
		case answer.Status != http.StatusUnprocessableEntity || !bytes.Contains(answer.Body, []byte(`"out_of_stock"`)):
			return fmt.Errorf("want 201 or out_of_stock, got %d: %.300s", answer.Status, answer.Body)
		}
		return nil
	})
	if err != nil {
		return sample{}, err
	}
	a.placed.Add(sold.Load())
	left, err := a.db.Count("SELECT stock FROM products WHERE sku = ?", sku)
	if want := min(units, int(buyers.Load())); err == nil && (int(sold.Load()) != want || left != units-want) {
		err = fmt.Errorf("%d buyers bought %d of %d units, and %d are left", buyers.Load(), sold.Load(), units, left)
	}
	return result, err
}

func flashBefore(a *arena) (runner, error) {
	return func(length time.Duration) (sample, error) { return a.sale(plenty, load.Limit{Time: length}) }, nil
}

func flashAfter(a *arena) (runner, error) {
	return func(length time.Duration) (sample, error) { return a.sale(0, load.Limit{Time: length}) }, nil
}

func flashWhole(a *arena) (runner, error) {
	return func(length time.Duration) (sample, error) {
		units := 1 + int(length.Seconds()*saleUnitsPerSecond)
		return a.sale(units, load.Limit{Count: 2 * units})
	}, nil
}

func tokens(a *arena) (runner, error) {
	run := a.repeat(func(c *load.Conn) error {
		_, err := fetchToken(c, customerOf(a.next()))
		return err
	})
	return func(length time.Duration) (sample, error) {
		result, err := run(length)
		if err != nil {
			return sample{}, err
		}
		stored, err := a.db.Count("SELECT COUNT(*) FROM order_tokens")
		if issued := int(a.requests.Load()); err == nil && stored != issued {
			err = fmt.Errorf("%d tokens were issued, but %d are stored", issued, stored)
		}
		return result, err
	}, nil
}

// fetchToken's result is valid until the connection's next request.
func fetchToken(c *load.Conn, customer string) ([]byte, error) {
	startFor(c, customer, http.MethodGet, "/order-tokens")
	answer, err := c.Expect(http.StatusOK, nil)
	if err != nil {
		return nil, err
	}
	_, rest, _ := bytes.Cut(answer.Body, []byte(`"token":"`))
	token, _, found := bytes.Cut(rest, []byte(`"`))
	if !found {
		return nil, fmt.Errorf("no token in %.300s", answer.Body)
	}
	return token, nil
}

func replays(a *arena) (runner, error) {
	return a.repeat(func(c *load.Conn) error {
		n := a.next() % replayedOrders
		startOrder(c, customerOf(n), keyOf(n))
		answer, err := c.Expect(http.StatusCreated, a.smallBasket(c, n, customers))
		if err == nil && !answer.Replayed {
			err = errors.New("a repeated key was not answered with a replay")
		}
		return err
	}), a.placeOrders(replayedOrders)
}
