package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"
)

const (
	payoutPause     = 200 * time.Millisecond
	payoutsPerRound = 100
)

// Payout is money on its way to a bank: "pending", then "paid".
type Payout struct {
	ID      int64  `json:"id"`
	Account string `json:"account"`
	Amount  int64  `json:"amount"`
	Status  string `json:"status" gorm:"size:16;index"`
}

// requestPayout must not call the bank, because it may run twice and a call cannot be rolled
// back. It records a job and says where to watch it.
func requestPayout(c *gin.Context, tx *gorm.DB) error {
	var request struct {
		Amount int64 `json:"amount" binding:"gt=0"`
	}
	if err := bind(c, &request); err != nil {
		return err
	}
	if err := withdraw(tx, user(c), request.Amount); err != nil {
		return err
	}
	payout := Payout{Account: user(c), Amount: request.Amount, Status: "pending"}
	if err := tx.Create(&payout).Error; err != nil {
		return err
	}
	c.Header("Location", fmt.Sprintf("/payouts/%d", payout.ID))
	c.JSON(http.StatusAccepted, payout)
	return nil
}

func payInBackground(ctx context.Context, db *gorm.DB) {
	for range time.Tick(payoutPause) {
		if err := payPending(db.WithContext(ctx)); err != nil {
			log.Printf("payouts: %v", err)
		}
	}
}

func payPending(db *gorm.DB) error {
	var payouts []Payout
	if err := db.Where("status = ?", "pending").Order("id").Limit(payoutsPerRound).Find(&payouts).Error; err != nil {
		return err
	}
	for _, payout := range payouts {
		// The call to a bank goes here, outside any transaction. A crash before the update
		// repeats it, so the payout's ID goes along as the bank's own idempotency key.
		log.Printf("paying %d to %q under the reference payout-%d", payout.Amount, payout.Account, payout.ID)
		if err := db.Model(&payout).Update("status", "paid").Error; err != nil {
			return err
		}
	}
	return nil
}
