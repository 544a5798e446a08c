package browser

import (
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// Screen is a viewport, in CSS pixels.
type Screen struct {
	Name          string
	Width, Height int64
}

// The screens on which pages are checked. A tab opens on Desktop.
var (
	Desktop = Screen{Name: "desktop", Width: 1280, Height: 800}
	Phone   = Screen{Name: "phone", Width: 375, Height: 740}
)

// Resize changes the viewport.
func (tab *Tab) Resize(screen Screen) {
	tab.t.Helper()
	tab.Do(chromedp.EmulateViewport(screen.Width, screen.Height))
}

// PreferColors sets the visitor's colour scheme: "light" or "dark".
func (tab *Tab) PreferColors(scheme string) {
	tab.t.Helper()
	call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

// SetOffline cuts or restores the tab's network, and tells the page as a real device would.
func (tab *Tab) SetOffline(offline bool) {
	tab.t.Helper()
	const unthrottled = -1
	rules := []*network.Conditions{}
	if offline {
		rules = append(rules, &network.Conditions{Offline: true})
	}
	call(tab, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{MatchedNetworkConditions: rules})
	call(tab, network.OverrideNetworkState, network.OverrideNetworkStateParams{
		Offline: offline, DownloadThroughput: unthrottled, UploadThroughput: unthrottled,
	})
}

// ClearCookies forgets the visitor's cookies, and nothing else.
func (tab *Tab) ClearCookies() {
	tab.t.Helper()
	call(tab, network.ClearBrowserCookies, cdp.Empty{})
}
