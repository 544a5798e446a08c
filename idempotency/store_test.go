package idempotency_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/gormrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

type work = func(tx *gorm.DB) (idempotency.Answer, error)

var (
	patient   = idempotency.Options{Wait: gormrig.Patience}
	errFailed = errors.New("the work failed")
)

func request(key string) idempotency.Request {
	return idempotency.Request{Scope: "notes ada", Key: key, Payload: []byte("payload")}
}

func note(body string) work {
	return func(tx *gorm.DB) (idempotency.Answer, error) {
		return idempotency.Answer{Status: 201, Body: []byte(body)}, gormrig.Note(tx, body)
	}
}

// noteThen writes a note, and then does what may go wrong.
func noteThen(body string, then func(tx *gorm.DB) error) work {
	return func(tx *gorm.DB) (idempotency.Answer, error) {
		answer, err := note(body)(tx)
		if err != nil {
			return answer, err
		}
		return answer, then(tx)
	}
}

func mustDo(t *testing.T, store *idempotency.Store, request idempotency.Request, work work) idempotency.Result {
	t.Helper()
	result, err := store.Do(t.Context(), request, work)
	require.NoError(t, err)
	return result
}

func TestRetryGetsTheFirstAnswer(t *testing.T) {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	answers := map[string]idempotency.Answer{
		"empty":  {},
		"binary": {Status: 202, ContentType: "application/octet-stream", Header: map[string][]string{"Link": {"<a>", "<é>"}}, Body: everyByte},
		"large":  {Status: 200, Body: []byte(strings.Repeat("'?\\", 1<<19))},
	}
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		here, elsewhere := idempotency.New(d.Open(t), patient), idempotency.New(d.Open(t), patient)
		for key, answer := range answers {
			first := mustDo(t, here, request(key), func(tx *gorm.DB) (idempotency.Answer, error) { return answer, gormrig.Note(tx, key) })
			require.Equal(t, idempotency.Result{Answer: answer}, first)
			require.Equal(t, idempotency.Result{Answer: answer, Replayed: true}, mustDo(t, elsewhere, request(key), note("again")))
		}
		require.Equal(t, []string{"binary", "empty", "large"}, d.Notes(t))
	})
}

func TestChangedPayloadIsRefusedAndSpoilsNothing(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		store := idempotency.New(d.Open(t), patient)
		mustDo(t, store, request("k"), note("first"))

		changed := request("k")
		changed.Payload = []byte("payload ")
		_, err := store.Do(t.Context(), changed, note("changed"))
		require.ErrorIs(t, err, idempotency.ErrKeyReused)

		require.Equal(t, "first", string(mustDo(t, store, request("k"), note("again")).Body))
		require.Equal(t, []string{"first"}, d.Notes(t))
	})
}

func TestScopesAndKeysCompareExactly(t *testing.T) {
	long := strings.Repeat("x", 1023)
	distinct := [][2]string{
		{"ada", "k"}, {"ada", "K"}, {"ada", "k "}, {"Ada", "k"}, {"ada ", "k"}, {"adá", "k"}, {"ada🙂", "k"}, {"ada🙃", "k"},
		{"ada", `'"?\%`}, {"ada", "1"}, {"ada", "01"}, {long + "a", long[:254] + "a"}, {long + "b", long[:254] + "a"}, {long + "a", long[:254] + "b"},
	}
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		store := idempotency.New(d.Open(t), patient)
		for _, replayed := range []bool{false, true} {
			for i, pair := range distinct {
				result := mustDo(t, store, idempotency.Request{Scope: pair[0], Key: pair[1]}, note(fmt.Sprint(i)))
				require.Equal(t, replayed, result.Replayed, "%q", pair)
				require.Equal(t, fmt.Sprint(i), string(result.Body))
			}
		}
	})
}

func TestBadScopeOrKeyRunsNothing(t *testing.T) {
	d := gormrig.New(t, testrig.SQLite, true)
	store := idempotency.New(d.Open(t), patient)
	for _, test := range []struct {
		scope, key string
		want       error
	}{
		{"", "k", idempotency.ErrInvalidScope},
		{strings.Repeat("s", 1025), "k", idempotency.ErrInvalidScope},
		{"s", "", idempotency.ErrInvalidKey},
		{"s", strings.Repeat("k", 256), idempotency.ErrInvalidKey},
		{"s", "é", idempotency.ErrInvalidKey},
		{"s", "a\nb", idempotency.ErrInvalidKey},
	} {
		_, err := store.Do(t.Context(), idempotency.Request{Scope: test.scope, Key: test.key}, note("ran"))
		require.ErrorIs(t, err, test.want)
	}
	require.Empty(t, d.Notes(t))
}

func TestFailedWorkLeavesTheKeyFresh(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		store := idempotency.New(d.Open(t), patient)

		_, err := store.Do(t.Context(), request("k"), noteThen("error", func(*gorm.DB) error { return errFailed }))
		require.ErrorIs(t, err, errFailed)

		require.PanicsWithValue(t, "boom", func() {
			_, _ = store.Do(t.Context(), request("k"), noteThen("panic", func(*gorm.DB) error { panic("boom") }))
		})

		_, err = store.Do(t.Context(), request("k"), noteThen("bad SQL", func(tx *gorm.DB) error { return tx.Exec("SELECT 1 FROM nowhere").Error }))
		require.ErrorContains(t, err, "nowhere")
		require.NotErrorIs(t, err, idempotency.ErrUnavailable, "a bug must not invite retries")

		_, err = store.Do(t.Context(), request("k"), noteThen("own rollback", func(tx *gorm.DB) error { return tx.Exec("ROLLBACK").Error }))
		require.ErrorContains(t, err, "the callback ended the transaction")

		ctx, hangUp := context.WithCancel(t.Context())
		_, err = store.Do(ctx, request("k"), noteThen("hung up", func(*gorm.DB) error { hangUp(); return nil }))
		require.ErrorIs(t, err, context.Canceled)

		mended := request("k")
		mended.Payload = []byte("mended")
		require.False(t, mustDo(t, store, mended, note("good")).Replayed)
		require.Equal(t, []string{"good"}, d.Notes(t))
	})
}

