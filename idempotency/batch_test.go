package idempotency_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/gormrig"
)

var errRefused = errors.New("refused")

func calls(keys ...string) []*idempotency.Call[string] {
	batch := make([]*idempotency.Call[string], len(keys))
	for i, key := range keys {
		batch[i] = &idempotency.Call[string]{Request: request(key), Input: key}
	}
	return batch
}

// noteEach writes each call's input as a note, but refuses the input "refused".
func noteEach(tx *gorm.DB, calls []*idempotency.Call[string]) (err error) {
	for _, call := range calls {
		if call.Input == "refused" {
			call.Err = errRefused
		} else if call.Answer, err = note(call.Input)(tx); err != nil {
			return err
		}
	}
	return nil
}

// claimByNote treats a note as the work's own row for its key.
func claimByNote(tx *gorm.DB, calls []*idempotency.Call[string]) (spent []*idempotency.Call[string], err error) {
	for _, call := range calls {
		var count int64
		if err := tx.Table("notes").Where("body = ?", call.Key).Count(&count).Error; err != nil {
			return nil, err
		}
		if count > 0 {
			spent = append(spent, call)
		}
	}
	return spent, nil
}

func TestBatchGivesEachCallItsOwnOutcome(t *testing.T) {
	for name, batch := range map[string]idempotency.Batch[string]{
		"store's claim": {Apply: noteEach},
		"own claim":     {Apply: noteEach, Claim: claimByNote},
	} {
		t.Run(name, func(t *testing.T) {
			gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
				store := idempotency.New(d.Open(t), patient)
				require.NoError(t, idempotency.DoBatch(t.Context(), store, calls("replayed", "reused"), batch))

				mixed := calls("reused", "new", "refused", "replayed", "invalid\n")
				mixed[0].Payload = []byte("changed")
				require.NoError(t, idempotency.DoBatch(t.Context(), store, mixed, batch))

				for i, want := range []error{idempotency.ErrKeyReused, nil, errRefused, nil, idempotency.ErrInvalidKey} {
					require.ErrorIs(t, mixed[i].Err, want, mixed[i].Key)
				}
				require.False(t, mixed[1].Replayed)
				require.True(t, mixed[3].Replayed)
				require.Equal(t, "replayed", string(mixed[3].Body))
				require.Equal(t, []string{"new", "replayed", "reused"}, d.Notes(t))
				require.Equal(t, 3, d.Answers(t), "a refusal leaves no row")
			})
		})
	}
}

func TestBatchCommitsAllOrNothing(t *testing.T) {
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		err := idempotency.DoBatch(t.Context(), idempotency.New(d.Open(t), patient), calls("a", "b"), idempotency.Batch[string]{
			Apply:        noteEach,
			BeforeCommit: func(*gorm.DB) error { return errFailed },
		})
		require.ErrorIs(t, err, errFailed)
		require.Empty(t, d.Notes(t))
		require.Zero(t, d.Answers(t))
	})
}

func TestBatchRefusesTwoCopiesOfOneKey(t *testing.T) {
	d := gormrig.New(t, testrig.SQLite, true)
	err := idempotency.DoBatch(t.Context(), idempotency.New(d.Observer, patient), calls("a", "b", "a"), idempotency.Batch[string]{Apply: noteEach})
	require.ErrorContains(t, err, "share a scope and key")
	require.Empty(t, d.Notes(t))
}

func TestLargeBatch(t *testing.T) {
	keys := make([]string, 1500)
	for i := range keys {
		keys[i] = fmt.Sprint(i)
	}
	gormrig.Each(t, func(t *testing.T, d gormrig.Database) {
		store := idempotency.New(d.Open(t), patient)
		require.NoError(t, idempotency.DoBatch(t.Context(), store, calls(keys...), idempotency.Batch[string]{Apply: noteEach}))
		require.Equal(t, len(keys), d.Answers(t))
	})
}
