package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func parse(t *testing.T, flags string, more ...string) (o options) {
	t.Helper()
	_, err := newParser(&o).Parse(slices.Concat(strings.Fields(flags), more, []string{"--binary", testrig.Binary(t)}))
	require.NoError(t, err)
	return o
}

func TestAWrongAnswerOrALostOrderFailsTheRun(t *testing.T) {
	s := &session{options: parse(t, "--engine sqlite --connections 2"), ctx: t.Context(), progress: io.Discard}
	defer s.close()
	require.NoError(t, s.open())
	for statement, want := range map[string]string{
		"DELETE FROM orders WHERE id = 1": "10 orders were answered with 201, but 9 are stored",
		"UPDATE products SET stock = 0":   "want 201, got 422",
	} {
		err := s.inArena(entry{}, func(a *arena) error {
			require.NoError(t, a.placeOrders(5))
			_, err := a.db.Exec(statement)
			require.NoError(t, err)
			return a.placeOrders(5)
		})
		assert.ErrorContains(t, err, want)
	}
}

// TestEveryRowRuns runs the whole benchmark, very small. The rows check each answer and what is stored,
// and fail on a difference. Nothing here depends on speed.
func TestEveryRowRuns(t *testing.T) {
	testrig.Program(t, "mariadbd")
	testrig.Program(t, "redis-server")
	chart := filepath.Join(t.TempDir(), "ratios.svg")
	retail := retailDir(t, retailHeader+"1,A1,MUG,6,2010-12-01,2.55,7,UK\n1,a1,JUG,1,2010-12-01,3.39,7,UK\n1,A1,MUG,2,2010-12-01,2.55,7,UK\n")
	o := parse(t, `--rows headline,wide --rounds 1 --seconds 0.05 --connections 8
		--pool textbook=4,redis=4,small/fiber=4 --buffer-pool 256 --overload 10
		--stored-orders 1000 --admin-orders 1000 --customer-orders 600 --keys 200 --items 600`,
		"--chart", chart, "--retail", retail)

	var out strings.Builder
	require.NoError(t, run(t.Context(), o, &out, io.Discard))

	svg, err := os.ReadFile(chart)
	require.NoError(t, err)
	for _, row := range headlineRows {
		assert.Contains(t, out.String(), "| "+row.title+" | "+row.rival+" | ")
		assert.Contains(t, string(svg), row.title)
	}
	for _, row := range wideRows {
		assert.Contains(t, out.String(), "## "+row.title+"\n")
	}
}
