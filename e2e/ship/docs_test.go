//go:build linux

package ship

import (
	"testing"

	"github.com/orderonce/orderonce/internal/testrig"
	"github.com/orderonce/orderonce/internal/testrig/browser"
)

func TestTheAPIReferenceCanBeReadOnAnyScreen(t *testing.T) {
	t.Parallel()
	tab := browser.Start(t).Open(t, testrig.Serve(t, testrig.SQLite.NewDatabase(t)).URL+"/docs")
	tab.WaitText("#placeOrder", "Idempotency-Key")
	tab.WaitText("#code-possible_duplicate", "422")
	for scheme, screen := range map[string]browser.Screen{"light": browser.Desktop, "dark": browser.Phone} {
		tab.PreferColors(scheme)
		tab.Resize(screen)
		tab.CheckFits()
		tab.CheckAccessibility()
		tab.Screenshot("docs-" + screen.Name)
	}
}
