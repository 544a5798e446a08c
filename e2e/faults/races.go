//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
)

// Races sends rival requests at once to instances of one shop, with no fault, and checks the exact count of each answer.
func Races(t *testing.T, bases []string) {
	tea := Line{"tea", 1}
	PutProduct(t, bases[0], tea.SKU, 1_000_000)

	t.Run("copies of a key make one order", func(t *testing.T) {
		token := Get("ada", "/order-tokens").Expect(t, bases[0], http.StatusOK).Token
		for customer, key := range map[string]string{"ada": token, "ben": uuid.NewString()} {
			got := race(t, bases, 50, func(int) Request { return Place(customer, key, tea) })
			assert.Equal(t, map[string]int{"201": 1, "201 replayed": 49}, got)
		}
	})

	t.Run("strangers buy exactly the stock", func(t *testing.T) {
		PutProduct(t, bases[0], "rare", 100)
		got := race(t, bases, 200, func(int) Request { return Place(uuid.NewString(), uuid.NewString(), tea, Line{"rare", 1}) })
		assert.Equal(t, map[string]int{"201": 100, "422 out_of_stock": 100}, got)
	})

	t.Run("the window lets one of each pair through", func(t *testing.T) {
		const rounds, pairs = 8, 16
		for range rounds {
			round := uuid.NewString()
			got := race(t, bases, 2*pairs, func(i int) Request { return Place(fmt.Sprint(round, i/2), uuid.NewString(), tea) })
			assert.Equal(t, map[string]int{"201": pairs, "422 possible_duplicate": pairs}, got)
		}
	})
}

func race(t *testing.T, bases []string, count int, request func(i int) Request) map[string]int {
	return Tally(Together(count, func(i int) Answer { return request(i).Settle(t.Context(), bases[i%len(bases)]) }))
}
