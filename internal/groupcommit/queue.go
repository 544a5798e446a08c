// Package groupcommit gathers concurrent writes into batches, so that many share one
// transaction and one flush. Load alone sets the size of a batch: an idle queue starts
// at once, and arrivals gather behind it.
package groupcommit

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/turn"
	"github.com/orderonce/orderonce/internal/txn"
)

// ErrOverloaded means that the job was turned away without being run.
var ErrOverloaded = errors.New("too many requests are waiting")

// Timeout bounds a batch, and also a job's wait for one.
const Timeout = 8 * time.Second

const (
	maxBatchJobs    = 256
	maxBatchWeight  = 2048
	maxQueuedJobs   = 1024
	maxQueuedWeight = 64 * 1024

	// A batch this slow is waiting on a lock, and gives up its lane to those behind it.
	patience        = 250 * time.Millisecond
	maxStuckBatches = 4
	maxAlone        = 8
)

// Job is one request's share of a batch.
type Job interface {
	// Key names what the job changes. Jobs with one key take turns; an empty key has no rivals.
	Key() string
	// Weight is the job's size, counted in rows.
	Weight() int
	// Outcome is the job's own error from the last batch that ran it to the end.
	Outcome() error
}

// Queue runs jobs in batches. Set its exported fields before the first call.
type Queue[J Job] struct {
	// Run does a batch, in one transaction if it writes. It may be given a job again, after an error.
	Run func(ctx context.Context, jobs []J) error
	// Lanes is how many batches run at once.
	Lanes int
	// Wait is how long a job keeps trying while others hold its locks.
	Wait time.Duration

	gate turn.Gate

	mu      sync.Mutex
	waiting []*ticket[J]
	weight  int // of waiting
	running int // lanes in use
	stuck   int // batches that gave up their lanes
	alone   chan struct{}

	usualSize int // of the larger recent batches
}

type ticket[J Job] struct {
	job     J
	expires time.Time
	done    chan error
}

// Do runs the job and returns its outcome. If its batch fails, it runs by itself, off the
// lanes, so that one job cannot sink its neighbours.
func (q *Queue[J]) Do(ctx context.Context, job J) error {
	attempt := func(first bool) error {
		var err error
		if first {
			err = q.runBatched(job)
		}
		if !first || err != nil && !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, ErrOverloaded) {
			err = q.runAlone(ctx, job)
		}
		if err != nil {
			return err
		}
		return job.Outcome()
	}
	if job.Key() == "" {
		return turn.Persist(ctx, time.Now().Add(q.Wait), attempt)
	}
	return q.gate.Do(ctx, job.Key(), time.Now().Add(q.Wait), attempt)
}

// Depth is the number of jobs that are waiting for a lane.
func (q *Queue[J]) Depth() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting)
}

// Full reports whether a job would be turned away now.
func (q *Queue[J]) Full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.full()
}

func (q *Queue[J]) full() bool {
	return len(q.waiting) >= maxQueuedJobs || q.weight >= maxQueuedWeight
}

func (q *Queue[J]) runBatched(job J) error {
	t := &ticket[J]{job: job, expires: time.Now().Add(Timeout), done: make(chan error, 1)}
	q.mu.Lock()
	if q.full() {
		q.mu.Unlock()
		return ErrOverloaded
	}
	q.waiting = append(q.waiting, t)
	q.weight += job.Weight()
	batch := q.takeLane()
	q.mu.Unlock()

	// The caller runs the first batch itself, which spares a lone request two hand-overs.
	if next := q.runOnLane(batch); next != nil {
		go q.drain(next)
	}
	return <-t.done
}

func (q *Queue[J]) drain(batch []*ticket[J]) {
	for batch != nil {
		batch = q.runOnLane(batch)
	}
}

// takeLane takes a lane and a batch for it, if there are both. The caller holds q.mu.
func (q *Queue[J]) takeLane() (batch []*ticket[J]) {
	// A running lane will soon take those who wait, so a few of them are not worth another.
	if q.running == q.Lanes || q.running > 0 && len(q.waiting) < q.usualSize*3/4 {
		return nil
	}
	now, weight := time.Now(), 0
	// A batch of a round size repeats the statements of an earlier one. The rest lead the next.
	size := bulk.RoundDown(min(len(q.waiting), maxBatchJobs))
	for len(q.waiting) > 0 && len(batch) < size {
		t := q.waiting[0]
		if weight += t.job.Weight(); weight > maxBatchWeight && batch != nil {
			break
		}
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.weight -= t.job.Weight()
		if now.After(t.expires) {
			t.done <- ErrOverloaded
		} else {
			batch = append(batch, t)
		}
	}
	if batch != nil {
		q.running++
		q.usualSize = max(len(batch), q.usualSize*3/4)
	}
	return batch
}

// runOnLane runs the batch, if there is one, and returns the next.
func (q *Queue[J]) runOnLane(batch []*ticket[J]) (next []*ticket[J]) {
	if batch == nil {
		return nil
	}
	held := &q.running // the count that this batch is in, until it ends
	impatient := time.AfterFunc(patience, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if held != nil && q.stuck < maxStuckBatches {
			q.running--
			q.stuck++
			held = &q.stuck
			go q.drain(q.takeLane())
		}
	})
	jobs := make([]J, len(batch))
	for i, t := range batch {
		jobs[i] = t.job
	}
	err := q.run(jobs)
	impatient.Stop()
	for _, t := range batch {
		t.done <- err
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	*held--
	held = nil
	return q.takeLane()
}

func (q *Queue[J]) runAlone(ctx context.Context, job J) error {
	q.mu.Lock()
	if q.alone == nil {
		q.alone = make(chan struct{}, maxAlone)
	}
	q.mu.Unlock()
	select {
	case q.alone <- struct{}{}:
		defer func() { <-q.alone }()
		return q.run([]J{job})
	case <-ctx.Done():
	case <-time.After(q.Wait):
	}
	return txn.ErrBusy
}

// run has a context of its own, because a caller who hangs up must not undo the others' work.
func (q *Queue[J]) run(jobs []J) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return q.Run(ctx, jobs)
}
