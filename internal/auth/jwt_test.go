package auth_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/orderonce/orderonce/internal/auth"
)

func sign(t *testing.T, method jwt.SigningMethod, keyID string, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ann", "iss": "login", "aud": "shop", "exp": time.Now().Add(time.Hour).Unix()}
	for name, value := range changes {
		if claims[name] = value; value == nil {
			delete(claims, name)
		}
	}
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = keyID
	text, err := token.SignedString(key)
	require.NoError(t, err)
	return text
}

func TestClaimsAreChecked(t *testing.T) {
	secret := []byte("a-secret-0123456789")
	jwts, err := auth.NewJWTs(t.Context(), auth.JWTConfig{Secret: string(secret), Issuer: "login", Audience: "shop"})
	require.NoError(t, err)
	subject, err := jwts.Subject(t.Context(), sign(t, jwt.SigningMethodHS256, "", secret, nil))
	require.NoError(t, err)
	require.Equal(t, "ann", subject)

	for cause, text := range map[string]string{
		"expired":     sign(t, jwt.SigningMethodHS256, "", secret, jwt.MapClaims{"exp": time.Now().Add(-time.Hour).Unix()}),
		"exp claim":   sign(t, jwt.SigningMethodHS256, "", secret, jwt.MapClaims{"exp": nil}),
		"issuer":      sign(t, jwt.SigningMethodHS256, "", secret, jwt.MapClaims{"iss": "other"}),
		"audience":    sign(t, jwt.SigningMethodHS256, "", secret, jwt.MapClaims{"aud": "other"}),
		"reserved":    sign(t, jwt.SigningMethodHS256, "", secret, jwt.MapClaims{"sub": "guest:1"}),
		"a known key": sign(t, jwt.SigningMethodHS256, "", []byte("another"), nil),
		"not signed":  sign(t, jwt.SigningMethodNone, "", jwt.UnsafeAllowNoneSignatureType, nil),
	} {
		_, err := jwts.Subject(t.Context(), text)
		require.ErrorContains(t, err, cause)
	}
}

func TestTheProvidersKeysRotate(t *testing.T) {
	var published atomic.Value
	publish := func(keyID string) ed25519.PrivateKey {
		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		published.Store(fmt.Sprintf(`{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, keyID, base64.RawURLEncoding.EncodeToString(public)))
		return private
	}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, published.Load()) }))
	defer provider.Close()
	old := sign(t, jwt.SigningMethodEdDSA, "old", publish("old"), nil)
	jwts, err := auth.NewJWTs(t.Context(), auth.JWTConfig{JWKSURL: provider.URL, Audience: "shop"})
	require.NoError(t, err)
	accepts := func(text string) bool {
		subject, err := jwts.Subject(t.Context(), text)
		return err == nil && subject == "ann"
	}

	require.True(t, accepts(old))
	require.False(t, accepts(sign(t, jwt.SigningMethodHS256, "old", []byte{}, nil)), "no secret is set, not an empty one")
	require.True(t, accepts(sign(t, jwt.SigningMethodEdDSA, "new", publish("new"), nil)))
	require.False(t, accepts(old))
}
