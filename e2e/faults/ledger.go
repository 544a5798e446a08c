//go:build linux

package faults

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ledger is all that the buyers were told.
type ledger struct {
	start  time.Time
	orders atomic.Int64 // keys known to have an order

	// fed holds the statuses that the feed announced for each key. It belongs to the follower.
	fed map[string][]string

	mu         sync.Mutex
	purchases  []*purchase
	supplied   map[string]int
	answers    map[string]int
	violations map[Violation][]string
}

// A Violation is a kind of broken promise.
type Violation string

// What the rig looks for.
const (
	StrangeAnswer   Violation = "an answer that no fault excuses"
	NeverAnswered   Violation = "a request that was never settled"
	ChangedReplay   Violation = "a replay that differs from the first answer"
	Contradiction   Violation = "answers about one key that contradict each other or the tables"
	LostOrder       Violation = "a 201 whose order is not stored"
	OrderAfterVoid  Violation = "an order under a key that was voided or had expired"
	DuplicateOrder  Violation = "two orders under one key"
	StrayOrder      Violation = "an order that no buyer sent"
	PartialOrder    Violation = "an order without its lines, its total or its events"
	WindowLeak      Violation = "one customer's basket ordered twice inside the window"
	WrongStock      Violation = "stock that does not match the orders"
	WrongFeed       Violation = "an event that the feed missed, repeated or made up"
	AuditComplaints Violation = "a failed audit"
)

func newLedger() *ledger {
	return &ledger{
		fed:      map[string][]string{},
		supplied: map[string]int{}, answers: map[string]int{}, violations: map[Violation][]string{},
	}
}

func (l *ledger) now() time.Duration { return time.Since(l.start) }

func (l *ledger) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// report keeps the first few examples of each violation.
func (l *ledger) report(violation Violation, format string, args ...any) {
	const maxExamples = 5
	l.locked(func() {
		if len(l.violations[violation]) < maxExamples {
			l.violations[violation] = append(l.violations[violation], fmt.Sprintf(format, args...))
		}
	})
}

// purchase is one key and its history.
type purchase struct {
	customer, key string
	lines         []Line
	hasRivals     bool

	mu        sync.Mutex
	history   []operation
	ordered   bool
	firstBody uint32 // a checksum of the first 201
}

// basket returns the purchase's lines (0), or the same with one more of the first product (1).
func (p *purchase) basket(which int) []Line {
	lines := slices.Clone(p.lines)
	lines[0].Quantity += which
	return lines
}

func (p *purchase) request(op operation) Request {
	switch op.verb {
	case place:
		return Place(p.customer, p.key, p.basket(op.basket)...)
	case void:
		return Void(p.customer, p.key)
	case cancel:
		return Cancel(p.customer, p.key)
	default:
		return Get(p.customer, "/orders/"+p.key)
	}
}

// record adds an answered or abandoned request to the history of its key.
func (l *ledger) record(p *purchase, op operation, answer Answer) {
	op.done = l.now()
	l.locked(func() { l.answers[answer.kind()]++ })
	p.mu.Lock()
	defer p.mu.Unlock()

	// A copy that nginx gave up on may have taken effect, or may yet.
	resent := strings.Contains(answer.Header.Get(UpstreamsHeader), ",")
	// A request that outlasts the run's short retention can find its own order with the answer swept.
	outlasted := answer.Replayed() && op.done-op.call > retention-ClockSkew
	if answer.Unknown() || resent || outlasted {
		p.addUnknown(op)
	}
	if answer.Unknown() {
		return
	}
	if op.outcome = p.interpret(op.verb, answer); op.outcome == unknown {
		l.report(StrangeAnswer, "%s %s: %s", op.verb, p.key, answer)
		p.addUnknown(op)
		return
	}
	if answer.Order.OrderNo == p.key {
		op.createdAt, op.cancelled = answer.Order.CreatedAt.UnixMicro(), answer.Order.Status == "cancelled"
		if !p.ordered {
			p.ordered = true
			l.orders.Add(1)
		}
	}
	if answer.Status == http.StatusCreated && !op.cancelled {
		sum := crc32.ChecksumIEEE(answer.Body)
		if p.firstBody != 0 && p.firstBody != sum {
			l.report(ChangedReplay, "%s: %s", p.key, answer)
		}
		p.firstBody = sum
	}
	p.history = append(p.history, op)
}

// addUnknown keeps only the earliest of like operations. A key changes each way once at
// most, so that one explains whatever a later one could, and the search stays small.
func (p *purchase) addUnknown(op operation) {
	op.outcome = unknown
	for i, earlier := range p.history {
		if earlier.outcome == unknown && earlier.verb == op.verb && earlier.basket == op.basket {
			p.history[i].call = min(earlier.call, op.call)
			return
		}
	}
	p.history = append(p.history, op)
}

// interpret returns unknown for an answer that the request should never get.
func (p *purchase) interpret(asked verb, answer Answer) outcome {
	switch kind := answer.kind(); {
	case asked == place:
		if kind == "422 possible_duplicate" && p.hasRivals {
			return refused
		}
		if known, ok := placeOutcomes[kind]; ok {
			return known
		}
	case asked == void && kind == "200" && answer.State == "voided":
		return closed
	case kind == "200":
		return found
	case asked != void && kind == "404 not_found":
		return absent
	}
	return unknown
}

var placeOutcomes = map[string]outcome{
	"201":               created,
	"201 replayed":      replayed,
	"422 key_reused":    reused,
	"422 out_of_stock":  refused,
	"422 key_voided":    closed,
	"422 token_expired": closed,
}
