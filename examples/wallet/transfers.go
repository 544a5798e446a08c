package main

import (
	"net/http"

	"github.com/gin-gonic/gin"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/orderonce/orderonce/idempotency/ginidem"
)

const openingBalance = 1_000_000

var (
	errNoFunds   = &ginidem.Problem{Status: http.StatusUnprocessableEntity, Code: "insufficient_funds", Detail: "the account does not hold that much"}
	errNoAccount = &ginidem.Problem{Status: http.StatusUnprocessableEntity, Code: "unknown_account", Detail: "there is no such account to pay"}
)

// Account holds a balance in minor units.
type Account struct {
	Name    string `json:"name" gorm:"primaryKey;size:64"`
	Balance int64  `json:"balance"`
}

// Transfer is money that has moved.
type Transfer struct {
	ID     int64  `json:"id"`
	Payer  string `json:"from"`
	Payee  string `json:"to"`
	Amount int64  `json:"amount"`
}

func createAccounts(db *gorm.DB) error {
	if err := db.AutoMigrate(&Account{}, &Transfer{}); err != nil {
		return err
	}
	accounts := []Account{{"ada", openingBalance}, {"bob", openingBalance}}
	return db.Clauses(clause.OnConflict{DoNothing: true}).Create(&accounts).Error
}

// transfer knows nothing of keys or retries. Two that cross may deadlock; the guard runs the loser again.
func transfer(c *gin.Context, tx *gorm.DB) error {
	var request struct {
		To     string `json:"to" binding:"required"`
		Amount int64  `json:"amount" binding:"gt=0"`
	}
	if err := bind(c, &request); err != nil {
		return err
	}
	if err := withdraw(tx, user(c), request.Amount); err != nil {
		return err
	}
	// Refusing here also undoes the withdrawal.
	if err := add(tx.Where("name = ?", request.To), request.Amount, errNoAccount); err != nil {
		return err
	}
	moved := Transfer{Payer: user(c), Payee: request.To, Amount: request.Amount}
	if err := tx.Create(&moved).Error; err != nil {
		return err
	}
	c.JSON(http.StatusCreated, moved)
	return nil
}

func withdraw(tx *gorm.DB, account string, amount int64) error {
	return add(tx.Where("name = ? AND balance >= ?", account, amount), -amount, errNoFunds)
}

func add(account *gorm.DB, amount int64, ifNoMatch error) error {
	result := account.Model(&Account{}).Update("balance", gorm.Expr("balance + ?", amount))
	if result.Error == nil && result.RowsAffected == 0 {
		return ifNoMatch
	}
	return result.Error
}

func bind(c *gin.Context, request any) error {
	if err := c.ShouldBindJSON(request); err != nil {
		return &ginidem.Problem{Status: http.StatusBadRequest, Code: "invalid_request", Detail: err.Error()}
	}
	return nil
}
