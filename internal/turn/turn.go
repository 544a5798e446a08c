// Package turn makes copies of one request take turns inside a process, so that they wait
// in memory and not on database connections.
package turn

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/txn"
)

const maxWaitersPerKey = 1024

// Gate admits one holder of a key at a time, in order of arrival. It remembers a key only
// while that is held. The zero value is ready to use.
type Gate struct {
	mu      sync.Mutex
	waiters map[string][]chan struct{}
}

// Do waits for the key, until the deadline at most, and then persists with attempt.
func (g *Gate) Do(ctx context.Context, key string, deadline time.Time, attempt func(first bool) error) error {
	if !g.enter(ctx, key, deadline) {
		return txn.ErrBusy
	}
	defer g.leave(key)
	return Persist(ctx, deadline, attempt)
}

// Persist calls attempt, and again for as long as it returns txn.ErrBusy. Past the deadline it
// gives up with that error.
func Persist(ctx context.Context, deadline time.Time, attempt func(first bool) error) error {
	for n := 1; ; n++ {
		err := attempt(n == 1)
		if !errors.Is(err, txn.ErrBusy) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		txn.Pause(ctx, n)
	}
}

func (g *Gate) enter(ctx context.Context, key string, deadline time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	waiters, held := g.waiters[key]
	if !held {
		if g.waiters == nil {
			g.waiters = map[string][]chan struct{}{}
		}
		g.waiters[key] = nil
		return true
	}
	if len(waiters) == maxWaitersPerKey {
		return false
	}
	turn := make(chan struct{})
	g.waiters[key] = append(waiters, turn)

	g.mu.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	g.mu.Lock()

	// Whatever woke it, a waiter that has left the line was handed the key.
	place := slices.Index(g.waiters[key], turn)
	if place >= 0 {
		g.waiters[key] = slices.Delete(g.waiters[key], place, place+1)
	}
	return place < 0
}

func (g *Gate) leave(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	waiters := g.waiters[key]
	if len(waiters) == 0 {
		delete(g.waiters, key)
		return
	}
	close(waiters[0])
	g.waiters[key] = waiters[1:]
}
