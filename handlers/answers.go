package handlers

import (
	"encoding/json/v2"
	"net/http"
	"strconv"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/idempotency"
)

const replayedHeader = "Idempotent-Replayed"

var (
	noStore = []string{"no-store"}
	noSniff = []string{"nosniff"}
)

func forbidCaching(c *gin.Context) {
	header := c.Writer.Header()
	header["Cache-Control"], header["X-Content-Type-Options"] = noStore, noSniff
}

// answer replies 200 with the value, unless getting it failed.
func answer(c *gin.Context, value any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, "application/json", value)
}

func writeJSON(c *gin.Context, status int, contentType string, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		write(c, status, contentType, body)
	}
	return err
}

func writeResult(c *gin.Context, result idempotency.Result) {
	if result.Replayed {
		c.Header(replayedHeader, "true")
	}
	write(c, result.Status, result.ContentType, result.Body)
}

func write(c *gin.Context, status int, contentType string, body []byte) {
	header := c.Writer.Header()
	header["Content-Type"], header["Content-Length"] = []string{contentType}, []string{strconv.Itoa(len(body))}
	c.Writer.WriteHeader(status)
	_, _ = c.Writer.Write(body) // a caller who has gone will ask again
}
