package handlers

import (
	"context"
	"encoding/csv"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/txn"
	"github.com/orderonce/orderonce/models"
)

const (
	// exportPatience is how long a reader may take over one page. There is no limit on the whole.
	exportPatience = time.Minute
	byteOrderMark  = "\uFEFF" // without which Excel misreads UTF-8
	exportTime     = "2006-01-02T15:04:05.000000Z"
)

func (a *admin) exportTokens(c *gin.Context) error {
	filter, err := tokenFilter(c)
	if err != nil {
		return err
	}
	header := []string{"token", "customer_id", "source", "state", "created_at", "expires_at"}
	return a.export(c, "tokens.csv", header, func(ctx context.Context, paging models.Paging) (models.Page[[]string], error) {
		tokens, err := a.service.Tokens(ctx, filter, paging)
		return models.MapPage(tokens, tokenRow), err
	})
}

func tokenRow(t *models.Token) []string {
	expiresAt := ""
	if t.ExpiresAt != nil {
		expiresAt = t.ExpiresAt.UTC().Format(exportTime)
	}
	return []string{t.Token, asText(t.CustomerID), string(t.Source), string(t.State), t.CreatedAt.UTC().Format(exportTime), expiresAt}
}

func (a *admin) exportOrders(c *gin.Context) error {
	filter, err := orderFilter(c)
	if err != nil {
		return err
	}
	header := []string{"order_no", "customer_id", "status", "placed_by", "currency", "total", "duplicate_of", "created_at", "metadata"}
	return a.export(c, "orders.csv", header, func(ctx context.Context, paging models.Paging) (models.Page[[]string], error) {
		orders, err := a.service.OrderHeads(ctx, filter, paging)
		return models.MapPage(orders, orderRow), err
	})
}

func orderRow(o *models.Order) []string {
	duplicateOf := ""
	if o.DuplicateOf != nil {
		duplicateOf = *o.DuplicateOf
	}
	return []string{
		o.OrderNo, asText(o.CustomerID), string(o.Status), string(o.PlacedBy), o.Currency, models.Money{Minor: o.Total, Currency: o.Currency}.Decimal(),
		duplicateOf, o.CreatedAt.UTC().Format(exportTime), asText(string(o.Metadata)),
	}
}

// export streams a list a page at a time, so that it holds neither much memory nor a connection
// to the database.
func (a *admin) export(c *gin.Context, name string, header []string, list func(context.Context, models.Paging) (models.Page[[]string], error)) error {
	read := func(paging models.Paging) (models.Page[[]string], error) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), readTimeout)
		defer cancel()
		return list(ctx, paging)
	}
	paging := models.Paging{Limit: models.MaxPageSize}
	page, err := read(paging)
	if err != nil {
		return err
	}
	c.Header("Content-Type", "text/csv; charset=utf-8")
	c.Header("Content-Disposition", `attachment; filename="`+name+`"`)
	connection, file := http.NewResponseController(c.Writer), csv.NewWriter(c.Writer)
	file.UseCRLF = true
	_, err = c.Writer.WriteString(byteOrderMark + strings.Join(header, ",") + "\r\n")
	for err == nil {
		err = errors.Join(connection.SetWriteDeadline(time.Now().Add(exportPatience)), file.WriteAll(page.Data))
		if err == nil && page.NextCursor == nil {
			return nil
		}
		if err == nil {
			page, err = read(paging.Following(*page.NextCursor))
		}
	}
	a.config.Log.WarnContext(c.Request.Context(), "an export was broken off", "file", name, "error", txn.Redact(err))
	panic(http.ErrAbortHandler) // the download fails, and does not pass for a whole file
}

var (
	// A spreadsheet that is set to semicolons begins a cell after each one, quoted or not.
	formulaStart = regexp.MustCompile(`(^|;)([\s\pZ"\\]*[=+\-@＝＋－＠])`)
	numberOrDate = regexp.MustCompile(`^[\d\pZ.,:/%()eE+\-\p{Sc}]*\d[\pZ.%)\p{Sc}]*$`)
	safeNumber   = regexp.MustCompile(`^[1-9]\d{0,10}$`)
)

// asText puts an apostrophe before what a spreadsheet would run as a formula, or would rewrite
// as a number or a date.
func asText(text string) string {
	guarded := formulaStart.ReplaceAllString(text, "$1'$2")
	if strings.HasPrefix(text, "'") || guarded == text && numberOrDate.MatchString(text) && !safeNumber.MatchString(text) {
		return "'" + guarded
	}
	return guarded
}
