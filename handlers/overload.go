package handlers

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	meanOverloadDelay = 750 * time.Millisecond
	// maxDelayed bounds the connections that the delay keeps open.
	maxDelayed = 8192
)

// delayOverloaded holds back a 503. A crowd that ignores Retry-After would otherwise come
// straight back, and its refusals would take the CPU from the orders that were admitted.
func (s *Server) delayOverloaded(ctx context.Context) {
	defer s.delayed.Add(-1)
	if s.delayed.Add(1) > maxDelayed {
		return
	}
	select {
	case <-time.After(meanOverloadDelay/2 + rand.N(meanOverloadDelay)):
	case <-ctx.Done():
	}
}
