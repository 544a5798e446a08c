package idempotency

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
)

// Call is one request in a batch, and afterwards its outcome.
type Call[T any] struct {
	Request
	// Input is for the batch's own functions.
	Input T
	// Result holds the outcome if Err is nil.
	Result
	// Err refuses this call alone. A refusal stores nothing and leaves the key unspent.
	Err error

	// inDoubt holds the owners of earlier batches that failed and may yet have committed this call.
	inDoubt []string
}

// Batch is the work for many calls. Like the callback of [Store.Do], its functions may run
// more than once and may touch only tx. An error from any of them rolls back every call.
type Batch[T any] struct {
	// Apply does the work for the calls that have no answer yet, sorted by key. It sets
	// either Answer or Err on each, and writes nothing for those that it refuses.
	Apply func(tx *gorm.DB, calls []*Call[T]) error

	// Claim is optional, for work that keeps a row of its own for each key, whatever its
	// scope. Locking those rows then serves as the claim, and each answer is written only
	// once. Claim locks them in the order given, may refuse calls, and returns those whose
	// keys have been spent before.
	Claim func(tx *gorm.DB, calls []*Call[T]) (spent []*Call[T], err error)

	// BeforeCommit is optional. It runs last, which suits rows that many batches contend for.
	BeforeCommit func(tx *gorm.DB) error
}

// DoBatch gives each call its outcome, in one transaction: it claims the keys, replays those
// that have answers, applies the rest, stores their answers and commits. If no call gains an
// answer, nothing is committed. No two calls may share a scope and key.
//
// If DoBatch returns an error, the calls' outcomes mean nothing.
func DoBatch[T any](ctx context.Context, store *Store, calls []*Call[T], batch Batch[T]) error {
	return batch.run(ctx, store, calls, time.Now().Add(store.options.Wait))
}

func (b Batch[T]) run(ctx context.Context, store *Store, calls []*Call[T], claimDeadline time.Time) error {
	// Every batch takes its locks in the same order, so that no two deadlock.
	calls = slices.Clone(calls)
	slices.SortFunc(calls, func(a, b *Call[T]) int { return compareRequests(a.Request, b.Request) })
	for i := 1; i < len(calls); i++ {
		if compareRequests(calls[i-1].Request, calls[i].Request) == 0 {
			return errors.New("idempotency: two calls in one batch share a scope and key")
		}
	}

	records := newRecords(store)
	// A committed answer never changes, so a likely retry is looked up without a claim.
	stored, err := records.find(store.db.WithContext(ctx), likelyRetries(store, calls), b.Claim == nil)
	if err != nil {
		stored = nil // the transaction meets the same trouble, and knows what to do about it
	}
	if calls = replay(reset(calls), stored, records.owner); len(calls) == 0 {
		return nil
	}
	err = txn.Run(ctx, store.db, func(tx *gorm.DB) error { return b.attempt(tx, records, reset(calls), claimDeadline) })
	if err != nil {
		for _, call := range calls {
			call.inDoubt = append(call.inDoubt, records.owner)
		}
		return err
	}
	for _, call := range unrefused(calls) {
		store.recent.add(call.Request)
	}
	return nil
}

func (b Batch[T]) attempt(tx *gorm.DB, records records, calls []*Call[T], claimDeadline time.Time) error {
	stored, err := b.claim(tx, records, calls, claimDeadline)
	if err != nil {
		return txn.Blame(err)
	}
	open := replay(calls, stored, records.owner)
	if len(open) > 0 {
		if err := b.Apply(tx, open); err != nil {
			return err
		}
	}
	if len(unrefused(open)) == 0 {
		return txn.ErrRollBack
	}
	if err := b.storeAnswers(tx, records, open); err != nil {
		return txn.Blame(err)
	}
	if b.BeforeCommit == nil {
		return nil
	}
	return b.BeforeCommit(tx)
}

// claim locks the calls' keys, and returns the answers that they already have.
func (b Batch[T]) claim(tx *gorm.DB, records records, calls []*Call[T], deadline time.Time) (map[identity]record, error) {
	if b.Claim == nil {
		return records.claim(tx, requestsOf(calls), deadline)
	}
	spent, err := b.Claim(tx, calls)
	if err != nil {
		return nil, err
	}
	return records.find(tx, requestsOf(spent), false)
}

// reset clears what an earlier attempt decided, and returns the calls that are valid.
func reset[T any](calls []*Call[T]) []*Call[T] {
	for _, call := range calls {
		call.Result, call.Err = Result{}, call.validate()
	}
	return unrefused(calls)
}

func likelyRetries[T any](store *Store, calls []*Call[T]) (requests []Request) {
	for _, call := range calls {
		if store.recent.mayHave(call.Request) {
			requests = append(requests, call.Request)
		}
	}
	return requests
}

// replay settles the calls that have a stored answer, and returns those that are still open.
func replay[T any](calls []*Call[T], stored map[identity]record, owner string) (open []*Call[T]) {
	for _, call := range calls {
		switch record, found := stored[identity{call.Scope, call.Key}]; {
		case call.Err != nil:
		case !found:
			open = append(open, call)
		case !bytes.Equal(record.hash, call.Hash()):
			call.Err = ErrKeyReused
		default:
			// An answer of our own is one whose COMMIT went through unacknowledged.
			own := record.owner == owner || slices.Contains(call.inDoubt, record.owner)
			call.Result = Result{Answer: record.answer, Replayed: !own}
		}
	}
	return open
}

func (b Batch[T]) storeAnswers(tx *gorm.DB, records records, applied []*Call[T]) error {
	if b.Claim != nil {
		rows := records.newRows(len(applied))
		for _, call := range unrefused(applied) {
			records.addRow(rows, call.Request, statusCompleted, call.Answer)
		}
		_, err := rows.Exec(tx)
		return err
	}
	for _, call := range applied {
		var err error
		if call.Err == nil {
			err = records.complete(tx, call.Request, call.Answer)
		} else {
			err = records.release(tx, call.Request)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func compareRequests(a, b Request) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Scope, b.Scope))
}

func unrefused[T any](calls []*Call[T]) []*Call[T] {
	return slices.DeleteFunc(slices.Clone(calls), func(call *Call[T]) bool { return call.Err != nil })
}

func requestsOf[T any](calls []*Call[T]) []Request {
	requests := make([]Request, len(calls))
	for i, call := range calls {
		requests[i] = call.Request
	}
	return requests
}
