package handlers

import (
	"cmp"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/idempotency"
	"github.com/orderonce/orderonce/models"
	"github.com/orderonce/orderonce/service"
)

func (s *Server) placeOrder(c *gin.Context, caller models.Caller) error {
	// Shedding load has to be cheap, so it comes before the body is read.
	if s.service.Overloaded() {
		return errOverloaded
	}
	key, err := headerKey(c, models.KeyAdvice)
	if err == nil {
		key, err = models.ParseKey(key)
	}
	if err != nil {
		return err
	}
	result, err := s.place(c, caller, key)
	s.service.RecordAttempt(caller, key, result.Replayed, err)
	if err != nil {
		return err
	}
	c.Header("Location", "/orders/"+key)
	writeResult(c, result)
	return nil
}

func (s *Server) place(c *gin.Context, caller models.Caller, key string) (idempotency.Result, error) {
	body, err := readBody(c)
	if err != nil {
		return idempotency.Result{}, err
	}
	request, err := models.ParseOrderRequest(body, caller.Kind)
	if err != nil {
		return idempotency.Result{}, err
	}
	return s.service.PlaceOrder(c.Request.Context(), caller, key, request)
}

func (s *Server) getOwnOrder(c *gin.Context, caller models.Caller) error {
	order, err := s.service.Order(c.Request.Context(), &caller, pathKey(c))
	return answer(c, order, err)
}

func (s *Server) getOrder(c *gin.Context, _ models.Caller) error {
	order, err := s.service.Order(c.Request.Context(), nil, pathKey(c))
	return answer(c, order, err)
}

func (s *Server) cancelOwnOrder(c *gin.Context, caller models.Caller) error {
	order, err := s.service.Cancel(c.Request.Context(), &caller, pathKey(c))
	return answer(c, order, err)
}

func (s *Server) cancelOrder(c *gin.Context, _ models.Caller) error {
	order, err := s.service.Cancel(c.Request.Context(), nil, pathKey(c))
	return answer(c, order, err)
}

func (s *Server) confirmOrder(c *gin.Context, _ models.Caller) error {
	order, err := s.service.Confirm(c.Request.Context(), pathKey(c))
	return answer(c, order, err)
}

func (s *Server) listOwnOrders(c *gin.Context, caller models.Caller) error {
	return s.answerOrders(c, caller.CustomerID)
}

func (s *Server) listOrders(c *gin.Context, _ models.Caller) error {
	customerID, err := queryCustomerID(c)
	if err != nil {
		return err
	}
	return s.answerOrders(c, customerID)
}

func (s *Server) answerOrders(c *gin.Context, customerID string) error {
	paging, pagingErr := queryPaging(c)
	period, periodErr := queryPeriod(c)
	if err := cmp.Or(pagingErr, periodErr); err != nil {
		return err
	}
	filter := service.OrderFilter{Status: models.Status(c.Query("status")), CustomerID: customerID, Period: period}
	page, err := s.service.Orders(c.Request.Context(), filter, paging)
	return answer(c, page, err)
}

func (s *Server) eraseCustomer(c *gin.Context, _ models.Caller) error {
	customerID, err := pathBefore(c, "/erase")
	if err != nil {
		return err
	}
	erased, err := s.service.EraseCustomer(c.Request.Context(), customerID)
	return answer(c, gin.H{"customer_id": customerID, "orders_erased": erased}, err)
}