func TestWorkMayNestTransactions(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		mustDo(t, idempotency.New(d.Open(t), patient), request("k"), noteThen("outer", func(tx *gorm.DB) error {
			err := tx.Transaction(func(tx *gorm.DB) error { return errors.Join(gormrig.Note(tx, "undone"), errFailed) })
			require.ErrorIs(t, err, errFailed)
			return tx.Transaction(func(tx *gorm.DB) error { return gormrig.Note(tx, "inner") })
		}))
		require.Equal(t, []string{"inner", "outer"}, d.Notes(t))
	})
}

func TestGORMSessionOptionsChangeNothing(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		db := d.Open(t).Session(&gorm.Session{PrepareStmt: true})
		db.TranslateError = true
		store := idempotency.New(db, patient)
		require.False(t, mustDo(t, store, request("k"), note("first")).Replayed)
		require.True(t, mustDo(t, store, request("k"), note("again")).Replayed)
		require.Equal(t, []string{"first"}, d.Notes(t))
	})
}

// With clientFoundRows, MySQL counts a row that was already there as if it had been inserted.
func TestClientFoundRowsDoesNotHideAReplay(t *testing.T) {
	gormrig.EachServer(t, func(t *testing.T, d gormrig.Database) {
		d.Plain, d.Location = true, d.Location+"?clientFoundRows=true"
		store := idempotency.New(d.Open(t), patient)
		for range 2 {
			mustDo(t, store, request("k"), note("k"))
			require.NoError(t, idempotency.DoBatch(t.Context(), store, calls("a", "b"), idempotency.Batch[string]{Apply: noteEach}))
		}
		require.Equal(t, []string{"a", "b", "k"}, d.Notes(t))
	})
}

// A change here turns every stored key's retry into ErrKeyReused.
func TestHashIsPinned(t *testing.T) {
	require.Equal(t, "37ae03f3e4a0df349eae1b4905f7c4339be785aea42868c1464ced64dfaf1887", hex.EncodeToString(request("any").Hash()))
}

func TestSweepRemovesOnlyExpiredAnswers(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		// The writer's and the sweeper's zones are 26 hours apart.
		start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
		at := func(elapsed, retention time.Duration, zoneHours int) *idempotency.Store {
			now := start.Add(elapsed).In(time.FixedZone("", zoneHours*3600))
			return idempotency.New(d.Observer, idempotency.Options{Retention: retention, Now: func() time.Time { return now }})
		}
		mustDo(t, at(0, 0, 14), request("a day"), note("a day"))
		mustDo(t, at(0, idempotency.Forever, 14), request("for ever"), note("for ever"))

		for _, step := range []struct {
			elapsed time.Duration
			swept   int64
		}{{24*time.Hour - time.Millisecond, 0}, {24*time.Hour + time.Millisecond, 1}, {1e6 * time.Hour, 0}} {
			swept, err := at(step.elapsed, 0, -12).Sweep(t.Context())
			require.NoError(t, err)
			require.Equal(t, step.swept, swept, "after %s", step.elapsed)
		}
		require.False(t, mustDo(t, at(0, 0, 0), request("a day"), note("anew")).Replayed)
		require.True(t, mustDo(t, at(0, 0, 0), request("for ever"), note("again")).Replayed)
	})
}

func TestSweepEveryClearsABacklogAndStops(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		var elapsed atomic.Int64
		store := idempotency.New(d.Open(t), idempotency.Options{Wait: gormrig.Patience, Now: func() time.Time { return time.Now().Add(time.Duration(elapsed.Load())) }})
		for batch := range 11 {
			keys := make([]string, 100)
			for i := range keys {
				keys[i] = fmt.Sprint(batch, "-", i)
			}
			require.NoError(t, idempotency.DoBatch(t.Context(), store, calls(keys...), idempotency.Batch[string]{
				Apply: func(*gorm.DB, []*idempotency.Call[string]) error { return nil },
			}))
		}
		require.Equal(t, 1100, d.Answers(t))
		elapsed.Store(int64(25 * time.Hour))

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		go func() {
			store.SweepEvery(ctx, 20*time.Millisecond)
			close(stopped)
		}()
		require.Eventually(t, func() bool { return d.Answers(t) == 0 }, gormrig.Patience, 20*time.Millisecond)
		stop()
		<-stopped
	})
}

func TestMigrateIsSafeToRepeat(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		store := idempotency.New(d.Observer, patient)
		mustDo(t, store, request("k"), note("first"))
		require.NoError(t, idempotency.Migrate(t.Context(), d.Observer))
		require.True(t, mustDo(t, store, request("k"), note("again")).Replayed)
	})
}

func TestWithoutItsTableTheWorkDoesNotRun(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		require.NoError(t, d.Observer.Exec("DROP TABLE api_idempotency").Error)
		_, err := idempotency.New(d.Observer, patient).Do(t.Context(), request("k"), note("ran"))
		require.ErrorContains(t, err, "api_idempotency")
		require.Empty(t, d.Notes(t))
	})
}

func TestSchemaNamesWhatItSupports(t *testing.T) {
	_, err := idempotency.Schema("postgres")
	require.ErrorContains(t, err, "only mysql and sqlite")
}
