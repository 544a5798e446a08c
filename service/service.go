// Package service holds the business rules and their SQL. Exported methods own their
// transactions, and helpers take one.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/database"
	"github.com/orderonce/orderonce/internal/groupcommit"
	"github.com/orderonce/orderonce/internal/redismarks"
	"github.com/orderonce/orderonce/internal/turn"
	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/internal/webhook"
	"github.com/orderonce/orderonce/models"
)

// Config is the shop's policy. The flags of the same names describe each setting.
type Config struct {
	Currency        string
	TokenTTL        time.Duration
	Retention       time.Duration
	SweepInterval   time.Duration
	Wait            time.Duration
	DuplicateWindow time.Duration
	DuplicateMatch  Match

	// Redis, if not nil, holds the marks of the duplicate window.
	Redis *redismarks.Marks
	// Webhook, if not nil, is sent every event.
	Webhook *webhook.Receiver
	// Log defaults to slog's own, and Now to time.Now.
	Log *slog.Logger
	Now func() time.Time
	// ObserveBatch, if not nil, is told the size of each batch of a queue.
	ObserveBatch func(queue string, size int)
}

// Service is OrderOnce without its HTTP.
type Service struct {
	db     *database.DB
	config Config

	orderAnswers *idempotency.Store
	stockAnswers *idempotency.Store

	issues      *groupcommit.Queue[*issue]
	placements  *groupcommit.Queue[*placement]
	retirements *groupcommit.Queue[*retirement]
	moves       *groupcommit.Queue[*move]
	publishers  turn.Gate

	orderLookups lookups[models.Order]
	tokenLookups lookups[models.Token]

	ample    *ampleProducts
	attempts attemptLog
}

// New returns a service on a migrated database. Run does its background work.
func New(db *database.DB, config Config) *Service {
	config.Log = cmp.Or(config.Log, slog.Default())
	if config.Now == nil {
		config.Now = time.Now
	}
	s := &Service{
		db:           db,
		config:       config,
		orderAnswers: idempotency.New(db.Write, idempotency.Options{Retention: config.Retention, Wait: config.Wait, Now: config.Now}),
		stockAnswers: idempotency.New(db.Write, idempotency.Options{Retention: idempotency.Forever, Wait: config.Wait, Now: config.Now}),
	}
	if !db.IsSQLite() { // whose upsert cannot tell a changed product from a missing one
		s.ample = newAmpleProducts()
	}
	s.issues = newQueue(s, "tokens", s.issueBatch)
	s.placements = newQueue(s, "orders", s.placeBatch)
	s.retirements = newQueue(s, "voids", s.retireBatch)
	s.moves = newQueue(s, "transitions", s.moveBatch)
	s.orderLookups = newLookups(s, "order_lookups", ordersByNumber)
	s.tokenLookups = newLookups(s, "key_lookups", tokensByKey)
	return s
}

func newQueue[J groupcommit.Job](s *Service, name string, run func(context.Context, []J) error) *groupcommit.Queue[J] {
	// One lane works while the other waits for its flush. SQLite has one writer.
	lanes := 2
	if s.db.IsSQLite() {
		lanes = 1
	}
	return &groupcommit.Queue[J]{Lanes: lanes, Wait: s.config.Wait, Run: func(ctx context.Context, jobs []J) error {
		if s.db.Down() {
			return txn.ErrUnavailable
		}
		if s.config.ObserveBatch != nil {
			s.config.ObserveBatch(name, len(jobs))
		}
		return run(ctx, jobs)
	}}
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() { s.every(ctx, s.config.SweepInterval, "sweep", s.Sweep) })
	workers.Go(func() { s.keepFlushingAttempts(ctx) })
	if s.config.Redis != nil {
		workers.Go(func() { s.config.Redis.Run(ctx) })
	}
	if s.SendsWebhooks() {
		workers.Go(func() { s.sendWebhooks(ctx) })
	}
	workers.Wait()
}

// every calls runOnce with a pause before each call, until ctx ends, and logs its failures.
func (s *Service) every(ctx context.Context, pause time.Duration, name string, runOnce func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if err := runOnce(ctx); err != nil && ctx.Err() == nil {
			s.config.Log.WarnContext(ctx, "background work failed and will be tried again", "work", name, "error", txn.Redact(err))
		}
	}
}

// Ready checks that the database answers.
func (s *Service) Ready(ctx context.Context) error { return s.db.Ping(ctx) }

// Down reports, without waiting, whether the database is known to be out of reach.
func (s *Service) Down() bool { return s.db.Down() }

// Overloaded reports whether an order would be turned away now.
func (s *Service) Overloaded() bool { return s.placements.Full() }

// now has the precision of the database, so that a time reads back as it was written.
func (s *Service) now() time.Time { return s.config.Now().UTC().Truncate(time.Microsecond) }

func (s *Service) read(ctx context.Context) *gorm.DB { return s.db.Read.WithContext(ctx) }
