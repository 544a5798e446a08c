package handlers

import (
	"cmp"
	"net/url"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
	"github.com/orderonce/orderonce/web"
)

// readForm must come before c.PostForm, which sets no limit and hides errors.
func readForm(c *gin.Context) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	if c.Request.PostForm, err = url.ParseQuery(string(body)); err != nil {
		return models.Invalid("form", "could not be read")
	}
	return nil
}

// listFilter reads what the lists of tokens and orders, and their exports, have in common.
func listFilter(c *gin.Context) (customerID string, period service.Period, err error) {
	customerID, customerErr := queryCustomerID(c)
	from, fromErr := formTime(c, "from")
	before, beforeErr := formTime(c, "before")
	return customerID, service.Period{From: from, Before: before}, cmp.Or(customerErr, fromErr, beforeErr)
}

func formTime(c *gin.Context, name string) (time.Time, error) {
	if c.Query(name) == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(web.FormTime, c.Query(name))
	if err != nil || at.Year() < 1970 {
		return at, models.Invalid("time in “"+name+"”", "must be since 1970, and look like 2027-01-02T08:26")
	}
	return at, nil
}

func typedFilter(c *gin.Context, next *string) web.Filter {
	return web.Filter{
		State: c.Query("state"), Source: c.Query("source"), Status: c.Query("status"),
		CustomerID: c.Query("customer_id"), From: c.Query("from"), Before: c.Query("before"),
		Next: nextPage(c, next), Export: withParameter(c.FullPath()+".csv?"+c.Request.URL.RawQuery, "cursor", ""),
	}
}
