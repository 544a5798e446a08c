package handlers

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/orderonce/orderonce/internal/auth"
	"github.com/orderonce/orderonce/internal/ratelimit"
	"github.com/orderonce/orderonce/models"
)

// access is who may use a route.
type access int

const (
	anyCaller       access = iota
	buyer                  // a customer, a guest, or a back end that names a customer
	newOrKnownBuyer        // also a visitor, who becomes a guest
	orderingBuyer          // a buyer, unless only back ends may order
	backOffice             // a back end
)

// readTimeout keeps a frozen database from holding a GET for ever. Writes have limits of their own.
const readTimeout = 10 * time.Second

// as lets a handler run only for the given callers, and answers with any error that it returns.
func (s *Server) as(allowed access, handle func(*gin.Context, models.Caller) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		forbidCaching(c)
		if c.Request.Method == http.MethodGet && allowed != newOrKnownBuyer {
			ctx, cancel := context.WithTimeout(c.Request.Context(), readTimeout)
			defer cancel()
			c.Request = c.Request.WithContext(ctx)
		}
		caller, err := s.identify(c, allowed)
		if err == nil {
			err = s.admit(c, caller, allowed)
		}
		if err == nil {
			err = handle(c, caller)
		}
		if err != nil {
			s.refuse(c, err)
		}
	}
}

func (s *Server) identify(c *gin.Context, allowed access) (models.Caller, error) {
	header := c.Request.Header["Authorization"]
	if header == nil {
		guestID := s.guestID(c)
		if guestID == "" && allowed == newOrKnownBuyer {
			guestID = s.welcomeGuest(c)
		}
		if guestID == "" {
			return models.Caller{}, s.errNoCredentials()
		}
		return models.Caller{Kind: models.Guest, CustomerID: guestID}, nil
	}

	scheme, credential, _ := strings.Cut(header[0], " ")
	credential = strings.TrimSpace(credential)
	switch {
	case !strings.EqualFold(scheme, "Bearer"):
		return models.Caller{}, s.errNoCredentials()
	case s.apiKeys.Match(credential):
		return models.Caller{Kind: models.Backend, CustomerID: c.Request.Header.Get("X-Customer-Id")}, nil
	case s.config.JWTs == nil || strings.Count(credential, ".") != 2:
		return models.Caller{}, models.Refuse(models.Unauthorized, "The bearer credential is not a known API key or login.")
	}
	customerID, err := s.config.JWTs.Subject(c.Request.Context(), credential)
	if err != nil {
		return models.Caller{}, models.Refuse(models.Unauthorized, "The JWT is not accepted: %v.", err)
	}
	if err := models.CheckCustomerID(customerID); err != nil {
		return models.Caller{}, models.Refuse(models.Unauthorized, "The JWT is not accepted: its sub %v.", err)
	}
	return models.Caller{Kind: models.Customer, CustomerID: customerID, FormerID: s.guestID(c)}, nil
}

func (s *Server) errNoCredentials() error {
	if s.config.Guests {
		return models.Refuse(models.Unauthorized, "Send Authorization: Bearer with a JWT or an API key, or the guest cookie that GET /order-tokens sets.")
	}
	return models.Refuse(models.Unauthorized, "Send Authorization: Bearer with a JWT or an API key.")
}

func (s *Server) guestID(c *gin.Context) string {
	if !s.config.Guests {
		return ""
	}
	return auth.GuestID(c.Request)
}

// welcomeGuest returns the visitor's guest ID, setting the cookie if they have none. Without
// guests it returns "".
func (s *Server) welcomeGuest(c *gin.Context) string {
	if id := s.guestID(c); id != "" || !s.config.Guests {
		return id
	}
	return auth.NewGuest(c.Writer, c.Request)
}

func (s *Server) admit(c *gin.Context, caller models.Caller, allowed access) error {
	var err error
	if caller.Kind == models.Backend {
		err = admitBackend(caller, allowed)
	} else {
		err = s.admitShopper(c, caller, allowed)
	}
	if err == nil && s.service.Down() {
		return errUnavailable
	}
	return err
}

func admitBackend(caller models.Caller, allowed access) error {
	if allowed == anyCaller || allowed == backOffice {
		return nil
	}
	if caller.CustomerID == "" {
		return models.Refuse(models.CustomerMissing, "A back end must name the customer in the X-Customer-Id header.")
	}
	if err := models.CheckCustomerID(caller.CustomerID); err != nil {
		return models.Invalid("X-Customer-Id", "%v", err)
	}
	return nil
}

func (s *Server) admitShopper(c *gin.Context, caller models.Caller, allowed access) error {
	switch {
	case allowed == backOffice:
		return models.Refuse(models.Forbidden, "This call needs an API key.")
	case allowed == orderingBuyer && s.config.BackendOnlyOrders:
		return models.Refuse(models.Forbidden, "Only the shop's back end may place and cancel orders.")
	case caller.Kind == models.Guest && s.crossOrigin.Check(c.Request) != nil:
		return models.Refuse(models.Forbidden, "A guest may write only from the shop's own pages, or an origin named by --cors-origin.")
	}
	party := caller.CustomerID
	if caller.Kind == models.Guest { // cookies cost nothing, and no customer ID has this prefix
		party = auth.GuestPrefix + ratelimit.Network(c.ClientIP())
	}
	if wait := s.limiter.Take(party); wait > 0 {
		c.Header("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		return models.Refuse(models.RateLimited, "There have been more than %d requests in a minute. Wait, then send the same request again.", s.config.RateLimit)
	}
	return nil
}
