//go:build linux

package faults

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// A verb is what an operation asks of a key.
type verb string

const (
	place   verb = "place"
	void    verb = "void"
	cancel  verb = "cancel"
	look    verb = "look"
	inspect verb = "inspect" // the rig's own read of the tables, after the run
)

// An outcome is what an operation was told.
type outcome string

const (
	unknown  outcome = "unknown"
	created  outcome = "created"
	replayed outcome = "replayed"
	reused   outcome = "key reused"
	refused  outcome = "refused" // for stock or the window, which leaves the key live
	closed   outcome = "closed"  // voided or expired: there never will be an order
	found    outcome = "found"
	absent   outcome = "absent"
)

// operation is one request about one key, and its answer.
type operation struct {
	verb       verb
	outcome    outcome
	call, done time.Duration // since the start of the run
	basket     int           // which of the key's baskets was sent, or is stored
	// Of the order in the answer:
	createdAt int64 // in microseconds, which tells two orders under one number apart
	cancelled bool
}

// keyState is all that the promises say about a key.
type keyState struct {
	ordered, cancelled, closed bool
	basket                     int
	createdAt                  int64 // 0 until some answer shows it
}

// step says whether op could have happened in state s, and what it leaves behind.
func (s keyState) step(op operation) (bool, keyState) {
	live := !s.ordered && !s.closed
	switch op.outcome {
	case unknown:
		return true, s.apply(op)
	case refused:
		return live, s
	case absent:
		return !s.ordered, s
	case closed:
		s.closed = true
		return !s.ordered, s
	case created:
		return live && !op.cancelled, keyState{ordered: true, basket: op.basket, createdAt: op.createdAt}
	}

	// Every other answer shows the key's one order.
	if !s.ordered || s.createdAt != 0 && s.createdAt != op.createdAt {
		return false, s
	}
	s.createdAt = op.createdAt
	s = s.apply(op)
	switch {
	case op.outcome == replayed:
		// A stored answer still says "placed" after a cancellation.
		return s.basket == op.basket && (s.cancelled || !op.cancelled), s
	case op.outcome == reused:
		return s.basket != op.basket, s
	case op.verb == inspect && s.basket != op.basket:
		return false, s
	}
	return s.cancelled == op.cancelled, s
}

// apply returns the state after op has taken whatever effect it can.
func (s keyState) apply(op operation) keyState {
	switch {
	case op.verb == place && !s.ordered && !s.closed:
		s.ordered, s.basket = true, op.basket
	case op.verb == void && !s.ordered:
		s.closed = true
	case op.verb == cancel && s.ordered:
		s.cancelled = true
	}
	return s
}

var keyModel = porcupine.Model{
	Init: func() any { return keyState{} },
	Step: func(state, input, _ any) (bool, any) { return state.(keyState).step(input.(operation)) },
}

// linearizable reports whether some order of the operations, true to their times, explains every answer.
func linearizable(history []operation) bool {
	operations := make([]porcupine.Operation, len(history))
	for i, op := range history {
		operations[i] = porcupine.Operation{Input: op, Call: int64(op.call), Return: int64(op.done)}
		if op.outcome == unknown {
			// It may take effect at any later time, or never, which is the same as last of all.
			operations[i].Return = math.MaxInt64
		}
	}
	return porcupine.CheckOperations(keyModel, operations)
}

func describe(history []operation) string {
	var text strings.Builder
	for _, op := range history {
		fmt.Fprintf(&text, "\n  %.4fs to %.4fs  %s (basket %d): %s", op.call.Seconds(), op.done.Seconds(), op.verb, op.basket, op.outcome)
		if op.createdAt != 0 {
			fmt.Fprintf(&text, ", order of %s, cancelled %t", time.UnixMicro(op.createdAt).UTC().Format("15:04:05.000000"), op.cancelled)
		}
	}
	return text.String()
}
