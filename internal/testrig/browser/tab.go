package browser

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const (
	// patience is long because it only matters when a test fails or the machine is busy.
	patience     = 45 * time.Second
	pollInterval = 25 * time.Millisecond
)

// Tab is one page in front of one visitor. Selectors are CSS.
type Tab struct {
	t   testing.TB
	ctx context.Context
	// Close closes the tab before the test ends. Closing a visitor's first tab closes their others.
	Close func()
}

func openTab(parent context.Context, t testing.TB, url string, options ...chromedp.ContextOption) *Tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent, options...)
	var watcher sync.WaitGroup
	tab := &Tab{t: t, ctx: ctx, Close: func() { cancel(); watcher.Wait() }}
	t.Cleanup(tab.Close)
	require.NoError(t, chromedp.Do(ctx), "open a tab")

	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("browser console: %s", message)
			}
		}
	})
	tab.Resize(Desktop)
	tab.Go(url)
	return tab
}

// NewTab opens url for the same visitor, with the same cookies and localStorage.
func (tab *Tab) NewTab(url string) *Tab {
	tab.t.Helper()
	return openTab(tab.ctx, tab.t, url)
}

// Do runs chromedp actions that have no method here.
func (tab *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	run(tab, "drive the browser", chromedp.Steps(actions...))
}

// Go loads url and waits for the load event.
func (tab *Tab) Go(url string) {
	tab.t.Helper()
	run(tab, "load "+url, chromedp.Navigate(url))
}

// Reload reloads the page and waits for the load event.
func (tab *Tab) Reload() {
	tab.t.Helper()
	run(tab, "reload", chromedp.Reload())
}

// Back presses Back. It does not wait, because a restored page fires no load event.
func (tab *Tab) Back() {
	tab.t.Helper()
	Eval[any](tab, "void setTimeout(() => history.back())")
}

// Click clicks the element with the mouse, once it is visible and enabled.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	x, y := tab.aim(selector)
	run(tab, "click "+selector, chromedp.MouseClickXY(x, y))
}

// DoubleClick clicks twice on the spot where the element is, whatever the first click does to it.
func (tab *Tab) DoubleClick(selector string) {
	tab.t.Helper()
	x, y := tab.aim(selector)
	run(tab, "double-click "+selector, chromedp.Steps(
		chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2))))
}

// aim waits until a click would land on the element, and returns where.
func (tab *Tab) aim(selector string) (x, y float64) {
	tab.t.Helper()
	point := poll[[2]float64](tab, selector+" to be clickable", fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "center", behavior: "instant"});
		const box = element.getClientRects()[0];
		const point = [box.x + box.width / 2, box.y + box.height / 2];
		const enabled = !element.matches(":disabled, [aria-disabled=true]");
		const laidOut = document.readyState === "complete"; // a late style sheet moves everything
		laidOut && enabled && element.contains(document.elementFromPoint(...point)) ? point : null;
	}`, selector))
	return point[0], point[1]
}

// Type replaces the field's content by typing text.
func (tab *Tab) Type(selector, text string) {
	tab.t.Helper()
	tab.Click(selector)
	Eval[any](tab, fmt.Sprintf("document.querySelector(%q).select()", selector))
	tab.Press(text)
}

// Press sends keys to whatever has the focus. Package chromedp/kb names the special ones.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	run(tab, "press "+strconv.Quote(keys), chromedp.KeyEvent(keys))
}

// Text waits for a visible element with some text, and returns that text.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return tab.WaitText(selector, "")
}

// WaitText waits until a visible element that matches selector contains text, and returns all its text.
func (tab *Tab) WaitText(selector, text string) string {
	tab.t.Helper()
	return poll[string](tab, fmt.Sprintf("%q in %s", text, selector), fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())
			.map(e => e.innerText).find(text => text && text.includes(%q))`, selector, text))
}

// WaitFor waits until a JavaScript expression is truthy.
func (tab *Tab) WaitFor(expression string) {
	tab.t.Helper()
	poll[bool](tab, expression, "("+expression+") ? true : null")
}

// BeforeScripts runs source ahead of the scripts of every page that the tab loads from now on.
func (tab *Tab) BeforeScripts(source string) {
	tab.t.Helper()
	call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: source})
}

// Eval returns the value of a JavaScript expression, awaiting it if it is a promise.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return run(tab, fmt.Sprintf("evaluate %.200s", expression), chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}
