//go:build linux

package faults

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/google/uuid"
)

// The catalogue. Scarce products sell out all the time, and cancellations and deliveries bring them back.
const (
	plentifulProducts, plentifulStock = 100, 100_000_000
	scarceProducts, scarceStock       = 3, 20
)

func plentifulSKU(n int) string { return fmt.Sprint("plenty-", n) }
func scarceSKU(n int) string    { return fmt.Sprint("scarce-", n) }

// buyer acts out one story after another, each for a new customer. The seed decides the
// stories, keys and baskets; the order in which they meet the faults is up to the machine.
type buyer struct {
	ctx    context.Context
	ledger *ledger
	doors  []string // base URLs
	random *rand.Rand
	past   []*purchase
	// idle holds a token until about the time when it expires.
	idle      *purchase
	idleUntil time.Time
}

// stories lists what buyers do, with each story's share of the whole.
var stories = []struct {
	share int
	act   func(b *buyer)
}{
	{53, (*buyer).orderOnce},
	{2, (*buyer).dawdle},
	{8, (*buyer).clickManyTimes},
	{7, (*buyer).voidWhileOrdering},
	{5, (*buyer).hangUpAndVoid},
	{4, (*buyer).editBasketMidway},
	{7, (*buyer).orderInSeveralTabs},
	{7, (*buyer).cancelTwice},
	{6, (*buyer).comeBackLater},
	{1, (*buyer).deliverStock},
}

func (b *buyer) actOneStory() {
	if p := b.idle; p != nil && time.Now().After(b.idleUntil) {
		b.idle = nil
		Together(3, func(int) Answer { return b.settle(p, place, 0) })
	}
	draw := b.random.IntN(100)
	for _, story := range stories {
		if draw -= story.share; draw < 0 {
			story.act(b)
			return
		}
	}
}

func (b *buyer) orderOnce() {
	b.settle(b.newPurchase(), place, 0)
}

func (b *buyer) clickManyTimes() {
	p := b.newPurchase()
	Together(2+b.random.IntN(3), func(int) Answer { return b.settle(p, place, 0) })
}

// dawdle uses a token so late that instances whose clocks differ disagree on whether it has expired.
func (b *buyer) dawdle() {
	customer, lines, wait := b.newCustomer(), b.newBasket(), tokenTTL-UpTo(b.random, ClockSkew)
	if b.idle == nil {
		b.idle = b.add(&purchase{customer: customer, key: b.fetchToken(customer), lines: lines})
		b.idleUntil = time.Now().Add(wait)
	}
}

func (b *buyer) voidWhileOrdering() {
	p, delay := b.newPurchase(), b.moment()
	both(func() { b.settle(p, place, 0) }, func() {
		time.Sleep(delay)
		b.settle(p, void, 0)
	})
	b.settle(p, place, 0)
}

func (b *buyer) hangUpAndVoid() {
	p := b.newPurchase()
	impatient, stop := context.WithTimeout(b.ctx, b.moment())
	defer stop()
	b.attempt(impatient, p, place, 0)
	b.settle(p, void, 0)
}

func (b *buyer) editBasketMidway() {
	p := b.newPurchase()
	Together(2, func(basket int) Answer { return b.settle(p, place, basket) })
}

func (b *buyer) orderInSeveralTabs() {
	customer, lines := b.newCustomer(), b.newBasket()
	tabs := make([]*purchase, 2+b.random.IntN(2))
	for i := range tabs {
		tabs[i] = b.add(&purchase{customer: customer, key: b.newKey(customer), lines: lines, hasRivals: true})
	}
	start := time.Now()
	answers := Tally(Together(len(tabs), func(i int) Answer { return b.settle(tabs[i], place, 0) }))
	// A long outage may outlast the window, and an instance whose clock is ahead closes it early.
	if answers["201"]+answers["201 replayed"] > 1 && time.Since(start) < Window-ClockSkew {
		b.ledger.report(WindowLeak, "%s at %.3fs: %v", customer, b.ledger.now().Seconds(), answers)
	}
}

