package models

import (
	"strings"

	"github.com/google/uuid"
)

// A token is a NanoID of letters and digits alone, so that a double click selects all of it.
const (
	TokenAlphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	TokenLength   = 21
)

// KeyAdvice tells a caller what to send as a key.
const KeyAdvice = "Send a token from GET /order-tokens (21 letters and digits), or a new random UUID for each purchase."

// ParseKey returns the order number that an idempotency key stands for: a token as it is, or
// a UUID in lower case with hyphens.
func ParseKey(key string) (string, error) {
	if IsToken(key) && strings.Trim(key, TokenAlphabet) == "" {
		return key, nil
	}
	// Parse alone does not look at the braces around a UUID. Constant UUIDs come from bugs,
	// and every buyer would share them.
	if id, err := uuid.Parse(key); err == nil && uuid.Validate(key) == nil && id != uuid.Nil && id != uuid.Max {
		return id.String(), nil
	}
	return "", Refuse(KeyInvalid, "The key is neither a token nor a usable UUID. %s", KeyAdvice)
}

// IsToken tells the two kinds of valid key apart.
func IsToken(key string) bool { return len(key) == TokenLength }
