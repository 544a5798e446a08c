package client

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"
)

// Pending is an order whose outcome is not yet known.
type Pending struct {
	Key        string `json:"key"`
	CustomerID string `json:"customer_id"`
	// Request is the encoded [Request], to be kept byte for byte. It is nil for
	// a key that is being voided without having been saved.
	Request json.RawMessage `json:"request,omitempty"`
	// Voiding is set once the order has been given up.
	Voiding  bool      `json:"voiding,omitempty"`
	QueuedAt time.Time `json:"queued_at"`
}

// Store keeps pending orders. Implement it to keep them in your own database.
// Its methods must be safe for concurrent use.
type Store interface {
	// Save adds or replaces the order with that key. When it returns, the order
	// must be as safe from a crash as the Store can make it.
	Save(ctx context.Context, pending Pending) error
	// Load returns the order with that key, or nil if there is none.
	Load(ctx context.Context, key string) (*Pending, error)
	// List returns every order, in any sequence, in a slice that the caller may change.
	List(ctx context.Context) ([]Pending, error)
	// Delete removes the order with that key, if there is one.
	Delete(ctx context.Context, key string) error
}

// MemoryStore is a [Store] that ends with the process. It suits a caller whose
// keys are already kept elsewhere, such as in a cart's row. The zero value is
// ready to use.
type MemoryStore struct {
	mutex  sync.Mutex
	orders map[string]Pending
}

// Save implements [Store].
func (s *MemoryStore) Save(_ context.Context, pending Pending) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.orders == nil {
		s.orders = map[string]Pending{}
	}
	s.orders[pending.Key] = pending
	return nil
}

// Load implements [Store].
func (s *MemoryStore) Load(_ context.Context, key string) (*Pending, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if pending, found := s.orders[key]; found {
		return &pending, nil
	}
	return nil, nil
}

// List implements [Store].
func (s *MemoryStore) List(context.Context) ([]Pending, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.orders)), nil
}

// Delete implements [Store].
func (s *MemoryStore) Delete(_ context.Context, key string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.orders, key)
	return nil
}
