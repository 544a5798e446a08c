// Package auth checks the credentials that callers send: API keys, JWTs and guest cookies.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
)

// Secrets is a set of API keys or passwords. An empty set matches nothing.
type Secrets [][sha256.Size]byte

// NewSecrets leaves out empty secrets.
func NewSecrets(secrets ...string) Secrets {
	var set Secrets
	for _, secret := range secrets {
		if secret != "" {
			set = append(set, sha256.Sum256([]byte(secret)))
		}
	}
	return set
}

// Match compares digests in constant time, so that timing tells nothing, not even a length.
func (s Secrets) Match(candidate string) bool {
	digest, matches := sha256.Sum256([]byte(candidate)), 0
	for _, secret := range s {
		matches |= subtle.ConstantTimeCompare(digest[:], secret[:])
	}
	return matches == 1
}
