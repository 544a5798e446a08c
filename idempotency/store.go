package idempotency

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/keyheader"
	"github.com/orderonce/orderonce/internal/turn"
	"github.com/orderonce/orderonce/internal/txn"
)

var (
	// ErrKeyReused means that the key already has an outcome, for another payload.
	ErrKeyReused = errors.New("the idempotency key was already used for a different request")
	// ErrInProgress means that the wait for an earlier copy, or for a lock, ran out.
	// Send the same request again.
	ErrInProgress = txn.ErrBusy
	// ErrUnavailable means that the database failed, and the work may or may not have
	// committed. Send the same request again.
	ErrUnavailable = txn.ErrUnavailable
	// ErrInvalidKey means that the key is not 1 to 255 printable ASCII characters.
	ErrInvalidKey = keyheader.ErrMalformed
	// ErrInvalidScope means that the scope is empty or longer than 1,024 bytes.
	ErrInvalidScope = errors.New("an idempotency scope is 1 to 1,024 bytes that name the operation and its user")
)

const maxScopeBytes = 1024

// Forever is the retention that keeps answers for good.
const Forever time.Duration = -1

// Options tune a [Store]. The zero value is a good default.
type Options struct {
	// Retention is how long an answer is kept: 24 hours if zero, or [Forever]. Once
	// [Store.Sweep] has removed an answer, its key is as good as new.
	Retention time.Duration
	// Wait is how long a copy waits for an earlier one that is still running: 5 seconds if zero.
	Wait time.Duration
	// Now is the clock for retention: time.Now if nil.
	Now func() time.Time
}

// Store keeps outcomes in the table api_idempotency, which [Migrate] creates. It is safe
// for concurrent use, and any number of processes may share the table.
type Store struct {
	db      *gorm.DB
	options Options
	gate    turn.Gate
	recent  *recentKeys
}

// New returns a store on the database that the work itself writes to.
func New(db *gorm.DB, options Options) *Store {
	options.Retention = cmp.Or(options.Retention, 24*time.Hour)
	options.Wait = cmp.Or(options.Wait, 5*time.Second)
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Store{db: db, options: options, recent: &recentKeys{seed: maphash.MakeSeed()}}
}

// Request identifies a piece of work.
type Request struct {
	// Scope names the operation and its user, such as "POST /transfers user-7". It is
	// required: one key in two scopes is two keys.
	Scope string
	// Key is the sender's name for this piece of work.
	Key string
	// Payload is what a retry must repeat, byte for byte. Only its hash is stored.
	Payload []byte
}

// Hash is the stored fingerprint of the request: SHA-256 over the scope's length as eight
// big-endian bytes, the scope and the payload.
func (r Request) Hash() []byte {
	hash := sha256.New()
	hash.Write(append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(r.Scope)), uint64(len(r.Scope))), r.Scope...))
	hash.Write(r.Payload)
	return hash.Sum(nil)
}

func (r Request) validate() error {
	if r.Scope == "" || len(r.Scope) > maxScopeBytes {
		return ErrInvalidScope
	}
	if !keyheader.Valid(r.Key) {
		return ErrInvalidKey
	}
	return nil
}

// Answer is what every copy of a request gets. Outside HTTP, any of it may stay empty.
type Answer struct {
	// Status is the HTTP status.
	Status int
	// ContentType is the media type of Body.
	ContentType string
	// Header holds any other headers to replay.
	Header map[string][]string
	// Body is stored as it is.
	Body []byte
}

// Result is an answer and where it came from.
type Result struct {
	Answer
	// Replayed is true if an earlier copy did the work.
	Replayed bool
}

// Do runs work and stores its answer in one transaction, unless the request's key has an
// answer already. If work returns an error or panics, everything is rolled back, the error
// or panic is passed on, and the key stays unspent.
//
// Work may run more than once and may touch only tx: see the package's documentation.
func (s *Store) Do(ctx context.Context, request Request, work func(tx *gorm.DB) (Answer, error)) (Result, error) {
	call := &Call[struct{}]{Request: request}
	batch := Batch[struct{}]{Apply: func(tx *gorm.DB, _ []*Call[struct{}]) (err error) {
		call.Answer, err = work(tx)
		return err
	}}
	deadline := time.Now().Add(s.options.Wait)
	err := s.gate.Do(ctx, request.Key+"\n"+request.Scope, deadline, func(bool) error {
		return batch.run(ctx, s, []*Call[struct{}]{call}, deadline)
	})
	if err = cmp.Or(err, call.Err); err != nil {
		return Result{}, err
	}
	return call.Result, nil
}

// Sweep deletes the answers that are past their retention, a thousand to a transaction, and
// counts them. Call it every minute or so; several processes may do so at once.
func (s *Store) Sweep(ctx context.Context) (int64, error) {
	return bulk.Sweep{Table: table, Key: "id", Where: "expires_at < ?"}.Run(ctx, s.db, s.now())
}

func (s *Store) now() time.Time { return s.options.Now().UTC().Truncate(time.Microsecond) }
