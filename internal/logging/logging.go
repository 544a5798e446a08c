// Package logging makes the service's log: structured, with the request's ID on each line
// that has one, and never a flood.
package logging

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// In an outage every request fails in the same way, and the first few lines say it all.
const (
	burstLines   = 10
	lineInterval = 10 * time.Second
)

type requestIDKey struct{}

// WithRequestID returns a context whose log lines carry the ID.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

// New returns a logger that writes to out. Above the debug level, each place in the code may write
// a burst of lines and then one in ten seconds, which counts those left out as "suppressed".
func New(out slog.Handler) *slog.Logger {
	return slog.New(handler{out, new(sync.Map)})
}

type handler struct {
	slog.Handler
	// throttles is keyed by program counter, so it has a bound whatever the messages say.
	throttles *sync.Map
}

type throttle struct {
	limiter    *rate.Limiter
	suppressed atomic.Int64
}

func (h handler) Handle(ctx context.Context, record slog.Record) error {
	record = record.Clone()
	if record.Level >= slog.LevelInfo {
		throttle := h.throttleAt(record.PC)
		if !throttle.limiter.AllowN(record.Time, 1) {
			throttle.suppressed.Add(1)
			return nil
		}
		if suppressed := throttle.suppressed.Swap(0); suppressed > 0 {
			record.AddAttrs(slog.Int64("suppressed", suppressed))
		}
	}
	if id, ok := ctx.Value(requestIDKey{}).(string); ok {
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h handler) throttleAt(place uintptr) *throttle {
	found, _ := h.throttles.LoadOrStore(place, &throttle{limiter: rate.NewLimiter(rate.Every(lineInterval), burstLines)})
	return found.(*throttle)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.throttles}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.throttles}
}
