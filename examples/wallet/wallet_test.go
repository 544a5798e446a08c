package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/gormrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// buildOutside builds the example as a module of its own, where the compiler allows no internal import.
func buildOutside(t *testing.T) string {
	const library = "github.com/orderonce/orderonce"
	root, err := testrig.Root()
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(".")))
	// Starting from the library's own requirements pins the same versions, so no network is needed.
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/wallet", "-require=" + library + "@v0.0.0", "-replace=" + library + "=" + root},
		{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", "wallet.exe", "."},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOWORK=off")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return filepath.Join(dir, "wallet.exe")
}

type wallet struct {
	*testrig.Process
	url     string
	retries atomic.Int64
}

func startWallet(t *testing.T, binary string, engine testrig.Engine, database string) *wallet {
	addr := testrig.Loopback(testrig.FreePort())
	args := []string{"-listen", addr, "-sqlite", database}
	if engine != testrig.SQLite {
		args = []string{"-listen", addr, "-mysql", gormrig.DSN(t, database)}
	}
	return &wallet{url: "http://" + addr, Process: testrig.StartProcess(t, &testrig.Process{Path: binary, Args: args, Ready: testrig.Listening(addr)})}
}

type answer struct {
	status         int
	location, body string
}

// call repeats a request until it has an answer that settles it. With a body it is a POST.
func (w *wallet) call(ctx context.Context, user, path, key, body string) (answer, error) {
	for ctx.Err() == nil {
		got, err := w.attempt(ctx, user, path, key, body)
		if err == nil && got.status != http.StatusConflict && got.status != http.StatusServiceUnavailable {
			return got, nil
		}
		w.retries.Add(1)
		time.Sleep(20 * time.Millisecond)
	}
	return answer{}, ctx.Err()
}

func (w *wallet) attempt(ctx context.Context, user, path, key, body string) (answer, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, w.url+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header = http.Header{"X-User": {user}, "Idempotency-Key": {key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header.Get("Location"), string(content)}, err
}

func (w *wallet) must(t *testing.T, user, path, key, body string) answer {
	got, err := w.call(t.Context(), user, path, key, body)
	require.NoError(t, err)
	return got
}

func (w *wallet) balance(t *testing.T, user string) int64 {
	var account Account
	require.NoError(t, json.Unmarshal([]byte(w.must(t, user, "/balance", "", "").body), &account))
	return account.Balance
}

func TestWallet(t *testing.T) {
	binary := buildOutside(t)
	testrig.EachEngine(t, func(t *testing.T, engine testrig.Engine) {
		t.Run("killed under retrying clients, it moves each amount once", func(t *testing.T) {
			database := engine.NewDatabase(t)
			testKills(t, startWallet(t, binary, engine, database), database)
		})
		w := startWallet(t, binary, engine, engine.NewDatabase(t))
		t.Run("a refusal moves nothing", func(t *testing.T) { testRefusals(t, w) })
		t.Run("a payout is accepted once and polled", func(t *testing.T) { testPayout(t, w) })
	})
}

func testKills(t *testing.T, w *wallet, database string) {
	const clients, kills, transfersPerKill = 8, 6, 15
	ctx, cancel := context.WithTimeout(t.Context(), 3*gormrig.Patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)

	// Each transfer has an amount of its own. Odd ones go to bob and even ones back, so they also deadlock.
	var lastAmount, answered, bobsGain atomic.Int64
	var stop atomic.Bool
	for range clients {
		group.Go(func() error {
			for !stop.Load() {
				amount := lastAmount.Add(1)
				from, to, gain := "ada", "bob", amount
				if amount%2 == 0 {
					from, to, gain = to, from, -amount
				}
				key, body := fmt.Sprint("transfer-", amount), fmt.Sprintf(`{"to":%q,"amount":%d}`, to, amount)
				first, err := w.call(ctx, from, "/transfers", key, body)
				if err != nil {
					return err
				}
				// A second copy, as if the first answer had been lost.
				second, err := w.call(ctx, from, "/transfers", key, body)
				if err != nil || first.status != http.StatusCreated || second != first {
					return fmt.Errorf("%s: answered %v, then %v (%w)", key, first, second, err)
				}
				bobsGain.Add(gain)
				answered.Add(1)
			}
			return nil
		})
	}
	for range kills {
		for goal := answered.Load() + transfersPerKill; answered.Load() < goal && ctx.Err() == nil; {
			time.Sleep(time.Millisecond)
		}
		w.Kill()
		w.Start()
	}
	stop.Store(true)
	require.NoError(t, group.Wait(), w.LogTail())
	require.Positive(t, w.retries.Load(), "no request met a kill")

	var transfers, amounts int64
	require.NoError(t, testrig.OpenSQL(t, database).QueryRowContext(t.Context(), "SELECT COUNT(*), COUNT(DISTINCT amount) FROM transfers").Scan(&transfers, &amounts))
	require.Equal(t, lastAmount.Load(), transfers)
	require.Equal(t, lastAmount.Load(), amounts)
	require.Equal(t, openingBalance+bobsGain.Load(), w.balance(t, "bob"))
	require.Equal(t, openingBalance-bobsGain.Load(), w.balance(t, "ada"))
}

func testRefusals(t *testing.T, w *wallet) {
	for body, code := range map[string]string{
		`{"to":"nobody","amount":1}`:    "unknown_account",
		`{"to":"bob","amount":1000001}`: "insufficient_funds",
		`{"to":"bob","amount":-1}`:      "invalid_request",
	} {
		require.Contains(t, w.must(t, "ada", "/transfers", "one key", body).body, code)
	}
	require.EqualValues(t, openingBalance, w.balance(t, "ada"))
}

func testPayout(t *testing.T, w *wallet) {
	accepted := w.must(t, "bob", "/payouts", "payout", `{"amount":250}`)
	require.Equal(t, http.StatusAccepted, accepted.status)
	require.Contains(t, accepted.body, `"pending"`)
	require.Eventually(t, func() bool {
		return strings.Contains(w.must(t, "bob", accepted.location, "", "").body, `"paid"`)
	}, gormrig.Patience, 20*time.Millisecond)

	require.Equal(t, accepted, w.must(t, "bob", "/payouts", "payout", `{"amount":250}`))
	require.EqualValues(t, openingBalance-250, w.balance(t, "bob"))
	require.Equal(t, http.StatusNotFound, w.must(t, "ada", accepted.location, "", "").status)
}
