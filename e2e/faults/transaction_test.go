//go:build linux

package faults

import (
	"database/sql"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Each call of an order's transaction is broken in turn: once, which the service mends by itself,
// and then with the database staying out of reach, which leaves it to the buyer's retry.
func TestEachDatabaseCallFails(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s, placed := newShop(t, e), 0
		for _, action := range []testrig.Action{testrig.DropRequest, testrig.DropReply} {
			for _, lasting := range []bool{false, true} {
				for n, atCommit := 1, false; !atCommit; n++ {
					request := newOrder()
					if n%2 == 0 != lasting { // so that each call is tried with both kinds of key
						request.Key = Get(request.Customer, "/order-tokens").Settle(t.Context(), s.wired.URL).Token
					}
					var answer Answer
					answer, atCommit = s.sendBreakingCall(request, n, action, lasting)

					stored := Count(t, s.db, "SELECT COUNT(*) FROM orders WHERE order_no = ?", request.Key)
					if lasting {
						require.Equal(t, "503 unavailable", answer.kind(), "call %d", n)
						require.Equal(t, atCommit && action == testrig.DropReply, stored == 1, "an order after call %d", n)
					} else {
						require.Equal(t, "201", answer.kind(), "call %d", n)
					}
					retry := request.Settle(t.Context(), s.wired.URL)
					requirePlaced(t, retry)
					require.Equal(t, stored == 1, retry.Replayed())
					placed++
					s.requireOrders(placed)
				}
			}
		}
		require.Greater(t, placed, 4*5, "an order takes more calls than this test broke")
	})
}

// sendBreakingCall applies action to the nth call of the request's transaction, counted from the first
// that names its key, or to its COMMIT if that comes sooner.
func (s *shop) sendBreakingCall(request Request, n int, action testrig.Action, lasting bool) (answer Answer, atCommit bool) {
	broken, commit, connection := false, make(chan bool, 1), 0
	s.wire.InterceptEach(func(id int, call []byte) testrig.Action {
		if connection == 0 && testrig.Holds(call, request.Key) {
			connection = id
		}
		switch {
		case broken && lasting:
			return testrig.DropRequest
		case broken || id != connection:
			return testrig.Forward
		}
		if n--; n > 0 && !testrig.Holds(call, testrig.Commit) {
			return testrig.Forward
		}
		broken = true
		commit <- testrig.Holds(call, testrig.Commit)
		return action
	})
	defer s.wire.Intercept(nil)
	return request.Send(s.t.Context(), s.wired.URL), Await(s.t, commit)
}

func TestReplyToCommitIsLost(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s, request := newShop(t, e), newOrder()
		dropped := s.atOrderCommit(request, testrig.DropReply)
		first := request.Expect(t, s.wired.URL, http.StatusCreated)
		Await(t, dropped)
		assert.False(t, first.Replayed(), "this buyer has had no answer before")
		assert.Equal(t, first.Body, request.Expect(t, s.wired.URL, http.StatusCreated).Body)
		s.requireOrders(1)
	})
}

// The attempt that finds out about a lost COMMIT may be in a later batch than the one that sent it.
func TestFirstAnswerIsNeverCalledAReplay(t *testing.T) {
	s := newShop(t, testrig.MariaDB)
	const mostFailures = 8
	for failures := range mostFailures {
		request, committed := newOrder(), false
		sender := 0
		s.wire.InterceptEach(func(connection int, call []byte) testrig.Action {
			switch own := testrig.Holds(call, request.Key); {
			case own && !committed:
				sender = connection
			case !committed && connection == sender && testrig.Holds(call, testrig.Commit):
				committed = true
				return testrig.DropReply
			case own && failures > 0:
				failures--
				return testrig.DropRequest
			}
			return testrig.Forward
		})
		assert.Contains(t, []string{"201", "503 unavailable"}, request.Send(t.Context(), s.wired.URL).kind())
	}
	s.requireOrders(mostFailures)
}

func TestInstanceKilledMidTransaction(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s, request := newShop(t, e), newOrder()
		// With so short a wait, only a claim that ended with its process lets the retry through.
		other := s.another("--wait", "1s")
		lost := s.sendAndHold(request)
		s.wired.Kill()
		s.wire.Cut() // the proxy still has the COMMIT, and the dead process's connection
		require.Zero(t, Await(t, lost).Status)

		assert.False(t, request.Expect(t, other.URL, http.StatusCreated).Replayed())
		s.requireOrders(1)
	})
}

// A void must not say "voided" while a COMMIT for its key is still on the way.
func TestVoidWaitsForACommitInFlight(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s, request := newShop(t, e), newOrder()
		other := s.another("--wait", "100ms")
		s.sendAndHold(request)
		s.wired.Kill()

		voiding := Void(request.Customer, request.Key)
		voiding.Expect(t, other.URL, http.StatusConflict)
		s.wire.Release()
		assert.Equal(t, "used", voiding.Settle(t.Context(), other.URL).State)
		s.requireOrders(1)
	})
}

