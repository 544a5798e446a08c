package handlers

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/models"
)

func (s *Server) listProducts(c *gin.Context, _ models.Caller) error {
	paging, err := queryPaging(c)
	if err != nil {
		return err
	}
	page, err := s.service.Products(c.Request.Context(), c.Query("q"), paging)
	return answer(c, models.MapPage(page, models.Product.View), err)
}

func (s *Server) getProduct(c *gin.Context, _ models.Caller) error {
	product, err := s.service.Product(c.Request.Context(), restOfPath(c))
	return answer(c, product.View(), err)
}

func (s *Server) getProductWithStock(c *gin.Context, _ models.Caller) error {
	product, err := s.service.Product(c.Request.Context(), restOfPath(c))
	return answer(c, product.StockView(), err)
}

func (s *Server) putProduct(c *gin.Context, _ models.Caller) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	change, err := models.ParseProductChange(restOfPath(c), body)
	if err != nil {
		return err
	}
	product, created, err := s.service.PutProduct(c.Request.Context(), change)
	if err == nil && created {
		return writeJSON(c, http.StatusCreated, "application/json", product.StockView())
	}
	return answer(c, product.StockView(), err)
}

func (s *Server) adjustStock(c *gin.Context, _ models.Caller) error {
	sku, pathErr := pathBefore(c, "/stock")
	key, keyErr := headerKey(c, "Send 1 to 255 printable characters that name this adjustment, such as a delivery note's number.")
	body, bodyErr := readBody(c)
	delta, deltaErr := models.ParseStockDelta(body)
	if err := cmp.Or(pathErr, keyErr, bodyErr, deltaErr); err != nil {
		return err
	}
	result, err := s.service.AdjustStock(c.Request.Context(), sku, key, delta)
	if err == nil {
		writeResult(c, result)
	}
	return err
}
