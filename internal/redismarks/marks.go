// Package redismarks keeps the marks of the duplicate window in Redis or Valkey.
//
// A mark is set by SET NX EX and lasts for the window. While its order is in flight it is
// also held, which other keys must respect for ten seconds at most. Redis may fail or forget
// at any time, so it is trusted only once it has been whole for a full window.
package redismarks

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const (
	keyPrefix = "orderonce:window:"

	// holdTime is longer than any batch may take.
	holdTime = 10 * time.Second
	timeout  = 500 * time.Millisecond
)

var (
	//go:embed take.lua
	takeSource string
	take       = redis.NewScript(takeSource)

	//go:embed release.lua
	releaseSource string
	release       = redis.NewScript(releaseSource)
)

// Marks is a connection to Redis.
type Marks struct {
	client *redis.Client
	window time.Duration
	log    *slog.Logger

	// serverID changes when Redis restarts or fails over, either of which may lose marks.
	serverID atomic.Value
	// failed keeps orders away from Redis until Run has reached it again.
	failed    atomic.Bool
	fallbacks atomic.Int64
}

// Open prepares a connection to a redis:// or rediss:// URL. Redis need not be up.
func Open(url string, window time.Duration, log *slog.Logger) (*Marks, error) {
	options, err := redis.ParseURL(url)
	if err != nil { // its text would repeat the password
		return nil, errors.New("the Redis URL must look like redis://host:6379, or redis://user:password@host:6379/0")
	}
	logging.Disable()
	m := &Marks{window: window, log: log}
	m.serverID.Store("")
	options.MaxRetries, options.DialerRetries = -1, 1
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout, options.PoolTimeout = timeout, timeout, timeout, timeout
	options.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		info := conn.InfoMap(ctx, "server")
		if info.Err() == nil {
			m.serverID.Store(info.Item("Server", "run_id"))
		}
		return info.Err()
	}
	m.client = redis.NewClient(options)
	return m, nil
}

// Close closes the connection.
func (m *Marks) Close() error { return m.client.Close() }

// Fallbacks counts the batches that the database had to decide.
func (m *Marks) Fallbacks() int64 { return m.fallbacks.Load() }

// Run watches Redis until ctx ends. After a failure it restarts the wait for trust on every
// instance, because this one has placed orders that have no marks.
func (m *Marks) Run(ctx context.Context) {
	for ctx.Err() == nil {
		recovering := m.failed.Load()
		if _, err := m.take(ctx, recovering, nil, nil); err == nil && recovering {
			m.failed.Store(false)
			m.log.InfoContext(ctx, "Redis is back; the database decides duplicates for one more window")
		}
		select {
		case <-ctx.Done():
		case <-time.After(timeout):
		}
	}
}

// Hold is the marks of one batch.
type Hold struct {
	// Trusted says that a mark which was not found belongs to no order in the window.
	Trusted bool
	// Found has the marks that were there already, and Busy those that another key holds.
	Found, Busy map[int64]bool

	marks   *Marks
	names   []string
	holders []any
}

// Take sets and holds each mark for the order key that it maps to. If Redis fails, the hold
// is empty and not trusted.
func (m *Marks) Take(ctx context.Context, keys map[int64]string) *Hold {
	hold := &Hold{Found: map[int64]bool{}, Busy: map[int64]bool{}, marks: m}
	if !m.failed.Load() {
		hold.take(ctx, keys)
	}
	if !hold.Trusted {
		m.fallbacks.Add(1)
	}
	return hold
}

func (h *Hold) take(ctx context.Context, keys map[int64]string) {
	marks, attempt := make([]int64, 0, len(keys)), rand.Text()[:10]
	for mark, key := range keys {
		marks = append(marks, mark)
		h.names = append(h.names, keyPrefix+strconv.FormatInt(mark, 36))
		h.holders = append(h.holders, key+" "+attempt)
	}
	serverID := h.marks.serverID.Load()
	reply, err := h.marks.take(ctx, false, h.names, h.holders)
	if err != nil {
		return
	}
	h.Trusted = reply[0] >= h.marks.window.Milliseconds() && serverID == h.marks.serverID.Load()
	for i, mark := range marks {
		switch reply[i+1] {
		case 2:
			h.Busy[mark], h.Found[mark] = true, true
		case 1:
			h.Found[mark] = true
		}
	}
}

// Release ends the hold, once the batch's outcome is known. The marks stay. If this fails,
// the hold lapses by itself.
func (h *Hold) Release(ctx context.Context) {
	if len(h.names) > 0 {
		_ = release.Run(ctx, h.marks.client, h.names, h.holders...).Err()
	}
}

func (m *Marks) take(ctx context.Context, distrust bool, names []string, holders []any) ([]int64, error) {
	since := keyPrefix + "since:" + m.serverID.Load().(string)
	lifetime := int64((m.window + holdTime).Seconds()) + 1
	reply, err := take.Run(ctx, m.client, append([]string{since}, names...),
		append([]any{distrust, lifetime, holdTime.Milliseconds()}, holders...)...).Int64Slice()
	if err != nil && ctx.Err() == nil && !m.failed.Swap(true) {
		m.log.WarnContext(ctx, "Redis failed; the database decides duplicates", "error", err)
	}
	return reply, err
}
