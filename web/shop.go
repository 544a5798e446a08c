// Package web holds what the service sends to browsers: the JavaScript client and the pages. It is
// all embedded and served as written, with no build step.
package web

import (
	"embed"
	"html/template"
)

// ClientScript is the JavaScript client.
//
//go:embed client.js
var ClientScript []byte

// ShopAssets holds the order page's styles, scripts and icon, under shop/.
//
//go:embed shop/*.css shop/*.js shop/*.svg
var ShopAssets embed.FS

//go:embed shop/page.html
var shopPageSource string

// ShopPage renders the order page from ShopSettings.
var ShopPage = template.Must(template.New("shop").Parse(shopPageSource))

// ShopSettings is what the order page knows about the service.
type ShopSettings struct {
	Demo   bool
	Guests bool
	// CurrencyDigits gives each currency's decimal places where they are not two. Browsers have a
	// table of their own, but it disagrees with ours on some currencies and changes between versions.
	CurrencyDigits map[string]uint8
}
