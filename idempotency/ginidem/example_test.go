package ginidem_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/libtnb/sqlite"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/idempotency/ginidem"
)

type Booking struct {
	ID   int    `json:"id"`
	Room string `json:"room"`
}

func book(c *gin.Context, tx *gorm.DB) error {
	var booking Booking
	if err := c.ShouldBindJSON(&booking); err != nil {
		return &ginidem.Problem{Status: http.StatusBadRequest, Code: "invalid_request", Detail: err.Error()}
	}
	if err := tx.Create(&booking).Error; err != nil {
		return err
	}
	c.JSON(http.StatusCreated, booking)
	return nil
}

func Example() {
	once := ginidem.New(openStore(), signedInUser, ginidem.Options{})
	router := gin.New()
	router.POST("/bookings", once.Wrap(book))

	post(router, "key-1", `{"room":"12"}`)
	post(router, "key-1", `{ "room": "12" }`)
	post(router, "key-1", `{"room":"14"}`)
	// Output:
	// 201 {"id":1,"room":"12"}
	// 201 {"id":1,"room":"12"} (replayed)
	// 422 {"status":422,"code":"key_reused","title":"Unprocessable Entity","detail":"the idempotency key was already used for a different request"}
}

// An application that has an error format of its own keeps it.
func ExampleOptions_writeProblem() {
	once := ginidem.New(openStore(), signedInUser, ginidem.Options{
		WriteProblem: func(c *gin.Context, problem *ginidem.Problem) {
			c.JSON(problem.Status, gin.H{"error": problem.Code})
		},
	})
	router := gin.New()
	router.POST("/bookings", once.Wrap(book))

	post(router, "", `{"room":"12"}`)
	// Output: 400 {"error":"key_missing"}
}

// signedInUser would return what the application's login middleware found, such as c.GetString("user").
func signedInUser(*gin.Context) string { return "user-7" }

func openStore() *idempotency.Store {
	db, err := gorm.Open(sqlite.Open(":memory:"))
	if err == nil {
		err = errors.Join(db.AutoMigrate(&Booking{}), idempotency.Migrate(context.Background(), db))
	}
	if err != nil {
		log.Fatal(err)
	}
	return idempotency.New(db, idempotency.Options{})
}

func post(router http.Handler, key, body string) {
	request := httptest.NewRequest(http.MethodPost, "/bookings", strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	answer := httptest.NewRecorder()
	router.ServeHTTP(answer, request)

	fmt.Print(answer.Code, " ", answer.Body)
	if answer.Header().Get("Idempotent-Replayed") == "true" {
		fmt.Print(" (replayed)")
	}
	fmt.Println()
}