func (b *buyer) cancelTwice() {
	p := b.newPurchase()
	b.settle(p, place, 0)
	Together(2, func(int) Answer { return b.settle(p, cancel, 0) })
	b.settle(p, look, 0)
}

// comeBackLater returns to an old key, whose stored answer the sweep has often removed.
func (b *buyer) comeBackLater() {
	if len(b.past) == 0 {
		return
	}
	b.settle(OneOf(b.random, b.past), OneOf(b.random, []verb{place, place, void, look}), b.random.IntN(2))
}

func (b *buyer) deliverStock() {
	const units = 10
	sku := scarceSKU(b.random.IntN(scarceProducts))
	request := Request{
		Method: http.MethodPost, Path: "/admin/api/products/" + sku + "/stock",
		Key: b.newUUID(), Body: fmt.Sprintf(`{"delta":%d}`, units),
	}
	Together(2, func(int) Answer { return b.expectOK(request) })
	b.ledger.locked(func() { b.ledger.supplied[sku] += units })
}

func (b *buyer) newPurchase() *purchase {
	customer := b.newCustomer()
	p := b.add(&purchase{customer: customer, key: b.newKey(customer), lines: b.newBasket()})
	b.past = append(b.past, p)
	return p
}

func (b *buyer) add(p *purchase) *purchase {
	b.ledger.locked(func() { b.ledger.purchases = append(b.ledger.purchases, p) })
	return p
}

func (b *buyer) newCustomer() string { return fmt.Sprintf("customer-%x", b.random.Uint64()) }

func (b *buyer) newKey(customer string) string {
	if b.random.IntN(5) == 0 {
		return b.fetchToken(customer)
	}
	return b.newUUID()
}

func (b *buyer) fetchToken(customer string) string {
	return b.expectOK(Get(customer, "/order-tokens")).Token
}

func (b *buyer) newUUID() string {
	return uuid.NewSHA1(uuid.NameSpaceOID, binary.BigEndian.AppendUint64(nil, b.random.Uint64())).String()
}

// newBasket returns one to three lines of different products.
func (b *buyer) newBasket() []Line {
	lines := make([]Line, 1+b.random.IntN(3))
	product := b.random.IntN(plentifulProducts)
	for i := range lines {
		product = (product + 1 + b.random.IntN(plentifulProducts/len(lines)-1)) % plentifulProducts
		lines[i] = Line{SKU: plentifulSKU(product), Quantity: 1 + b.random.IntN(3)}
	}
	if b.random.IntN(15) == 0 {
		lines[0].SKU = scarceSKU(b.random.IntN(scarceProducts))
	}
	return lines
}

// moment returns a delay of up to about the time that an order takes under load.
func (b *buyer) moment() time.Duration {
	return UpTo(b.random, time.Millisecond<<b.random.IntN(6))
}

func (b *buyer) anyDoor() string { return b.doors[rand.IntN(len(b.doors))] }

func (b *buyer) attempt(ctx context.Context, p *purchase, asked verb, basket int) Answer {
	op := operation{verb: asked, call: b.ledger.now()}
	if asked == place {
		op.basket = basket
	}
	answer := p.request(op).Send(ctx, b.anyDoor())
	b.ledger.record(p, op, answer)
	return answer
}

func (b *buyer) settle(p *purchase, asked verb, basket int) Answer {
	answer := settle(b.ctx, func(ctx context.Context) Answer { return b.attempt(ctx, p, asked, basket) })
	if answer.Unknown() {
		b.ledger.report(NeverAnswered, "%s %s: %s", asked, p.key, answer)
	}
	return answer
}

func (b *buyer) expectOK(request Request) Answer {
	answer := settle(b.ctx, func(ctx context.Context) Answer { return request.Send(ctx, b.anyDoor()) })
	if answer.Unknown() {
		b.ledger.report(NeverAnswered, "%s: %s", request.Path, answer)
	} else if answer.Status != http.StatusOK {
		b.ledger.report(StrangeAnswer, "%s: %s", request.Path, answer)
	}
	return answer
}

func both(first, second func()) {
	var group sync.WaitGroup
	group.Go(first)
	second()
	group.Wait()
}
