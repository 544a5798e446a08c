package handlers

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/web"
)

// unsettledKey holds, in a request's context, the key of an adjustment whose outcome is unknown.
// The form is shown again with that key, so that another try is the same adjustment.
const unsettledKey = "unsettled key"

var formKey = regexp.MustCompile(`^\w{1,64}$`)

func (a *admin) productsPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	paging, err := queryPaging(c)
	if err != nil {
		return nil, err
	}
	products, err := a.service.Products(ctx, c.Query("q"), paging)
	return web.ProductsPage{Search: c.Query("q"), Products: products.Data, Next: nextPage(c, products.NextCursor)}, err
}

func (a *admin) newProductPage(_ context.Context, c *gin.Context) (web.AdminPage, error) {
	form := typedProduct(c)
	form.Currency = cmp.Or(form.Currency, a.service.Currency())
	return web.NewProductPage{ProductForm: form}, nil
}

func (a *admin) productPage(ctx context.Context, c *gin.Context) (web.AdminPage, error) {
	product, err := a.service.Product(ctx, c.Query("sku"))
	if err != nil {
		return nil, err
	}
	page := web.ProductPage{Product: product, Form: typedProduct(c), AdjustmentKey: cmp.Or(c.GetString(unsettledKey), rand.Text())}
	if !c.Request.PostForm.Has("name") {
		price := models.Money{Minor: product.Price, Currency: product.Currency}
		page.Form = web.ProductForm{Name: product.Name, Price: price.Decimal(), Currency: product.Currency}
	}
	return page, nil
}

func typedProduct(c *gin.Context) web.ProductForm {
	field := func(name string) string { return strings.TrimSpace(c.Request.PostForm.Get(name)) }
	return web.ProductForm{
		SKU: field("sku"), Name: field("name"), Price: field("price"), Currency: strings.ToUpper(field("currency")), Stock: field("stock"),
	}
}

func readProduct(c *gin.Context) (product models.Product, err error) {
	if err := readForm(c); err != nil {
		return product, err
	}
	form := typedProduct(c)
	product = models.Product{SKU: form.SKU, Name: form.Name, Currency: form.Currency}
	if err := models.CheckCurrency(form.Currency); err != nil {
		return product, models.Invalid("currency", "%v", err)
	}
	if product.Price, err = models.ParsePrice(form.Price, form.Currency); err != nil {
		return product, models.Invalid("price", "%v", err)
	}
	if form.Stock != "" {
		stock, err := formNumber(c, "stock")
		product.Stock = &stock
		return product, err
	}
	return product, nil
}

func formNumber(c *gin.Context, name string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(c.Request.PostForm.Get(name)), 10, 64)
	if err != nil || n < -models.MaxAmount || n > models.MaxAmount {
		return 0, models.Invalid(name, "must be a whole number, of at most %d", models.MaxAmount)
	}
	return n, nil
}

func productDone(c *gin.Context, sku, notice string, err error) error {
	if err != nil {
		return err
	}
	return done(c, withParameter("/admin/product", "sku", sku), notice)
}

func (a *admin) addProduct(c *gin.Context) error {
	product, err := readProduct(c)
	if err == nil {
		err = a.service.AddProduct(c.Request.Context(), product)
	}
	return productDone(c, product.SKU, "saved", err)
}

func (a *admin) editProduct(c *gin.Context) error {
	product, err := readProduct(c)
	if product.SKU, product.Stock = c.Query("sku"), nil; err == nil {
		_, _, err = a.service.PutProduct(c.Request.Context(), models.ProductChange{Product: product, KeepStock: true})
	}
	return productDone(c, product.SKU, "saved", err)
}

func (a *admin) changeStock(c *gin.Context) error {
	if err := readForm(c); err != nil {
		return err
	}
	delta, err := formNumber(c, "delta")
	if err != nil {
		return err
	}
	key := c.Request.PostForm.Get("key")
	if !formKey.MatchString(key) {
		return models.Refuse(models.KeyMissing, "The form came without its key, so nothing was adjusted. Send it again.")
	}
	result, err := a.service.AdjustStock(c.Request.Context(), c.Query("sku"), key, delta)
	switch models.CodeOf(err) {
	case models.KeyReused:
		return models.Refuse(models.KeyReused, "This form had already made a different adjustment. Check the stock, and send it again if need be.")
	case models.Internal:
		c.Set(unsettledKey, key)
	}
	if result.Replayed {
		return productDone(c, c.Query("sku"), "already-adjusted", err)
	}
	return productDone(c, c.Query("sku"), "adjusted", err)
}

func (a *admin) trackStock(c *gin.Context) error {
	if err := readForm(c); err != nil {
		return err
	}
	stock, err := formNumber(c, "stock")
	if err != nil {
		return err
	}
	changed, err := a.service.TrackStock(c.Request.Context(), c.Query("sku"), &stock)
	if !changed {
		return productDone(c, c.Query("sku"), "already-tracked", err)
	}
	return productDone(c, c.Query("sku"), "tracked", err)
}

func (a *admin) untrackStock(c *gin.Context) error {
	_, err := a.service.TrackStock(c.Request.Context(), c.Query("sku"), nil)
	return productDone(c, c.Query("sku"), "untracked", err)
}
