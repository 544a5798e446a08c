package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
	"github.com/orderonce/orderonce/web"
)

const (
	maxUploadBytes = service.MaxImportBytes + models.MaxBodyBytes // with room for the form's other fields
	// importTimeout is for the upload and the import together, which may outlast the server's own limits.
	importTimeout = 10 * time.Minute
	// maxColumnsNamed keeps the address of the report short.
	maxColumnsNamed = 20
)

var errUploadTooLarge = models.Refuse(models.TooLarge, "The file is over its limit of %d MiB. Split it.", service.MaxImportBytes>>20)

func (a *admin) importPage(_ context.Context, c *gin.Context) (web.AdminPage, error) {
	imported, _ := strconv.ParseInt(c.Query("imported"), 10, 64) // 0 unless an import has just ended
	form := c.Request.PostForm
	return web.ImportPage{Decimal: form.Get("decimal"), Encoding: form.Get("encoding"), Imported: imported, IgnoredColumns: c.QueryArray("ignored")}, nil
}

func (a *admin) importProducts(c *gin.Context) error {
	if c.Request.ContentLength > maxUploadBytes {
		return errUploadTooLarge
	}
	connection, deadline := http.NewResponseController(c.Writer), time.Now().Add(importTimeout)
	if err := errors.Join(connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline)); err != nil {
		return err
	}
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, maxUploadBytes)
	// All in memory, as the import will hold it anyway, so that no temporary folder is needed.
	if _, tooLarge := errors.AsType[*http.MaxBytesError](c.Request.ParseMultipartForm(maxUploadBytes)); tooLarge {
		return errUploadTooLarge
	}
	file, _, err := c.Request.FormFile("file")
	if err != nil {
		return models.Invalid("file", "is missing, or did not arrive whole")
	}
	defer file.Close()
	form := c.Request.PostForm
	summary, err := a.service.ImportProducts(c.Request.Context(), file, service.ImportOptions{Decimal: form.Get("decimal"), Encoding: form.Get("encoding")})
	if err != nil {
		return err
	}
	// Reloading an answer to the upload itself would replace the stock levels a second time.
	report := url.Values{"imported": {strconv.Itoa(summary.Products)}}
	for _, column := range summary.IgnoredColumns[:min(len(summary.IgnoredColumns), maxColumnsNamed)] {
		report.Add("ignored", fmt.Sprintf("%.30s", column))
	}
	return done(c, "/admin/import?"+report.Encode(), "")
}
