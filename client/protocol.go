package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// send places a pending order. It returns a *Refusal only once no copy of the
// request can become an order.
func (c *Client) send(ctx context.Context, pending Pending) (*Order, error) {
	order, err := c.post(ctx, pending)
	refusal, refused := errors.AsType[*Refusal](err)
	if !refused || refusal.final() {
		return order, err
	}
	if refusal.Code == CodeNotFound {
		return nil, fmt.Errorf("%s has no /orders; check the URL", c.config.URL)
	}

	order, err = c.void(ctx, pending.Key)
	switch {
	case errors.Is(err, errNotOurKey):
		return nil, refusal
	case err != nil:
		return nil, err
	case order == nil:
		return nil, refusal
	}

	// The key has an order after all. Only a replay tells whether this request made it.
	replayed, err := c.post(ctx, pending)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return nil, &Refusal{Status: http.StatusUnprocessableEntity, Code: CodeKeyReused, Title: "The key has already made an order", Order: order}
	}
	return replayed, err
}

// giveUp voids a pending order's key, and returns its order if it came too late.
func (c *Client) giveUp(ctx context.Context, pending Pending) (*Order, error) {
	order, err := c.void(ctx, pending.Key)
	switch {
	case errors.Is(err, errNotOurKey):
		// A wrong URL is "not found" too. Sending tells the two apart, and can
		// place nothing under a key that is not this customer's.
		return c.send(ctx, pending)
	case err != nil || order != nil:
		return order, err
	}
	return nil, &Refusal{Status: http.StatusUnprocessableEntity, Code: CodeKeyVoided, Title: "The order was given up"}
}

func (c *Client) post(ctx context.Context, pending Pending) (*Order, error) {
	return call[Order](ctx, c, message{
		method: http.MethodPost, path: "/orders", key: pending.Key, body: pending.Request, success: http.StatusCreated,
	})
}

var errNotOurKey = errors.New("the key was never issued, or is another customer's")

type voidAnswer struct {
	State string `json:"state"`
	Order *Order `json:"order"`
}

func (v voidAnswer) complete() bool {
	return v.State == "voided" || (v.State == "used" && v.Order != nil)
}

// void returns the key's order, or nil if it will never have one. Its error is
// never a *Refusal, because a refused void settles nothing.
func (c *Client) void(ctx context.Context, key string) (*Order, error) {
	voided, err := call[voidAnswer](ctx, c, message{method: http.MethodPost, path: "/order-tokens/" + key + "/void", success: http.StatusOK})
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case refused && refusal.Code == CodeNotFound:
		return nil, errNotOurKey
	case refused:
		return nil, fmt.Errorf("the void was refused: %s", refusal.Error())
	case err != nil:
		return nil, err
	}
	return voided.Order, nil
}
