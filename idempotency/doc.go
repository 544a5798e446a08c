// Package idempotency gives each key one outcome. It commits the key, a hash of the request
// and the answer in the same MySQL or SQLite transaction as the work, so that no crash can
// separate them: either the work is done and every retry gets its answer, or nothing
// happened and a retry starts fresh.
//
// [Store.Do] handles one request or queue message, and package ginidem does the same for a
// gin route. [DoBatch] is the protocol underneath, for many keys in one transaction.
//
// # A callback may run more than once
//
// After a deadlock, a broken connection or a COMMIT that went unanswered, the callback is
// run again, and at most one of those runs commits. So a callback may touch only the
// transaction that it is given: no other connection, no network call, no variable that
// outlives it. It must return every error that the transaction gives it, because after a
// deadlock MySQL runs further statements outside any transaction.
//
// # Slow or remote work
//
// Record the intention in the transaction, and act on it afterwards. For work that takes
// long, insert a job and answer 202 with an address to poll. For a message to another
// system, insert it into an outbox table, and have a worker send it until it is accepted,
// under an id by which the receiver can drop repeats.
package idempotency
