package handlers_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/handlers"
	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/service"
)

func TestOverloadIsRefusedAndSpendsNoKey(t *testing.T) {
	// No batch runs until somebody has been turned away.
	refused := make(chan struct{})
	release := sync.OnceFunc(func() { close(refused) })
	s := newShop(t, testrig.SQLite, func(policy *service.Config, _ *handlers.Config) {
		policy.ObserveBatch = func(string, int) { <-refused }
	})

	keys := make([]string, 2600) // more than the queue and every stalled batch hold
	order := func(i int) reply { return s.order(backendFor(fmt.Sprint(i)), keys[i], basket("TEA", 1)) }
	replies := atOnce(len(keys), func(i int) reply {
		keys[i] = uuid.NewString()
		defer release()
		return order(i)
	})
	require.Positive(t, tally(replies)["unavailable"])
	require.Equal(t, tally(replies)["201"], s.count("orders"))

	for i, r := range replies {
		if r.status != 201 {
			r.refused(503, "unavailable")
			require.False(t, order(i).is(201).replayed())
		}
	}
	require.Equal(t, len(keys), s.count("orders"))
}
