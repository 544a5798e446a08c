package load

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// patience is how long after its end a run waits for answers.
	patience = time.Minute
	// longestRun bounds a run that is limited by count.
	longestRun = 15 * time.Minute
)

// ErrDone is how a script says that its operation went well, and is its client's last.
var ErrDone = errors.New("done")

// Script does one operation, of one request or several. Any other error ends the run.
type Script func(*Conn) error

// Limit ends a run after a time or after a number of operations. Set one of them.
type Limit struct {
	Time  time.Duration
	Count int
}

// Result is what a run did.
type Result struct {
	Elapsed   time.Duration
	Latencies []time.Duration // one an operation, sorted
}

// Crowd is a set of clients, each of which starts an operation as soon as its last one ends.
type Crowd []*Conn

// Connect opens connections to a loopback address.
func Connect(address netip.AddrPort, connections int) (Crowd, error) {
	var crowd Crowd
	for range connections {
		conn, err := dial(address)
		if err != nil {
			crowd.Close()
			return nil, err
		}
		crowd = append(crowd, conn)
	}
	return crowd, nil
}

// Close hangs up.
func (crowd Crowd) Close() {
	for _, conn := range crowd {
		_ = conn.socket.Close()
	}
}

// Run repeats the script on every connection. Operations in flight at the limit are
// finished and counted, so that the caller can compare the answers with the database.
func (crowd Crowd) Run(ctx context.Context, limit Limit, script Script) (Result, error) {
	start := time.Now()
	end := start.Add(limit.Time)
	if limit.Time == 0 {
		end = start.Add(longestRun)
	}
	var begun atomic.Int64
	more := func(now time.Time, done int) bool {
		if limit.Time == 0 {
			return begun.Add(1) <= int64(limit.Count)
		}
		return done == 0 || now.Before(end) // so that no run is empty, however late it starts
	}

	latencies := make([][]time.Duration, len(crowd))
	group, ctx := errgroup.WithContext(ctx)
	for i, conn := range crowd {
		group.Go(func() error {
			if err := conn.socket.SetDeadline(end.Add(patience)); err != nil {
				return err
			}
			for now := time.Now(); more(now, len(latencies[i])) && ctx.Err() == nil; {
				err := script(conn)
				if err != nil && !errors.Is(err, ErrDone) {
					return err
				}
				before := now
				now = time.Now()
				latencies[i] = append(latencies[i], now.Sub(before))
				if err != nil {
					break
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	result := Result{Elapsed: time.Since(start), Latencies: slices.Concat(latencies...)}
	slices.Sort(result.Latencies)
	return result, err
}
