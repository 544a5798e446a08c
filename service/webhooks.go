package service

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/internal/webhook"
	"github.com/orderonce/orderonce/models"
)

const (
	webhookPoll = 200 * time.Millisecond
	// A round starts no request after roundTime, so none carries an order that was read long
	// ago, before an erasure or under a lease that has lapsed.
	roundTime = time.Second
	stopGrace = 2 * time.Second

	// After this many failures in a row the receiver counts as down. It then gets one event
	// at a time, with a rest between them, until it accepts one.
	failuresWhenDown = 10
	maxRest          = 10 * time.Second
	maxRetryDelay    = 10 * time.Minute
)

// courier sends webhooks in rounds: write down what came of earlier requests, read what is
// due, start those requests. An event is written to only after its attempt, so a kill at any
// point leaves it due. One goroutine owns every field.
type courier struct {
	*Service
	id       int64
	requests context.Context // outlasts a stop by stopGrace
	answers  chan attempt

	roundSize int
	sending   int
	unsaved   map[int64]bool // the positions of the events being sent, and of those in finished
	finished  []attempt

	failures  int // in a row
	probes    int // since the receiver went down
	restUntil time.Time
}

type attempt struct {
	event *models.Event
	err   error
}

// sendWebhooks works until ctx ends.
func (s *Service) sendWebhooks(ctx context.Context) {
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	c := &courier{Service: s, id: newClaimID(), requests: requests, answers: make(chan attempt, webhook.Concurrency),
		roundSize: webhook.Concurrency, unsaved: map[int64]bool{}}
	for troubles := 0; ctx.Err() == nil; {
		pause := webhookPoll
		switch more, err := c.round(ctx); {
		case err != nil && ctx.Err() == nil:
			s.config.Log.WarnContext(ctx, "background work failed and will be tried again", "work", "webhooks", "error", txn.Redact(err))
			pause, troubles = backOff(troubles, leaseTerm/2), troubles+1
		case more:
			pause, troubles = 0, 0
		default:
			troubles = 0
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	c.stop(context.WithoutCancel(ctx), abandon)
}

// round reports whether the next one should follow at once.
func (c *courier) round(ctx context.Context) (more bool, err error) {
	if err := c.save(ctx); err != nil {
		return false, err
	}
	lease, err := c.readLease(ctx)
	left := lease.ExpiresAt.Sub(c.now())
	if err != nil || lease.Holder != c.id && left > 0 {
		return false, err
	}
	if err := c.publish(ctx, batchesPerPage); err != nil {
		return false, err
	}
	due, err := c.due(ctx)
	if err != nil || len(due) == 0 && c.sending == 0 {
		return false, err // with nothing to do, the lease is left to lapse
	}
	if lease.Holder != c.id || left < leaseTerm/2 {
		// The next round reads again, since the last holder may have sent these meanwhile.
		return c.swapLease(ctx, lease, webhookLease{c.id, c.now().Add(leaseTerm)})
	}
	if c.isDown() && (c.sending > 0 || c.now().Before(c.restUntil)) {
		return false, nil
	}
	started, err := c.start(ctx, due)
	more = started >= c.roundSize || started < len(due)
	// Reading follows the receiver's pace, so that a slow one does not have orders read in vain.
	c.roundSize = min(max(2*started, webhook.Concurrency), models.MaxPageSize)
	return more, err
}

func (c *courier) isDown() bool { return c.failures >= failuresWhenDown }

// due returns new events, oldest first, and then those whose retry has come. A receiver that
// is down is tried with the newest, since it may only be refusing a run of older ones.
func (c *courier) due(ctx context.Context) ([]*models.Event, error) {
	order, limit := "position", c.roundSize
	if c.isDown() {
		order, limit = "position DESC", 1
	}
	var due []*models.Event
	for _, query := range []*gorm.DB{
		c.eventsIn(ctx, string(models.Pending)).Order(order),
		byIndex(c.read(ctx), "events", "events_by_retry").Where("retry_at <= ?", c.now()).Order("retry_at"),
	} {
		if len(c.unsaved) > 0 {
			query = query.Where("position NOT IN ?", slices.Collect(maps.Keys(c.unsaved)))
		}
		var events []*models.Event
		if err := query.Limit(limit - len(due)).Find(&events).Error; err != nil {
			return nil, err
		}
		if due = append(due, events...); len(due) == limit {
			break
		}
	}
	return due, nil
}

// start begins as many of the requests as it can within the round, and waits for none to end.
func (c *courier) start(ctx context.Context, events []*models.Event) (started int, err error) {
	messages, err := c.messages(ctx, events)
	if err != nil {
		return 0, err
	}
	round, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	for i, event := range events {
		if !c.awaitFewerThan(round, webhook.Concurrency) || i > 0 && c.isDown() {
			return i, nil
		}
		body, err := json.Marshal(messages[i])
		if err != nil {
			return i, err
		}
		c.sending++
		c.unsaved[event.Position] = true
		go func() { c.answers <- attempt{event, c.config.Webhook.Send(c.requests, event.ID(), body)} }()
	}
	return len(events), nil
}

// awaitFewerThan takes answers until fewer than n requests are under way, or ctx ends.
func (c *courier) awaitFewerThan(ctx context.Context, n int) bool {
	for c.sending >= n {
		select {
		case answer := <-c.answers:
			c.note(answer)
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}

func (c *courier) note(answer attempt) {
	c.sending--
	c.finished = append(c.finished, answer)
	if answer.err == nil {
		if c.isDown() {
			c.config.Log.Info("the webhook receiver accepts events again")
		}
		c.failures, c.probes = 0, 0
		return
	}
	if c.failures++; c.failures == failuresWhenDown {
		c.config.Log.Warn("the webhook receiver is down; events are kept for it", "error", answer.err)
	}
	if c.isDown() && c.sending == 0 {
		c.restUntil = c.now().Add(backOff(c.probes, maxRest))
		c.probes++
	}
}

// save writes down the attempts that have ended, with a statement for each kind of outcome.
func (c *courier) save(ctx context.Context) error {
	for len(c.answers) > 0 {
		c.note(<-c.answers)
	}
	if len(c.finished) == 0 {
		return nil
	}
	type outcome struct {
		earlierAttempts int
		failure         string
	}
	alike := map[outcome][]int64{}
	for _, answer := range c.finished {
		kind := outcome{earlierAttempts: answer.event.Attempts}
		if answer.err != nil {
			kind.failure = answer.err.Error()
		}
		alike[kind] = append(alike[kind], answer.event.Position)
	}
	now := c.now()
	err := txn.Run(ctx, c.db.Write, func(tx *gorm.DB) error {
		for kind, positions := range alike {
			delivery, retryAt := models.Delivered, (*time.Time)(nil)
			if kind.failure != "" {
				delivery, retryAt = models.Failing, new(now.Add(backOff(kind.earlierAttempts, maxRetryDelay)))
			}
			if err := tx.Exec("UPDATE events SET delivery = ?, attempts = ?, attempted_at = ?, failure = ?, retry_at = ? WHERE position IN ? AND "+unindexed("delivery")+" IN ?",
				string(delivery), kind.earlierAttempts+1, now, kind.failure, retryAt, positions, undelivered).Error; err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, answer := range c.finished {
		delete(c.unsaved, answer.event.Position)
	}
	c.finished = nil
	return nil
}

// stop lets the requests under way end and hands the lease back, so that a restart neither
// repeats nor delays an event. If it fails, the stop is no worse than a kill.
func (c *courier) stop(ctx context.Context, abandon context.CancelFunc) {
	grace, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	c.awaitFewerThan(grace, 1)
	abandon()
	for ; c.sending > 0; c.sending-- {
		<-c.answers
	}
	c.config.Webhook.Close()

	ctx, cancel = context.WithTimeout(ctx, stopGrace)
	defer cancel()
	saveErr := c.save(ctx)
	lease, err := c.readLease(ctx)
	if err == nil && lease.Holder == c.id {
		_, err = c.swapLease(ctx, lease, webhookLease{ExpiresAt: c.now()})
	}
	if err := errors.Join(saveErr, err); err != nil {
		c.config.Log.WarnContext(ctx, "some webhooks may be sent again after this stop", "error", txn.Redact(err))
	}
}

// backOff is a second, doubled for each earlier failure up to a limit, less a random part of
// up to half.
func backOff(earlierFailures int, limit time.Duration) time.Duration {
	delay := min(time.Second<<min(earlierFailures, 20), limit)
	return (delay - rand.N(delay/2)).Truncate(time.Microsecond)
}
