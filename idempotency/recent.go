package idempotency

import (
	"hash/maphash"
	"sync/atomic"
)

// recentKeys guesses, in a fixed 1 MiB, whether this process has lately answered a key. A wrong
// guess costs a little time, and nothing else.
type recentKeys struct {
	seed  maphash.Seed
	slots [1 << 18]atomic.Uint32
}

func (r *recentKeys) slot(request Request) (slot *atomic.Uint32, tag uint32) {
	hash := maphash.Comparable(r.seed, identity{request.Scope, request.Key})
	return &r.slots[hash%uint64(len(r.slots))], uint32(hash >> 32)
}

func (r *recentKeys) add(request Request) {
	slot, tag := r.slot(request)
	slot.Store(tag)
}

func (r *recentKeys) mayHave(request Request) bool {
	slot, tag := r.slot(request)
	return slot.Load() == tag
}
