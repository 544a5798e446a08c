package cmd

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// heapLimit leaves room, within 150 MB, for the program's code and SQLite's cache.
const heapLimit = 88 << 20

// tuneCollector suits a heap that is small and short-lived, which by default would be collected
// many times a second. The limit is soft: near it, the collector only works harder.
func tuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit)
		go keepLimitAboveUse(ctx)
	}
}

// keepLimitAboveUse stops the collector from taking half the CPU just when a crowd of
// connections has outgrown the limit.
func keepLimitAboveUse(ctx context.Context) {
	use := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for limit := int64(heapLimit); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
		metrics.Read(use)
		if wanted := max(heapLimit, 2*int64(use[0].Value.Uint64()+use[1].Value.Uint64())); wanted != limit {
			limit = wanted
			debug.SetMemoryLimit(limit)
		}
	}
}
