// Wallet moves money between accounts, once for each Idempotency-Key. It shows ginidem in an
// application that is not a shop.
//
//	POST /transfers   {"to":"bob","amount":250}  moves money at once
//	POST /payouts     {"amount":250}             answers 202, and pays in the background
//	GET  /payouts/:id                            is the address to poll
//	GET  /balance
//
// The accounts ada and bob start with 1,000,000 each, and the X-User header stands in for a login.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/libtnb/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/idempotency/ginidem"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "the address to serve")
	file := flag.String("sqlite", "wallet.db", "the SQLite file")
	dsn := flag.String("mysql", "", "a MySQL DSN such as user:password@tcp(host:3306)/wallet, to use instead of SQLite")
	flag.Parse()

	database := sqlite.Open(*file)
	if *dsn != "" {
		database = mysql.Open(*dsn)
	}
	log.Fatal(serve(context.Background(), *listen, database))
}

func serve(ctx context.Context, listen string, database gorm.Dialector) error {
	db, err := gorm.Open(database)
	if err != nil {
		return err
	}
	if err := createAccounts(db); err != nil {
		return err
	}
	if err := db.AutoMigrate(&Payout{}); err != nil {
		return err
	}
	if err := idempotency.Migrate(ctx, db); err != nil {
		return err
	}

	store := idempotency.New(db, idempotency.Options{})
	go store.SweepEvery(ctx, time.Minute)
	go payInBackground(ctx, db)
	once := ginidem.New(store, user, ginidem.Options{})

	gin.SetMode(gin.ReleaseMode)
	router := gin.Default()
	router.POST("/transfers", once.Wrap(transfer))
	router.POST("/payouts", once.Wrap(requestPayout))
	router.GET("/payouts/:id", func(c *gin.Context) {
		show(c, db.Where("id = ? AND account = ?", c.Param("id"), user(c)), &Payout{})
	})
	router.GET("/balance", func(c *gin.Context) { show(c, db.Where("name = ?", user(c)), &Account{}) })

	log.Printf("listening on http://%s", listen)
	server := http.Server{Addr: listen, Handler: router, ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

// user believes whatever it is told. A real application returns what its login middleware found.
func user(c *gin.Context) string { return c.GetHeader("X-User") }

func show(c *gin.Context, query *gorm.DB, row any) {
	switch found := query.WithContext(c.Request.Context()).Limit(1).Find(row); {
	case found.Error != nil:
		_ = c.AbortWithError(http.StatusServiceUnavailable, found.Error)
	case found.RowsAffected == 0:
		c.Status(http.StatusNotFound)
	default:
		c.JSON(http.StatusOK, row)
	}
}
