package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"
)

const lockTime = 5 * time.Minute

// serveRedisLock takes a lock on the key with SET NX EX, then runs a plain transaction.
// A retry gets an error, not its order, and a crash after the SET blocks the key until the lock lapses.
func (s *server) serveRedisLock() error {
	options, err := redis.ParseURL(s.Redis)
	if err != nil {
		return err
	}
	client, ctx := redis.NewClient(options), context.Background()
	return s.newRouter(func(p purchase, _ []byte) ([]byte, bool, error) {
		lock := "order:" + p.customer + ":" + p.key
		locked, err := client.SetNX(ctx, lock, 1, lockTime).Result()
		if err != nil {
			return nil, false, err
		}
		if !locked {
			return nil, false, refusal{http.StatusConflict, "duplicate"}
		}
		answer, err := s.placeAlone(p)
		if err != nil {
			err = errors.Join(err, client.Del(ctx, lock).Err()) // so that the buyer may try again
		}
		return answer, false, err
	}).Run(s.Listen)
}
