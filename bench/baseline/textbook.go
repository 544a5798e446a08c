package main

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"
)

const lifetime = 24 * time.Hour

// serveTextbook runs a transaction a request: claim the key, read the claim back, work, store the answer.
// It places a key once and replays it, but does not catch the same basket under a new key, and cannot void a key.
func (s *server) serveTextbook() error {
	router := s.newRouter(s.placeUnderClaim)
	router.GET("/order-tokens", handle(s.issueToken))
	return router.Run(s.Listen)
}

func (s *server) placeUnderClaim(p purchase, body []byte) (answer []byte, replayed bool, err error) {
	scope, hash := "POST /orders "+p.customer, sha256.Sum256(body)
	err = s.db.Transaction(func(tx *gorm.DB) error {
		err := tx.Exec(`INSERT INTO claims (scope, idempotency_key, request_hash, http_status, expires_at)
			VALUES (?, ?, ?, 0, ?) ON DUPLICATE KEY UPDATE id = id`, scope, p.key, hash[:], time.Now().Add(lifetime)).Error
		if err != nil {
			return err
		}
		var held claim
		err = tx.Select("id, request_hash, http_status, response_body").
			Where("scope = ? AND idempotency_key = ?", scope, p.key).Take(&held).Error
		switch {
		case err != nil:
			return err
		case !bytes.Equal(held.RequestHash, hash[:]):
			return refusal{http.StatusUnprocessableEntity, "key_reused"}
		case held.HTTPStatus != 0: // an unanswered claim is never committed, so 0 means that it is ours
			answer, replayed = held.ResponseBody, true
			return nil
		}
		if answer, err = s.place(tx, p); err != nil {
			return err
		}
		return tx.Exec("UPDATE claims SET http_status = ?, response_body = ? WHERE id = ?", http.StatusCreated, answer, held.ID).Error
	})
	return answer, replayed, err
}

func (s *server) issueToken(c *gin.Context) error {
	token := orderToken{Token: rand.Text()[:21], CustomerID: c.GetHeader("X-Customer-Id"), ExpiresAt: time.Now().Add(lifetime)}
	if err := s.db.Create(&token).Error; err != nil {
		return err
	}
	c.JSON(http.StatusOK, token)
	return nil
}
