package logging_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orderonce/orderonce/internal/logging"
)

func TestAFloodIsCutShortAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := logging.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug}))
		for i := range 1001 {
			if i == 1000 {
				log.Error("something else")
				time.Sleep(11 * time.Second)
			}
			log.With("attempt", i).Error("failed")
			log.Debug("ordinary")
		}
		assert.Equal(t, 11, strings.Count(out.String(), "msg=failed"))
		assert.Contains(t, out.String(), "attempt=1000 suppressed=990")
		assert.Contains(t, out.String(), "something else")
		assert.Equal(t, 1001, strings.Count(out.String(), "ordinary"))
	})
}

func TestALineCarriesItsRequestsID(t *testing.T) {
	var out strings.Builder
	logging.New(slog.NewTextHandler(&out, nil)).InfoContext(logging.WithRequestID(t.Context(), "abc"), "hello")
	assert.Contains(t, out.String(), "msg=hello request_id=abc")
}
