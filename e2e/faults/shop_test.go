//go:build linux

package faults

import (
	"database/sql"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/orderonce/orderonce/internal/testrig"
)

const teaStock = 10_000_000

// shop is the setting of most cases: one product, and an instance whose connections can be broken.
type shop struct {
	t        *testing.T
	database string
	db       *sql.DB
	wire     *testrig.Proxy // between wired and the database
	wired    *testrig.Instance
}

func newShop(t *testing.T, engine testrig.Engine, flags ...string) *shop {
	database := engine.NewDatabase(t)
	s := &shop{t: t, database: database, db: testrig.OpenSQL(t, database), wire: testrig.NewProxy(t, testrig.HostOf(t, database))}
	s.wired = testrig.Serve(t, s.wire.Route(database), flags...)
	s.wired.AuditDatabase = database
	PutProduct(t, s.wired.URL, "tea", teaStock)
	return s
}

// another starts an instance that reaches the database directly.
func (s *shop) another(flags ...string) *testrig.Instance {
	instance := testrig.Serve(s.t, s.database, flags...)
	instance.AuditDatabase = ""
	return instance
}

// newOrder is a new customer's request for one tea, under a new key.
func newOrder() Request { return orderFor(uuid.NewString()) }

func orderFor(customer string) Request { return Place(customer, uuid.NewString(), Line{"tea", 1}) }

// requireOrders checks the count of orders, each of one tea, and of the stock that they took.
func (s *shop) requireOrders(want int) {
	s.t.Helper()
	require.Equal(s.t, want, Count(s.t, s.db, "SELECT COUNT(*) FROM orders"), "orders")
	require.Equal(s.t, teaStock-want, Count(s.t, s.db, "SELECT stock FROM products WHERE sku = 'tea'"), "stock")
}

// sendAndHold sends the request to the wired instance and returns when its transaction, with all
// its locks, waits at the proxy for its COMMIT.
func (s *shop) sendAndHold(request Request) <-chan Answer {
	held := s.atOrderCommit(request, testrig.HoldRequest)
	answer := sendLater(s.t, request, s.wired.URL)
	Await(s.t, held)
	return answer
}

// atOrderCommit applies action to the COMMIT of the request's transaction.
func (s *shop) atOrderCommit(request Request, action testrig.Action) <-chan struct{} {
	return s.wire.OnceAfter(request.Key, testrig.Commit, action)
}

func sendLater(t *testing.T, request Request, base string) <-chan Answer {
	answer := make(chan Answer, 1)
	go func() { answer <- request.Send(t.Context(), base) }()
	return answer
}

func requirePlaced(t *testing.T, answer Answer) {
	t.Helper()
	require.Equal(t, http.StatusCreated, answer.Status, answer.String())
}

// freeze returns once every thread of the process has stopped, which on a busy machine takes a moment.
func freeze(t *testing.T, process *testrig.Process) {
	t.Helper()
	process.Signal(unix.SIGSTOP)
	require.NoError(t, unix.Waitid(unix.P_PID, process.PID(), &unix.Siginfo{}, unix.WSTOPPED, nil))
}
