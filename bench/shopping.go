package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/orderonce/orderonce/bench/load"
	"github.com/orderonce/orderonce/internal/testrig"
)

// A request is a pure function of its number. Every contestant so gets the same requests,
// and a replay needs no memory.

const (
	products       = 4000
	plenty         = 1_000_000_000 // units of stock
	customers      = 100_003       // a prime, so that a customer meets every basket of a list before one comes round again
	customerStride = 61_803
	firstPrice     = 100 // of the first product; each costs a cent more than the last
	apiKey         = "Bearer " + testrig.APIKey
)

// newCatalogue is the given SKUs, made up to the number of products.
func newCatalogue(skus []string) []string {
	catalogue := slices.Clone(skus)
	for len(catalogue) < products {
		catalogue = append(catalogue, fmt.Sprintf("P%05d", len(catalogue)))
	}
	return catalogue
}

// scatter turns a number into one that looks random.
func scatter(n int, stream uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // spreads neighbouring seeds
	var source rand.PCG
	source.Seed(uint64(n)*golden, stream)
	return source.Uint64()
}

// keyOf is a random UUID, which is the worst kind of key for an index.
func keyOf(n int) string {
	var key uuid.UUID
	binary.BigEndian.PutUint64(key[:8], scatter(n, 1))
	binary.BigEndian.PutUint64(key[8:], scatter(n, 2))
	key[6], key[8] = key[6]&0x0f|0x40, key[8]&0x3f|0x80
	return key.String()
}

// customerOf goes round the customers in a scattered order.
func customerOf(n int) string {
	return "customer-" + strconv.Itoa(n*customerStride%customers)
}

// appendBasket appends an order of the given number of different products. Requests go round a number
// of shoppers, and none ever repeats a basket, which would fall into the duplicate window: the
// first line has the largest quantity, and its product and quantity spell out the shopper's visit.
func appendBasket(body []byte, catalogue []string, n, shoppers, lines int) []byte {
	visit := n / shoppers
	product := int(scatter(n%shoppers, 3)%products) + visit
	quantity := 4 + visit/products
	body = append(body, `{"items":[`...)
	for line := range lines {
		body = append(body, `{"sku":"`...)
		body = append(body, catalogue[product%products]...)
		body = append(body, `","quantity":`...)
		body = strconv.AppendInt(body, int64(quantity), 10)
		body = append(body, "},"...)
		chance := scatter(n, uint64(4+line))
		product += 1 + int(chance%uint64(products/lines)) // the steps never add up to a full circle
		quantity = 1 + int(chance>>32%3)
	}
	return append(body[:len(body)-1], "]}"...)
}

// smallBasket has 1 to 5 lines, and lives in the connection's scratch space.
func (a *arena) smallBasket(c *load.Conn, n, shoppers int) []byte {
	c.Scratch = appendBasket(c.Scratch[:0], a.catalogue, n, shoppers, 1+int(scatter(n, 0)%5))
	return c.Scratch
}

// next numbers a new request.
func (a *arena) next() int { return int(a.requests.Add(1) - 1) }

// startFor begins a back end's request on a customer's behalf.
func startFor(c *load.Conn, customer, method, path string) {
	c.Start(method, path)
	c.Header("Authorization", apiKey)
	c.Header("X-Customer-Id", customer)
}

func startOrder(c *load.Conn, customer, key string) {
	startFor(c, customer, http.MethodPost, "/orders")
	c.Header("Idempotency-Key", key)
}

// place sends an order that has been begun, and insists that it is placed afresh.
func (a *arena) place(c *load.Conn, basket []byte) error {
	answer, err := c.Expect(http.StatusCreated, basket)
	if err != nil {
		return err
	}
	if answer.Replayed {
		return fmt.Errorf("a new key was answered with a replay: %.300s", answer.Body)
	}
	a.placed.Add(1)
	return nil
}

// smallOrder is the standard piece of work: a back end places 1 to 5 lines under a new UUID.
func (a *arena) smallOrder(c *load.Conn) error {
	n := a.next()
	startOrder(c, customerOf(n), keyOf(n))
	return a.place(c, a.smallBasket(c, n, customers))
}

// placeOrders places small orders ahead of a measurement.
func (a *arena) placeOrders(count int) error {
	_, err := a.crowd.Run(a.ctx, load.Limit{Count: count}, a.smallOrder)
	return err
}
