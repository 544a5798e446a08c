package handlers

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/bojanz/currency"
	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/render"

	"github.com/orderonce/orderonce/web"
)

const shopPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// assetTypes is ours because mime.TypeByExtension asks the host, and a browser will not run a
// module that a host's table calls text/plain.
var assetTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

var unusualCurrencyDigits = sync.OnceValue(func() map[string]uint8 {
	unusual := map[string]uint8{}
	for _, code := range currency.GetCurrencyCodes() {
		if digits, _ := currency.GetDigits(code); digits != 2 {
			unusual[code] = digits
		}
	}
	return unusual
})

func (s *Server) shopPage(c *gin.Context) {
	forbidCaching(c) // the answer may carry one guest's cookie
	s.welcomeGuest(c)
	c.Header("Content-Security-Policy", shopPolicy)
	c.Header("Referrer-Policy", "same-origin")
	c.Render(http.StatusOK, render.HTML{Template: web.ShopPage, Data: web.ShopSettings{
		Demo:           s.config.Demo,
		Guests:         s.config.Guests,
		CurrencyDigits: unusualCurrencyDigits(),
	}})
}

func (s *Server) shopAsset(c *gin.Context) {
	name := "shop" + c.Param("file")
	content, err := web.ShopAssets.ReadFile(name)
	if err != nil {
		s.refuse(c, errNoSuchRoute)
		return
	}
	serveAsset(c, name, content)
}

func (s *Server) clientScript(c *gin.Context) {
	// The script is public, and a module from another origin needs CORS. A listed origin has its
	// own answer already, which also allows credentials.
	if c.Writer.Header().Get("Access-Control-Allow-Origin") == "" {
		c.Header("Access-Control-Allow-Origin", "*")
	}
	serveAsset(c, "client.js", web.ClientScript)
}

// serveAsset has browsers check their copy on each use, so that an upgrade never mixes old and new modules.
func serveAsset(c *gin.Context, name string, content []byte) {
	c.Header("Content-Type", assetTypes[path.Ext(name)])
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Cache-Control", "no-cache")
	c.Header("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(content))
}
