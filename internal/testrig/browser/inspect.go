package browser

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/testrig"
)

// Screenshot saves the whole page as name.png in the folder that ORDERONCE_TEST_SCREENSHOTS
// names. Without that variable it does nothing.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	folder := os.Getenv("ORDERONCE_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	const pngQuality = 100
	Eval[any](tab, `scrollTo({top: 0, behavior: "instant"})`)
	image := run(tab, "take a screenshot", chromedp.FullScreenshot(pngQuality))
	require.NoError(tab.t, os.MkdirAll(folder, 0o750))
	require.NoError(tab.t, os.WriteFile(filepath.Join(folder, name+".png"), image, 0o600))
}

// CheckAccessibility fails the test for each serious or critical fault that axe-core finds in
// the page as it stands. It needs `npm ci` to have been run.
func (tab *Tab) CheckAccessibility() {
	tab.t.Helper()
	if !Eval[bool](tab, `"axe" in window`) {
		Eval[any](tab, tab.axeSource()+"\n;null")
	}
	faults := Eval[[]string](tab, `axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => violations
		.filter(rule => ["serious", "critical"].includes(rule.impact))
		.flatMap(rule => rule.nodes.map(node => rule.id + " at " + node.target + ": " + node.failureSummary)))`)
	assert.Empty(tab.t, faults, "axe-core")
}

// CheckFits fails the test if the page is wider than the screen.
func (tab *Tab) CheckFits() {
	tab.t.Helper()
	overflow := Eval[int](tab, "document.documentElement.scrollWidth - document.documentElement.clientWidth")
	assert.Zero(tab.t, overflow, "pixels by which the page scrolls sideways")
}

func (tab *Tab) axeSource() string {
	tab.t.Helper()
	root, err := testrig.Root()
	require.NoError(tab.t, err)
	source, err := os.ReadFile(filepath.Join(root, "node_modules", "axe-core", "axe.min.js"))
	if errors.Is(err, fs.ErrNotExist) {
		testrig.Missing(tab.t, "axe-core (run npm ci)")
	}
	require.NoError(tab.t, err)
	return string(source)
}
