package handlers

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/ratelimit"
	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
	"github.com/orderonce/orderonce/web"
)

const (
	sessionCookie    = "orderonce_admin"
	signInAddress    = "/admin/sign-in"
	signInsPerMinute = 10 // for each address

	// signedIn is set in the context of a request that has a session.
	signedIn = "signed in"
)

func (a *admin) isShut() bool { return len(a.password) == 0 }

func (a *admin) signInPage(_ context.Context, c *gin.Context) (web.AdminPage, error) {
	return web.SignInPage{Shut: a.isShut(), Next: cmp.Or(c.Request.PostForm.Get("next"), c.Query("next"))}, nil
}

func (a *admin) signIn(c *gin.Context) error {
	if err := readForm(c); err != nil {
		return err
	}
	if wait := a.signIns.Take(ratelimit.Network(c.ClientIP())); wait > 0 {
		seconds := int(math.Ceil(wait.Seconds()))
		c.Header("Retry-After", strconv.Itoa(seconds))
		return models.Refuse(models.RateLimited, "There have been too many tries. Wait %d seconds.", seconds)
	}
	if !a.password.Match(c.Request.PostForm.Get("password")) {
		a.config.Log.InfoContext(c.Request.Context(), "admin sign-in refused", "address", c.ClientIP())
		return models.Refuse(models.Forbidden, "That is not the password.")
	}
	secret, err := a.service.StartSession(c.Request.Context(), a.config.AdminPassword)
	if err != nil {
		return err
	}
	setSessionCookie(c, secret, int(service.SessionLifetime.Seconds()))
	return done(c, c.Request.PostForm.Get("next"), "")
}

func (a *admin) signOut(c *gin.Context) error {
	if err := a.service.EndSession(c.Request.Context(), sessionSecret(c), a.config.AdminPassword); err != nil {
		return err
	}
	setSessionCookie(c, "", -1)
	return done(c, signInAddress, "")
}

func (a *admin) requireSession(c *gin.Context) error {
	if secret := sessionSecret(c); secret != "" && !a.isShut() {
		ctx, cancel := context.WithTimeout(c.Request.Context(), readTimeout)
		defer cancel()
		if live, err := a.service.HasSession(ctx, secret, a.config.AdminPassword); live || err != nil {
			c.Set(signedIn, live)
			return err
		}
	}
	c.Abort()
	if c.Request.Method != http.MethodGet {
		return done(c, signInAddress, "signed-out")
	}
	return done(c, withParameter(signInAddress, "next", c.Request.RequestURI), "")
}

func sessionSecret(c *gin.Context) string {
	secret, _ := c.Cookie(sessionCookie) // empty if there is none
	return secret
}

// Lax lets a link from a help desk open a page. No GET changes an order, a key or a product.
func setSessionCookie(c *gin.Context, secret string, maxAge int) {
	http.SetCookie(c.Writer, &http.Cookie{
		Name: sessionCookie, Value: secret, Path: "/admin", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: auth.IsHTTPS(c.Request),
	})
}
