package browser

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

func run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(tab.t, err, what)
	return result
}

func call[P, R any](tab *Tab, command cdp.Command[P, R], params P) {
	tab.t.Helper()
	tab.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, command, params)
		return err
	}))
}

// poll evaluates script until it gives a value. Unlike chromedp.Poll it outlives a navigation, and
// it needs no eval(), which a content security policy forbids.
func poll[T any](tab *Tab, what, script string) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	var lastErr error
	for {
		result, err := chromedp.Run(ctx, chromedp.Evaluate[*T](script))
		if err == nil && result != nil {
			return *result
		}
		if ctx.Err() != nil {
			shown := Eval[string](tab, `location.href + "\n" + document.body.innerText`)
			tab.t.Fatalf("gave up waiting for %s (last error: %v). The page shows:\n%s", what, lastErr, shown)
		}
		lastErr = err
		time.Sleep(pollInterval)
	}
}
