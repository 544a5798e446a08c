package groupcommit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/txn"
)

type job struct {
	key    string
	weight int
}

func (j job) Key() string    { return j.key }
func (j job) Weight() int    { return j.weight }
func (j job) Outcome() error { return nil }

func jobs(n, weight int) (made []job) {
	for i := range n {
		made = append(made, job{fmt.Sprint(i), weight})
	}
	return made
}

// submit sends the jobs to a queue of one lane, in order, and returns their errors and the
// sizes of the batches. Time is simulated, and a batch takes 10 ms on top of what run does.
func submit(t *testing.T, all []job, run func(batch []job) error) (errs []error, sizes []int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		queue := &Queue[job]{Lanes: 1, Wait: 5 * time.Second, Run: func(_ context.Context, batch []job) error {
			mu.Lock()
			sizes = append(sizes, len(batch))
			mu.Unlock()
			time.Sleep(10 * time.Millisecond)
			return run(batch)
		}}
		errs = make([]error, len(all))
		var callers sync.WaitGroup
		for i, j := range all {
			callers.Go(func() { errs[i] = queue.Do(t.Context(), j) })
			synctest.Wait()
		}
		callers.Wait()
		require.Zero(t, queue.Depth())
	})
	return errs, sizes
}

func succeed([]job) error { return nil }

func TestArrivalsGatherBehindTheFirstWithinBounds(t *testing.T) {
	errs, sizes := submit(t, jobs(maxQueuedJobs+2, 1), succeed)
	require.Equal(t, []int{1, 256, 256, 256, 256}, sizes)
	require.NoError(t, errors.Join(errs[:maxQueuedJobs+1]...))
	require.ErrorIs(t, errs[maxQueuedJobs+1], ErrOverloaded)

	_, sizes = submit(t, append(jobs(5, 1000), job{"huge", 5000}), succeed)
	require.Equal(t, []int{1, 2, 2, 1}, sizes)
}

func TestCopiesNeverShareABatch(t *testing.T) {
	errs, sizes := submit(t, slices.Repeat([]job{{"same", 1}}, 3), succeed)
	require.NoError(t, errors.Join(errs...))
	require.Equal(t, []int{1, 1, 1}, sizes)
}

func TestOneJobDoesNotSinkItsNeighbours(t *testing.T) {
	for wanted, fail := range map[string]func() error{
		"bad":               func() error { return errors.New("bad") },
		"panic: worse":      func() error { panic("worse") },
		txn.ErrBusy.Error(): func() error { time.Sleep(time.Second); return txn.ErrBusy },
	} {
		all := jobs(10, 1)
		errs, _ := submit(t, all, func(batch []job) error {
			if slices.Contains(batch, all[5]) {
				return fail()
			}
			return nil
		})
		require.ErrorContains(t, errs[5], wanted)
		require.NoError(t, errors.Join(slices.Delete(errs, 5, 6)...))
	}
}

func TestAStuckBatchGivesUpItsLane(t *testing.T) {
	var secondRan atomic.Bool
	errs, _ := submit(t, jobs(2, 1), func(batch []job) error {
		if batch[0].key == "1" {
			secondRan.Store(true)
		} else if time.Sleep(time.Second); !secondRan.Load() {
			return context.DeadlineExceeded
		}
		return nil
	})
	require.NoError(t, errors.Join(errs...))
}

func TestBatchesComeInRoundSizes(t *testing.T) {
	_, sizes := submit(t, jobs(1+55, 1), succeed)
	require.Equal(t, []int{1, 48, 7}, sizes)
}

func TestASecondLaneIsNotSpentOnAFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started, finish := make(chan int, 8), make(chan struct{})
		queue := &Queue[job]{Lanes: 2, Run: func(_ context.Context, batch []job) error {
			started <- len(batch)
			<-finish
			return nil
		}}
		arrive := func(n int) {
			for range n {
				go func() { _ = queue.Do(t.Context(), job{weight: 1}) }()
				synctest.Wait()
			}
		}
		finishOne := func() {
			finish <- struct{}{}
			synctest.Wait()
		}
		arrive(2 + 32)
		finishOne()
		finishOne()
		require.Equal(t, []int{1, 1, 32}, []int{<-started, <-started, <-started})

		arrive(23)
		require.Empty(t, started, "beside a batch of 32")
		arrive(1)
		require.Equal(t, 24, <-started)

		arrive(1)
		finishOne()
		require.Empty(t, started)
		finishOne()
		require.Equal(t, 1, <-started, "once no lane is running")
		close(finish)
	})
}
