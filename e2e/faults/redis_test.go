//go:build linux

package faults

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// redisShop is a shop whose wired instance reaches Redis through a proxy too.
type redisShop struct {
	*shop
	redis     *testrig.Redis
	redisWire *testrig.Proxy
}

// Redis is trusted only after a whole window, so a test that needs it trusted waits that long.
const redisWindow = 3 * time.Second

func redisFlags(url string) []string {
	return []string{"--redis", url, "--duplicate-window", redisWindow.String()}
}

func newRedisShop(t *testing.T) redisShop {
	redis := testrig.StartRedis(t)
	wire := testrig.NewProxy(t, redis.Addr)
	return redisShop{newShop(t, testrig.MariaDB, redisFlags(wire.Route(redis.URL))...), redis, wire}
}

// awaitTrust places orders until one leaves its mark in Redis alone, and counts them.
func (s redisShop) awaitTrust(base string) (placed int) {
	const newest = "SELECT COUNT(*) FROM window_marks WHERE expires_at > ?"
	require.Eventually(s.t, func() bool {
		answer := newOrder().Expect(s.t, base, http.StatusCreated)
		placed++
		return Count(s.t, s.db, newest, answer.Order.CreatedAt.Add(redisWindow-time.Microsecond)) == 0
	}, Patience, 100*time.Millisecond)
	return placed
}

// requireCaught checks that the order, just placed, is guarded by the window. A machine too slow
// to ask inside the window shows nothing either way.
func (s redisShop) requireCaught(request Request, first Answer, base string) {
	s.t.Helper()
	second := orderFor(request.Customer).Settle(s.t.Context(), base)
	if second.Status == http.StatusCreated {
		require.GreaterOrEqual(s.t, second.Order.CreatedAt.Sub(first.Order.CreatedAt), redisWindow, "the window let a duplicate through")
		s.t.Skip("the window ran out before the second order")
	}
	require.Equal(s.t, "422 possible_duplicate", second.kind())
}

// An order makes two calls to Redis: the script that sets its mark, and the one that releases it.
func TestEachRedisCallFails(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		call   int
		action testrig.Action
	}{
		"the SET is lost":              {1, testrig.DropRequest},
		"the reply to SET is lost":     {1, testrig.DropReply},
		"the release is lost":          {2, testrig.DropRequest},
		"the reply to release is lost": {2, testrig.DropReply},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, request := newRedisShop(t), newOrder()
			placed := s.awaitTrust(s.wired.URL)
			broken := Nth(s.redisWire, test.call, test.action, func(call []byte) bool { return testrig.Holds(call, request.Key) })

			first := request.Expect(t, s.wired.URL, http.StatusCreated)
			Await(t, broken)
			assert.Equal(t, first.Body, request.Expect(t, s.wired.URL, http.StatusCreated).Body)
			s.requireCaught(request, first, s.wired.URL)
			s.requireOrders(placed + 1)
		})
	}
}

func TestWindowOutlivesRedis(t *testing.T) {
	t.Parallel()
	s, request := newRedisShop(t), newOrder()
	s.awaitTrust(s.wired.URL)
	first := request.Expect(t, s.wired.URL, http.StatusCreated)
	s.redis.Kill()
	s.requireCaught(request, first, s.wired.URL)
	s.redis.Start()
	s.requireCaught(request, first, s.wired.URL)
}

// One instance may lose Redis while the others still have it.
func TestWindowHoldsWhenOneInstanceLosesRedis(t *testing.T) {
	t.Parallel()
	s, request := newRedisShop(t), newOrder()
	other := s.another(redisFlags(s.redis.URL)...)
	s.awaitTrust(other.URL)
	s.redisWire.Down()
	s.requireCaught(request, request.Expect(t, s.wired.URL, http.StatusCreated), other.URL)
}

func TestCrashHoldsARedisMarkBrieflyAndNeverAgainstItsOwnKey(t *testing.T) {
	t.Parallel()
	s := newRedisShop(t)
	other := s.another(redisFlags(s.redis.URL)...)
	placed := s.awaitTrust(s.wired.URL)
	crashIn := func(request Request) {
		s.sendAndHold(request)
		s.wired.Kill()
		s.wire.Cut()
		s.wired.Start()
	}

	resumed := newOrder()
	crashIn(resumed)
	resumed.Expect(t, other.URL, http.StatusCreated)

	abandoned := newOrder()
	crashIn(abandoned)
	requirePlaced(t, orderFor(abandoned.Customer).Settle(t.Context(), other.URL))
	s.requireOrders(placed + 2)
}
