package service

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"gorm.io/gorm"

	"github.com/orderonce/orderonce/internal/bulk"
	"github.com/orderonce/orderonce/internal/txn"
)

// SessionLifetime is how long staff stay signed in.
const SessionLifetime = 12 * time.Hour

// sessionDigest names a session's row. The secret is random, so it says nothing of the
// password; the row gives away neither; and under another password the row is not found.
func sessionDigest(secret, password string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(password))
	return hex.EncodeToString(mac.Sum(nil))
}

// StartSession signs in someone who gave the password, and returns the secret for their cookie.
func (s *Service) StartSession(ctx context.Context, password string) (secret string, err error) {
	secret = rand.Text()
	return secret, txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		row := bulk.Into("admin_sessions", 1, "digest", "expires_at").OrLock(tx)
		row.Add(sessionDigest(secret, password), s.now().Add(SessionLifetime))
		_, err := row.Exec(tx)
		return err
	})
}

// HasSession reports whether a secret is that of a live session under the password.
func (s *Service) HasSession(ctx context.Context, secret, password string) (bool, error) {
	return hasMoreThan(0, s.read(ctx).Table("admin_sessions").Where("digest = ? AND expires_at > ?", sessionDigest(secret, password), s.now()))
}

// EndSession signs out, on every instance.
func (s *Service) EndSession(ctx context.Context, secret, password string) error {
	return txn.Run(ctx, s.db.Write, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM admin_sessions WHERE digest = ?", sessionDigest(secret, password)).Error
	})
}
