package ratelimit

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMemoryIsBoundedAndBusyPartiesAreRemembered(t *testing.T) {
	limiter := New(1)
	require.Zero(t, limiter.Take("busy"))
	for i := range 2 * maxParties {
		limiter.Take(strconv.Itoa(i))
		if i%1000 == 0 {
			require.Equal(t, time.Minute, limiter.Take("busy"))
		}
	}
	require.Equal(t, maxParties, limiter.buckets.Len())
}
