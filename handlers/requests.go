package handlers

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/keyheader"
	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

var errBodyTooLarge = models.Refuse(models.TooLarge, "The request body is over its limit of 1 MiB (%d bytes).", models.MaxBodyBytes)

func readBody(c *gin.Context) ([]byte, error) {
	if c.Request.ContentLength > models.MaxBodyBytes {
		return nil, errBodyTooLarge
	}
	// A declared length is believed only so far, or silent clients could claim a lot of memory.
	body := bytes.NewBuffer(make([]byte, 0, min(c.Request.ContentLength, 16<<10)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(c.Writer, c.Request.Body, models.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errBodyTooLarge
	}
	if err != nil {
		return nil, models.Invalid("", "was cut short, or came too slowly")
	}
	return body.Bytes(), nil
}

// headerKey reads the Idempotency-Key header. The advice says what the route wants in it.
func headerKey(c *gin.Context, advice string) (string, error) {
	key, err := keyheader.Parse(c.Request.Header)
	switch {
	case errors.Is(err, keyheader.ErrMissing):
		return "", models.Refuse(models.KeyMissing, "The Idempotency-Key header is missing or empty. %s", advice)
	case errors.Is(err, keyheader.ErrSeveral):
		return "", models.Refuse(models.KeyInvalid, "The request has two Idempotency-Key headers that differ. %s", advice)
	case err != nil:
		return "", models.Refuse(models.KeyInvalid, "The Idempotency-Key header is malformed. %s", advice)
	}
	return key, nil
}

// pathKey reads the key in the path. What cannot be a key is simply one that does not exist.
func pathKey(c *gin.Context) string {
	key, _ := models.ParseKey(c.Param("key"))
	return key
}

// restOfPath reads a SKU or a customer ID, which may hold slashes.
func restOfPath(c *gin.Context) string { return strings.TrimPrefix(c.Param("rest"), "/") }

// pathBefore reads one from before a fixed ending.
func pathBefore(c *gin.Context, ending string) (string, error) {
	id, found := strings.CutSuffix(restOfPath(c), ending)
	if !found {
		return "", errNoSuchRoute
	}
	return id, nil
}

func queryPaging(c *gin.Context) (models.Paging, error) {
	return models.ParsePaging(c.Query("limit"), c.Query("cursor"))
}

func queryPeriod(c *gin.Context) (period service.Period, err error) {
	if period.From, err = queryTime(c, "created_from"); err == nil {
		period.Before, err = queryTime(c, "created_before")
	}
	return period, err
}

func queryTime(c *gin.Context, name string) (time.Time, error) {
	if c.Query(name) == "" {
		return time.Time{}, nil
	}
	// The plus sign of a zone, sent unescaped, arrives as a space.
	at, err := time.Parse(time.RFC3339, strings.ReplaceAll(c.Query(name), " ", "+"))
	if err != nil || at.UTC().Year() < 1970 || at.UTC().Year() > 9999 {
		return at, models.Invalid(name, "must be a time since 1970 in the form of RFC 3339, such as 2027-01-02T08:26:00Z")
	}
	return at, nil
}

func queryCustomerID(c *gin.Context) (string, error) {
	id := c.Query("customer_id")
	if err := models.CheckCustomerID(id); id != "" && err != nil {
		return "", models.Invalid("customer_id", "%v", err)
	}
	return id, nil
}
