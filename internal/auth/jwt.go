package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

// JWTConfig says which logins to accept. Secret and JWKSURL may both be set.
type JWTConfig struct {
	Secret   string
	JWKSURL  string
	Issuer   string
	Audience string
}

// JWTs checks customers' logins.
type JWTs struct {
	parser *jwt.Parser
	secret []byte
	keys   keyfunc.Keyfunc
}

var publicKeyMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// NewJWTs returns nil if neither kind of key is set. Until ctx ends it keeps the provider's
// keys fresh: every five minutes, and when a JWT names a key that it does not know.
func NewJWTs(ctx context.Context, config JWTConfig) (*JWTs, error) {
	verifier := &JWTs{secret: []byte(config.Secret)}
	var methods []string
	if config.Secret != "" {
		methods = append(methods, "HS256")
	}
	if config.JWKSURL != "" {
		var err error
		verifier.keys, err = keyfunc.NewDefaultOverrideCtx(ctx, []string{config.JWKSURL}, keyfunc.Override{
			HTTPTimeout:               5 * time.Second,
			NoErrorReturnFirstHTTPReq: new(false),
			RefreshInterval:           5 * time.Minute,
			RefreshUnknownKID:         rate.NewLimiter(rate.Every(5*time.Second), 3),
			RateLimitWaitMax:          2 * time.Second,
		})
		if err != nil {
			return nil, fmt.Errorf("fetch the login provider's keys: %w", err)
		}
		methods = append(methods, publicKeyMethods...)
	}
	if methods == nil {
		return nil, nil
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithIssuer(config.Issuer)}
	if config.Audience != "" {
		options = append(options, jwt.WithAudience(config.Audience))
	}
	verifier.parser = jwt.NewParser(options...)
	return verifier, nil
}

// Subject checks a JWT and returns its customer. The error may be shown to the caller.
func (j *JWTs) Subject(ctx context.Context, text string) (string, error) {
	var claims jwt.RegisteredClaims
	_, err := j.parser.ParseWithClaims(text, &claims, func(token *jwt.Token) (any, error) {
		if token.Method == jwt.SigningMethodHS256 {
			return j.secret, nil
		}
		return j.keys.KeyfuncCtx(ctx)(token)
	})
	switch {
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return "", errors.New(strings.ReplaceAll(err.Error(), "token", "it"))
	case err != nil:
		return "", errors.New("it is malformed, or not signed with a known key")
	case strings.HasPrefix(claims.Subject, GuestPrefix):
		return "", errors.New("its sub begins with " + GuestPrefix + ", which is reserved")
	}
	return claims.Subject, nil
}
