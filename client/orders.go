package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Place saves the order under key, sends it until its outcome is known, and
// returns it. Calling Place again with the same key and request is safe, and
// returns the same order. The package documentation describes the errors.
//
// Before it returns a [*Refusal], Place voids the key: an earlier copy of the
// request could still be on its way, and must not become an order unseen.
func (c *Client) Place(ctx context.Context, key string, request Request) (*Order, error) {
	pending, err := c.save(ctx, key, request)
	if err != nil {
		return nil, err
	}
	outcome, err := c.settle(ctx, pending)
	switch {
	case err != nil:
		return nil, err
	case outcome.Refusal != nil:
		return nil, outcome.Refusal
	}
	return outcome.Order, nil
}

// Queue saves the order under key for a later [Client.Resume]. It needs no network.
func (c *Client) Queue(ctx context.Context, key string, request Request) error {
	_, err := c.save(ctx, key, request)
	return err
}

// Resume settles the customer's saved orders, oldest first, and returns their
// outcomes. A back end with no CustomerID settles every customer's. It stops at
// the first that stays unsettled, and returns the outcomes so far with the error.
func (c *Client) Resume(ctx context.Context) ([]Outcome, error) {
	queue, err := c.Pending(ctx)
	if err != nil {
		return nil, err
	}
	var outcomes []Outcome
	for _, pending := range queue {
		// A Void may have come while the orders ahead of this one were being sent.
		current, err := c.config.Store.Load(ctx, pending.Key)
		if err != nil {
			return outcomes, unsettled(err)
		}
		if current == nil {
			continue
		}
		outcome, err := c.For(current.CustomerID).settle(ctx, *current)
		if err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

// Pending returns the orders that [Client.Resume] would settle, oldest first.
func (c *Client) Pending(ctx context.Context) ([]Pending, error) {
	queue, err := c.config.Store.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("client: listing pending orders: %w", err)
	}
	if c.config.CustomerID != "" {
		queue = slices.DeleteFunc(queue, func(p Pending) bool { return p.CustomerID != c.config.CustomerID })
	}
	slices.SortFunc(queue, func(a, b Pending) int {
		return cmp.Or(a.QueuedAt.Compare(b.QueuedAt), cmp.Compare(a.Key, b.Key))
	})
	return queue, nil
}

// Void gives up a key. It returns the key's order if there already is one, and
// otherwise nil: the key has no order and never will. The wish is saved first,
// so after [ErrUnsettled] or a crash, [Client.Resume] finishes the void instead
// of sending the order.
func (c *Client) Void(ctx context.Context, key string) (*Order, error) {
	pending, err := c.update(ctx, key, func(p *Pending) error {
		p.Voiding = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	outcome, err := c.settle(ctx, pending)
	if outcome.Refusal != nil && outcome.Refusal.Code == CodeKeyReused {
		return outcome.Refusal.Order, nil
	}
	return outcome.Order, err
}

func (c *Client) save(ctx context.Context, key string, request Request) (Pending, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return Pending{}, fmt.Errorf("client: encoding the request: %w", err)
	}
	return c.update(ctx, key, func(p *Pending) error {
		if p.Request != nil && !bytes.Equal(p.Request, body) {
			return ErrKeyPending
		}
		p.Request = body
		return nil
	})
}

// update saves a change to the key's pending order, which it starts if there is none.
func (c *Client) update(ctx context.Context, key string, change func(*Pending) error) (Pending, error) {
	key, err := normalKey(key)
	if err != nil {
		return Pending{}, err
	}
	if c.config.CustomerID == "" {
		return Pending{}, errNoCustomer
	}
	defer c.saving.lock(key)()

	saved, err := c.config.Store.Load(ctx, key)
	if err != nil {
		return Pending{}, fmt.Errorf("client: loading the pending order: %w", err)
	}
	pending := *cmp.Or(saved, &Pending{Key: key, CustomerID: c.config.CustomerID, QueuedAt: time.Now().UTC()})
	if pending.CustomerID != c.config.CustomerID {
		return Pending{}, ErrKeyPending
	}
	if err := change(&pending); err != nil {
		return Pending{}, err
	}
	if err := c.config.Store.Save(ctx, pending); err != nil {
		return Pending{}, fmt.Errorf("client: saving the pending order: %w", err)
	}
	return pending, nil
}

// settle learns the outcome, reports it, and only then forgets the order.
func (c *Client) settle(ctx context.Context, pending Pending) (Outcome, error) {
	finish := c.send
	if pending.Voiding {
		finish = c.giveUp
	}
	order, err := finish(ctx, pending)
	refusal, refused := errors.AsType[*Refusal](err)
	if err != nil && !refused {
		return Outcome{}, unsettled(err)
	}

	outcome := Outcome{Pending: pending, Order: order, Refusal: refusal}
	if c.config.OnSettled != nil {
		if err := c.config.OnSettled(ctx, outcome); err != nil {
			return Outcome{}, unsettled(err)
		}
	}
	if err := c.config.Store.Delete(context.WithoutCancel(ctx), pending.Key); err != nil {
		return Outcome{}, unsettled(err)
	}
	return outcome, nil
}