// When the first inserter of a key rolls back, InnoDB can deadlock those that waited for it.
func TestWaitersOutliveTheFirstCopy(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s, request := newShop(t, e), newOrder()
		// Copies inside one process take turns in memory, so several waiters need several instances.
		others := []*testrig.Instance{s.another(), s.another(), s.another()}
		s.sendAndHold(request)
		var waiters []<-chan Answer
		for i := range 10 {
			waiters = append(waiters, sendLater(t, request, others[i%len(others)].URL))
		}
		require.Eventually(t, func() bool {
			return Count(t, s.db, "SELECT COUNT(*) FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND INSTR(info, ?)", request.Key) == len(others)
		}, Patience, 5*time.Millisecond)
		s.wired.Kill()
		s.wire.Cut()

		var answers []Answer
		for _, waiter := range waiters {
			answers = append(answers, Await(t, waiter))
		}
		tally := Tally(answers)
		assert.Equal(t, 1, tally["201"], tally)
		assert.Equal(t, 9, tally["201 replayed"]+tally["409 in_progress"], tally)
		s.requireOrders(1)
	})
}

func TestStuckKeyHoldsUpNobodyElse(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		s, stuck := newShop(t, e, "--wait", "5s"), newOrder()
		stuck.Key = Get(stuck.Customer, "/order-tokens").Expect(t, s.wired.URL, http.StatusOK).Token
		// As an instance would hold it: under REPEATABLE READ a lock can spread to the gap beside it.
		holder, err := s.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
		require.NoError(t, err)
		_, err = holder.Exec("UPDATE order_tokens SET claim_id = 1 WHERE token = ?", stuck.Key)
		require.NoError(t, err)

		// The stuck key shares batches with the others for as long as its buyer waits.
		waiting, others := sendLater(t, stuck, s.wired.URL), 0
		for len(waiting) == 0 {
			const round = 16
			require.Equal(t, map[string]int{"201": round}, Tally(Together(round, func(int) Answer { return newOrder().Send(t.Context(), s.wired.URL) })))
			others += round
		}
		require.Equal(t, "409 in_progress", (<-waiting).kind())

		require.NoError(t, holder.Rollback())
		stuck.Expect(t, s.wired.URL, http.StatusCreated)
		s.requireOrders(others + 1)
	})
}

func TestFrozenInstanceLosesItsLocks(t *testing.T) {
	t.Parallel() // it waits for the database's timeout
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		t.Parallel()
		s, request := newShop(t, e), newOrder()
		other := s.another()
		late := s.sendAndHold(request)
		freeze(t, s.wired.Process)

		retry := request.Settle(t.Context(), other.URL)
		require.Equal(t, "201", retry.kind())

		// The thawed instance finds its transaction gone, and must not make a second order.
		s.wire.Release()
		s.wired.Signal(syscall.SIGCONT)
		assert.Contains(t, []string{"201 replayed", "503 unavailable"}, Await(t, late).kind())
		assert.Equal(t, retry.Body, request.Settle(t.Context(), s.wired.URL).Body)
		s.requireOrders(1)
	})
}

func TestTinyPoolDoesNotDeadlock(t *testing.T) {
	testrig.EachServerEngine(t, func(t *testing.T, e testrig.Engine) {
		for _, size := range []int{1, 2} {
			base := testrig.Serve(t, fmt.Sprint(e.NewDatabase(t), "?pool=", size), "--sweep-interval", "1s").URL
			PutProduct(t, base, "tea", teaStock)
			earlier := make([]Request, 50)
			for i := range earlier {
				earlier[i] = newOrder()
				earlier[i].Expect(t, base, http.StatusCreated)
			}

			answers := Together(len(earlier), func(i int) Answer {
				customer, key := earlier[i].Customer, earlier[i].Key
				mix := []Request{
					newOrder(), earlier[i], orderFor(customer), Place(customer, key, Line{"tea", 2}), Void(customer, key), Cancel(customer, key),
					Get(customer, "/order-tokens"), Get(customer, "/orders"), Get("", "/admin/api/orders"),
					{Method: http.MethodPost, Path: "/admin/api/products/tea/stock", Key: uuid.NewString(), Body: `{"delta":1}`},
				}
				return mix[i%len(mix)].Send(t.Context(), base)
			})
			assert.Equal(t, map[string]int{"200": 30, "201": 5, "201 replayed": 5, "422 possible_duplicate": 5, "422 key_reused": 5}, Tally(answers))
		}
	})
}
