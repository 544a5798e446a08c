package service

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/orderonce/orderonce/internal/groupcommit"
)

// lookup is a request to read one row by its key. Its batch starts after it has arrived, so it
// sees every commit that a query of its own would.
type lookup[T any] struct {
	key   string
	found *T // the caller's own copy, or nil
}

func (*lookup[T]) Key() string    { return "" }
func (*lookup[T]) Weight() int    { return 16 } // an order's lines are not known yet
func (*lookup[T]) Outcome() error { return nil }

// lookups lets concurrent readers share their queries.
type lookups[T any] struct {
	*groupcommit.Queue[*lookup[T]]
}

func newLookups[T any](s *Service, name string, read func(*gorm.DB, []string, ...clause.Expression) (map[string]*T, error)) lookups[T] {
	return lookups[T]{newQueue(s, name, func(ctx context.Context, jobs []*lookup[T]) error {
		keys := make([]string, len(jobs))
		for i, job := range jobs {
			keys[i] = job.key
		}
		rows, err := read(s.read(ctx), keys)
		if err != nil {
			return err
		}
		for _, job := range jobs {
			if row := rows[job.key]; row != nil {
				job.found = new(*row)
			}
		}
		return nil
	})}
}

// find returns nil for a key that has no row.
func (l lookups[T]) find(ctx context.Context, key string) (*T, error) {
	job := &lookup[T]{key: key}
	err := l.Do(ctx, job)
	return job.found, err
}
