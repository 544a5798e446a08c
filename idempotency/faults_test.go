package idempotency_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/gormrig"
)

// race sends one copy through each store at once. Its result waits for them, and counts those that were not replays.
func race(t *testing.T, stores []*idempotency.Store, body string) (wait func() int) {
	var (
		group errgroup.Group
		fresh atomic.Int64
	)
	for _, store := range stores {
		group.Go(func() error {
			result, err := store.Do(t.Context(), request("k"), note(body))
			if err == nil && !result.Replayed {
				fresh.Add(1)
			}
			return err
		})
	}
	return func() int {
		require.NoError(t, group.Wait())
		return int(fresh.Load())
	}
}

// processes returns stores that share nothing in memory, so that only the database can order them.
func processes(t *testing.T, d gormrig.Database, count int) []*idempotency.Store {
	stores := make([]*idempotency.Store, count)
	for i := range stores {
		stores[i] = idempotency.New(d.Open(t), patient)
	}
	return stores
}

// holdFirst starts a copy and keeps it inside its transaction. The result lets it end with the given error.
func holdFirst(t *testing.T, store *idempotency.Store, ending error) (finish func() error) {
	hold, done := gormrig.NewHold(t), make(chan error, 1)
	go func() {
		_, err := store.Do(t.Context(), request("k"), noteThen("first", func(*gorm.DB) error { hold.Enter(); return ending }))
		done <- err
	}()
	hold.Await(t)
	return func() error {
		hold.Release()
		return <-done
	}
}

func claimsWaiting(t *testing.T, d gormrig.Database) (count int) {
	require.NoError(t, d.Observer.Raw(
		"SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'INSERT INTO api_idempotency%'").Scan(&count).Error)
	return count
}

func awaitClaims(t *testing.T, d gormrig.Database, count int) {
	require.Eventually(t, func() bool { return claimsWaiting(t, d) >= count }, gormrig.Patience, 5*time.Millisecond)
}

func TestFiftyCopiesAtOnceDoTheWorkOnce(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		require.Equal(t, 1, race(t, slices.Repeat(processes(t, d, 5), 10), "once")())
		require.Equal(t, []string{"once"}, d.Notes(t))
	})
}

func TestStrangersDoNotConflict(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		store := idempotency.New(d.Open(t), patient)
		var group errgroup.Group
		for i := range 32 {
			group.Go(func() error {
				_, err := store.Do(t.Context(), request(fmt.Sprint(i)), note("stranger"))
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Len(t, d.Notes(t), 32)
	})
}

func TestWaitersGetTheFirstCopysAnswer(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		finish := holdFirst(t, idempotency.New(d.Open(t), patient), nil)
		wait := race(t, processes(t, d, 3), "waiter")
		awaitClaims(t, d, 3)
		require.NoError(t, finish())
		require.Zero(t, wait())
		require.Equal(t, []string{"first"}, d.Notes(t))
	})
}

// InnoDB deadlocks the waiters on a unique key when the row's inserter rolls back.
func TestOneWaiterTakesOverFromACopyThatRollsBack(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		finish := holdFirst(t, idempotency.New(d.Open(t), patient), errFailed)
		wait := race(t, processes(t, d, 10), "waiter")
		awaitClaims(t, d, 10)
		require.ErrorIs(t, finish(), errFailed)
		require.Equal(t, 1, wait())
		require.Equal(t, []string{"waiter"}, d.Notes(t))
	})
}

func TestCopyThatOutwaitsTheFirstIsToldInProgress(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		t.Parallel()
		if d.Plain && d.Engine == testrig.SQLite {
			d.Location += "?_busy_timeout=50000" // as long as InnoDB's
		}
		hasty := idempotency.Options{Wait: 50 * time.Millisecond}
		here, elsewhere := idempotency.New(d.Open(t), hasty), idempotency.New(d.Open(t), hasty)
		finish := holdFirst(t, here, nil)

		// Far less than InnoDB's default lock wait, which must not be what ends this.
		ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
		defer cancel()
		for _, store := range []*idempotency.Store{here, elsewhere} {
			_, err := store.Do(ctx, request("k"), note("second"))
			require.ErrorIs(t, err, idempotency.ErrInProgress)
		}
		require.NoError(t, ctx.Err())

		require.NoError(t, finish())
		require.True(t, mustDo(t, elsewhere, request("k"), note("second")).Replayed)
		require.Equal(t, []string{"first"}, d.Notes(t))
	})
}

