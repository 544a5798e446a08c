package events_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestReadersSeeEachEventOnceWhileTwoInstancesWrite(t *testing.T) {
	t.Parallel()
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		database := engine.NewDatabase(t)
		shops := []shop{serve(t, database, "--sweep-interval", "50ms").stocked(), serve(t, database, "--sweep-interval", "50ms")}

		var written atomic.Bool
		var readers sync.WaitGroup
		seen := make([][]string, 2)
		for reader, limit := range []int{7, 500} {
			readers.Go(func() {
				var ids []string
				for cursor, turn := "", reader; !t.Failed(); turn++ {
					wasWritten := written.Load()
					ids, cursor = shops[turn%2].page(cursor, limit)
					if seen[reader] = append(seen[reader], ids...); wasWritten && len(ids) < limit {
						return
					}
				}
			})
		}
		want := tradeAtOnce(40, shops...)
		written.Store(true)
		readers.Wait()

		assert.ElementsMatch(t, want, seen[0])
		assert.Equal(t, seen[0], seen[1], "every reader sees one order of events")
		for i, id := range want {
			if !strings.HasSuffix(id, "_1") {
				assert.Less(t, slices.Index(seen[0], want[i-1]), slices.Index(seen[0], id), "an order's events come by version")
			}
		}
	})
}

func TestALostReplyToCommitNumbersNoEventTwice(t *testing.T) {
	eachServer(t, func(t *testing.T, database string) {
		proxy := testrig.NewProxy(t, testrig.HostOf(t, database))
		s := serve(t, proxy.Route(database)).stocked()
		want := s.trade(4)
		dropped := proxy.Once(testrig.Commit, testrig.DropReply)
		ids, cursor := s.page("", 500)
		<-dropped
		assert.Equal(t, want, ids)
		ids, _ = s.page(cursor, 500)
		assert.Empty(t, ids)
	})
}
