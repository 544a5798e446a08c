package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
)

const (
	// GuestPrefix begins every guest's customer ID.
	GuestPrefix = "guest:"

	guestCookie       = "orderonce_guest"
	guestSecretLength = 26 // of rand.Text, which holds 128 bits
	guestLifetime     = 365 * 24 * 60 * 60
)

// GuestID returns the customer ID of the request's guest cookie, or "". The ID is a hash of
// the cookie's secret, so it needs no server's key and gives away nothing where it is shown.
func GuestID(request *http.Request) string {
	cookie, err := request.Cookie(guestCookie)
	if err != nil || len(cookie.Value) < guestSecretLength {
		return ""
	}
	return guestID(cookie.Value)
}

// NewGuest sets a guest cookie and returns its customer ID.
func NewGuest(w http.ResponseWriter, request *http.Request) string {
	secret := rand.Text()
	http.SetCookie(w, &http.Cookie{
		Name: guestCookie, Value: secret, Path: "/", MaxAge: guestLifetime,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: IsHTTPS(request),
	})
	return guestID(secret)
}

// IsHTTPS reports whether the browser used HTTPS. Whoever forges the header only makes their
// own cookies stricter.
func IsHTTPS(request *http.Request) bool {
	return request.TLS != nil || request.Header.Get("X-Forwarded-Proto") == "https"
}

func guestID(secret string) string {
	digest := sha256.Sum256([]byte(secret))
	return GuestPrefix + hex.EncodeToString(digest[:16])
}
