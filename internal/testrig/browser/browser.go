// Package browser drives a real, headless Chromium for tests of pages.
//
//	tab := browser.Start(t).Open(t, instance.URL)
//	tab.Click("#place")
//	tab.WaitText("h1", "Thank you")
//	tab.CheckAccessibility()
//
// Every method waits for what it needs and fails the test if that never comes. An uncaught
// exception or a breach of the page's content security policy fails the test too.
package browser

import (
	"context"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Browser is one Chromium process. Subtests can share it, since each Open is isolated.
type Browser struct {
	ctx context.Context
}

// Start launches the chromium on PATH and stops it when the test ends.
func Start(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testrig.Program(t, "chromium")),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
	)
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(ctx), "start Chromium")
	return &Browser{ctx: ctx}
}

// Open shows url to a new visitor, who has no cookies and no stored data.
func (b *Browser) Open(t testing.TB, url string) *Tab {
	t.Helper()
	return openTab(b.ctx, t, url, chromedp.WithNewBrowserContext())
}