func TestDeadlockedWorkIsRunAgain(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		require.NoError(t, d.Observer.Exec("CREATE TABLE counters (id INT PRIMARY KEY, n INT NOT NULL)").Error)
		require.NoError(t, d.Observer.Exec("INSERT INTO counters VALUES (0, 0), (1, 0)").Error)
		store := idempotency.New(d.Open(t), patient)

		var (
			group      errgroup.Group
			bothLocked sync.WaitGroup
			runs       atomic.Int64
		)
		bothLocked.Add(2)
		for id := range 2 {
			locked := sync.OnceFunc(bothLocked.Done)
			group.Go(func() error {
				_, err := store.Do(t.Context(), request(fmt.Sprint(id)), noteThen("crossed", func(tx *gorm.DB) error {
					runs.Add(1)
					err := tx.Exec("UPDATE counters SET n = n + 1 WHERE id = ?", id).Error
					locked()
					bothLocked.Wait()
					if err != nil {
						return err
					}
					return tx.Exec("UPDATE counters SET n = n + 1 WHERE id = ?", 1-id).Error
				}))
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Greater(t, runs.Load(), int64(2))
		var counts []int
		require.NoError(t, d.Observer.Table("counters").Pluck("n", &counts).Error)
		require.Equal(t, []int{2, 2}, counts)
	})
}

func TestBrokenConnectionAtAnyStepStillCommitsOnce(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		store := idempotency.New(db, patient)
		var want []string
		for _, step := range []string{"START TRANSACTION", "COMMIT", "INSERT INTO api_idempotency", "INSERT INTO notes", "UPDATE api_idempotency"} {
			for _, action := range []testrig.Action{testrig.DropRequest, testrig.DropReply, testrig.CutInFlight} {
				key := fmt.Sprint(len(want) + 10)
				broke := proxy.Once(step, action)
				result := mustDo(t, store, request(key), note(key))
				select {
				case <-broke:
				default:
					t.Fatalf("%s was never sent", step)
				}
				require.False(t, result.Replayed, "the caller's own commit is no replay (%s, %d)", step, action)
				require.Equal(t, key, string(result.Body))
				want = append(want, key)
			}
		}
		require.Equal(t, want, d.Notes(t))
	})
}

func TestCommitThatCannotBeCheckedIsUnavailableThenReplayed(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		store := idempotency.New(db, patient)
		committed := false
		proxy.Intercept(func(sent []byte) testrig.Action {
			switch {
			case committed:
				return testrig.DropRequest
			case bytes.HasSuffix(sent, []byte("COMMIT")):
				committed = true
				return testrig.DropReply
			}
			return testrig.Forward
		})
		_, err := store.Do(t.Context(), request("k"), note("first"))
		require.ErrorIs(t, err, idempotency.ErrUnavailable)

		proxy.Intercept(nil)
		require.True(t, onceBack(t, store, note("again")).Replayed)
		require.Equal(t, []string{"first"}, d.Notes(t))
	})
}

func TestWhileTheDatabaseIsDownTheWorkDoesNotRun(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		db, proxy := d.OpenThroughProxy(t)
		store := idempotency.New(db, patient)
		proxy.Down()
		_, err := store.Do(t.Context(), request("k"), func(*gorm.DB) (idempotency.Answer, error) {
			t.Error("the work ran")
			return idempotency.Answer{}, nil
		})
		require.ErrorIs(t, err, idempotency.ErrUnavailable)

		proxy.Up()
		require.False(t, onceBack(t, store, note("back")).Replayed)
	})
}

// onceBack retries as a client would, because a pool may take a moment to trust its server again.
func onceBack(t *testing.T, store *idempotency.Store, work work) (result idempotency.Result) {
	require.Eventually(t, func() bool {
		var err error
		result, err = store.Do(t.Context(), request("k"), work)
		return err == nil
	}, gormrig.Patience, 10*time.Millisecond)
	return result
}

// In SQLite's default journal mode, a reader makes COMMIT fail and leaves the transaction open.
func TestCommitBlockedByASQLiteReaderIsRepeated(t *testing.T) {
	d := gormrig.New(t, testrig.SQLite, true)
	require.NoError(t, gormrig.Note(d.Observer, "earlier"))
	reading, err := d.Observer.Table("notes").Rows()
	require.NoError(t, err)
	defer reading.Close()
	require.True(t, reading.Next())

	hasty := d
	hasty.Location += "?_busy_timeout=10"
	runs := 0
	mustDo(t, idempotency.New(hasty.Open(t), patient), request("k"), noteThen("once", func(*gorm.DB) error {
		if runs++; runs == 2 {
			return reading.Close()
		}
		return nil
	}))
	require.Equal(t, 2, runs)
	require.NoError(t, reading.Err())
	require.Equal(t, []string{"earlier", "once"}, d.Notes(t))
}
