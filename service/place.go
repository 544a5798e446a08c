package service

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/models"
)

// A batch leaves these for PlaceOrder to finish, so that the lanes are spared the work.
var (
	errAnswerGone = errors.New("the key has an order and no stored answer")
	errLapsed     = errors.New("the token is past its expiry, which is not written down yet")
	errDuplicate  = errors.New("the window holds an earlier order")
)

// placement is a request to place an order, on its way through a batch.
type placement struct {
	claim
	call    idempotency.Call[*placement]
	request *models.OrderRequest

	basket     models.Basket
	basketHash int64
	// marks are the order's own marks in the window, and formerMarks those that the same
	// order would have had before its customer signed in.
	marks, formerMarks []int64
	// earlier is the number of the order that this one repeats, if any.
	earlier string
}

func (p *placement) Weight() int {
	return len(p.request.Items) + len(p.request.Adjustments) + len(p.request.Metadata)/128
}

func (p *placement) Outcome() error { return p.call.Err }

func orderScope(customerID string) string { return "POST /orders " + customerID }

// PlaceOrder makes the key's one order, or replays the answer that the key already has.
func (s *Service) PlaceOrder(ctx context.Context, caller models.Caller, key string, request *models.OrderRequest) (idempotency.Result, error) {
	p := &placement{key: key, caller: caller, request: request, basket: request.Basket()}
	p.call.Request = idempotency.Request{Scope: orderScope(caller.CustomerID), Key: key, Payload: request.Canonical()}
	p.call.Input = p
	p.basketHash = p.basket.Hash()
	p.marks, p.formerMarks = s.marksOf(caller.CustomerID, p), s.marksOf(caller.FormerID, p)

	err := s.placements.Do(ctx, p)
	if errors.Is(err, errLapsed) {
		// "Expired" is final, so it is written down first: an instance with a slower clock
		// could otherwise still place the order, and may just have done so.
		err = s.retirements.Do(ctx, &retirement{key: key, caller: caller, as: models.StateExpired})
		if err == nil || errors.Is(err, errNoSuchKey) {
			err = s.placements.Do(ctx, p)
		}
	}
	switch {
	case err == nil:
		return p.call.Result, nil
	case errors.Is(err, errAnswerGone), errors.Is(err, idempotency.ErrKeyReused):
		return s.replayFromOrder(ctx, p)
	case errors.Is(err, errDuplicate):
		return idempotency.Result{}, s.refuseAsDuplicate(ctx, p)
	default:
		return idempotency.Result{}, err
	}
}

// replayFromOrder answers for a used key by the hash on its order, which outlives the stored answer.
func (s *Service) replayFromOrder(ctx context.Context, p *placement) (idempotency.Result, error) {
	order, err := s.Order(ctx, nil, p.key)
	if err != nil {
		return idempotency.Result{}, err
	}
	if !bytes.Equal(order.RequestHash, p.call.Hash()) {
		refusal := models.Refuse(models.KeyReused, "This key already made a different order. Use a new key for a new purchase.")
		refusal.Order = order
		return idempotency.Result{}, refusal
	}
	answer, err := jsonAnswer(http.StatusCreated, order)
	return idempotency.Result{Answer: answer, Replayed: true}, err
}

func (s *Service) refuseAsDuplicate(ctx context.Context, p *placement) error {
	earlier, err := s.Order(ctx, nil, p.earlier)
	if err != nil {
		return err
	}
	refusal := models.Refuse(models.PossibleDuplicate, `This repeats a recent order. To order it again, resend with "allow_duplicate": true.`)
	refusal.Order = earlier
	return refusal
}

func jsonAnswer(status int, value any) (idempotency.Answer, error) {
	body, err := json.Marshal(value)
	return idempotency.Answer{Status: status, ContentType: "application/json", Body: body}, err
}
