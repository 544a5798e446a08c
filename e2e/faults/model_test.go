//go:build linux

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestModelTellsLegalHistoriesFromBrokenOnes(t *testing.T) {
	var (
		placed    = operation{verb: place, outcome: created, createdAt: 1}
		lost      = operation{verb: place, outcome: unknown}
		replay    = operation{verb: place, outcome: replayed, createdAt: 1}
		soldOut   = operation{verb: place, outcome: refused}
		voided    = operation{verb: void, outcome: closed}
		cancelled = operation{verb: cancel, outcome: found, createdAt: 1, cancelled: true}
		stored    = operation{verb: inspect, outcome: found, createdAt: 1}
		notStored = operation{verb: inspect, outcome: absent}
	)
	for _, test := range []struct {
		name    string
		legal   bool
		history []operation
	}{
		{"an order and its replay", true, []operation{placed, replay, stored}},
		{"a lost answer to an order", true, []operation{lost, replay, stored}},
		{"a lost request", true, []operation{lost, voided, notStored}},
		{"a slow copy that lands after a refusal", true, []operation{lost, soldOut, stored}},
		{"a stored answer after a cancellation", true, []operation{placed, cancelled, replay}},
		{"two first answers", false, []operation{placed, placed}},
		{"a replay of nothing", false, []operation{replay}},
		{"a replay of another order", false, []operation{placed, {verb: place, outcome: replayed, createdAt: 2}}},
		{"a replay of another basket", false, []operation{placed, {verb: place, outcome: replayed, createdAt: 1, basket: 1}}},
		{"a refusal of a placed order", false, []operation{placed, soldOut}},
		{"a lost 201", false, []operation{placed, notStored}},
		{"an order after a void", false, []operation{lost, voided, stored}},
		{"a void of an order", false, []operation{placed, voided}},
		{"a lost cancellation", false, []operation{placed, cancelled, stored}},
		{"an order that nobody sent", false, []operation{stored}},
	} {
		for i := range test.history {
			test.history[i].call, test.history[i].done = time.Duration(2*i), time.Duration(2*i+1)
		}
		assert.Equal(t, test.legal, linearizable(test.history), test.name)
	}
}
